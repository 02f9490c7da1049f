"""Documented differences that a backend may declare in `allow`. Each one only ever widens a range."""

from functools import lru_cache

from ..errors import unknown
from ..ops import OPS
from ..tensor import DTYPES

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
# Not for backends: the noise estimate adds it to learn what one rounding of a sum is worth.
ONE_ROUNDING = "one_rounding"


def trait_problem(name: str) -> str | None:
    """What is misspelt in a trait, which may be limited as in `flush_subnormals:conv2d:bfloat16`."""
    trait, *limits = name.split(":")
    if trait not in TRAITS:
        return unknown("trait", trait, TRAITS)
    for word in limits:
        if word not in OPS and word not in DTYPES:
            return f"in the trait {name!r}: {unknown('op or dtype', word, [*OPS, *DTYPES])}"
    return None


@lru_cache(2**12)
def traits_at(traits: Traits, op: str, dtypes: frozenset[str]) -> Traits:
    """The traits that hold for a node whose operands and result have these dtypes, without their limits."""
    holding = set()
    for name in traits:
        trait, *limits = name.split(":")
        only_dtypes = {word for word in limits if word in DTYPES}
        only_ops = set(limits) - only_dtypes
        if (not only_ops or op in only_ops) and (not only_dtypes or dtypes & only_dtypes):
            holding.add(trait)
    return frozenset(holding)
