"""Matrix multiplication."""

from typing import TYPE_CHECKING

from ..tensor import FLOATS
from .node import Direct, Node
from .registry import op
from .signature import Signature

if TYPE_CHECKING:
    from ..onnx.writer import Writer
    from ..reference import Range
    from ..reference.arithmetic import Intervals


@op("matmul", follows=("transpose", "reshape", "mul"))
class Matmul(Node, frozen=True, kw_only=True):
    signature = Signature("a: T[#batch, m, k], b: T[#batch, k, n], bias?: T[n] -> T[#batch, m, n]", T=FLOATS)
    onnx = Direct("MatMul")

    op: str = "matmul"

    def reference(self, m: "Intervals", a: "Range", b: "Range", bias: "Range | None" = None) -> "Range":
        """The bias is one more term, or is added to the rounded product. Only a half type shows which."""
        fused = m.matmul(a, b, bias)
        if not bias or m.dtype == "float32":
            return fused
        return m.union(True, fused, True, m.binary("add", m.matmul(a, b), bias))

    def to_onnx(self, w: "Writer", a: str, b: str, bias: str | None = None) -> str:
        product = w.op("MatMul", a, b)
        return w.op("Add", product, bias) if bias else product
