"""Documented differences that a backend may declare in `allow`. Each one only ever widens a range."""

Traits = frozenset[str]

TRAITS = {
    "flush_subnormals": "a subnormal operand or result may become zero",
    "nan_in_minmax": "maximum, minimum, clamp and max pooling need not propagate NaN",
    "nan_in_max_pool": "a max-pool window that holds NaN may give any value or index",
    "quant_error": "a computed quantized result may be one more code away",
    "half_accumulate": "sums of float16 or bfloat16 may accumulate in that type",
    "half_accumulate_folded": "so may those that depend on constants alone",
    "dequantize_apart": "dequantizing may scale the code and the zero point apart",
    "pow_by_squaring": "a power with one whole exponent throughout may be multiplied out",
    "reassociate": "a chain of adds, or of multiplies, is bounded as one sum or product",
}
STRICT: Traits = frozenset()
