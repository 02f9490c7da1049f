"""How a kernel sees a tensor: vectors are read from it and written to it, converted on the way."""

from typing import Any, NamedTuple

from llvmlite import ir
from msgspec import Struct

from .staging import staged
from .values import Value, bits_of, call, llvm_type

CACHE_LINE = 64
# Floats near these are whole numbers, which their low bits spell out. That converts and rounds codes cheaply.
_WHOLE = {"float32": 1.5 * 2**23, "float64": 1.5 * 2**52}
# A 16-bit float is worked on as int16 by its rank among all of them. So many are negative NaNs, which would
# rank lowest: subtracting that wraps them round to the top.
_NAN_PAYLOADS = {"float16": 2**10 - 1, "bfloat16": 2**7 - 1}
_POINTER = llvm_type("int8").as_pointer()


class Codec(Struct, frozen=True):
    """Elements stored as `stored` are worked on as vectors of `lanes` × `element`.

    Stored as "code" are all the one-byte dtypes: int8 becomes uint8 when its top bit is flipped, and bool
    is a code with scale 1.
    """

    stored: str
    element: str
    lanes: int

    @property
    def word(self) -> str:
        """The LLVM type in memory."""
        return {"code": "int8", "bfloat16": "int16"}.get(self.stored, self.stored)

    def __str__(self) -> str:
        prefix = "" if self.stored == self.element else f"{self.stored}_as_"
        return f"{prefix}{self.element}x{self.lanes}"


class View(NamedTuple):
    """Offsets and strides count elements. A kernel sees numbers where staged functions see `Value`s."""

    address: Any
    flip: Value  # for codes: real value = ((stored ^ flip) - zero) × scale
    zero: Value
    scale: Value
    strides: Any
    codec: Codec

    def load(self, offset: Value, lanes: int = 0) -> Value:
        return self._decode(self.read(offset, lanes))

    def store(self, offset: Value, value: Value) -> None:
        self.write(offset, self._encode(value))

    def read(self, offset: Value, lanes: int = 0) -> Value:
        return offset.emit("load", self._pointer(offset, lanes), align=1)

    def write(self, offset: Value, words: Value) -> None:
        offset.builder.store(words.ir, self._pointer(offset, words.lanes), align=1)

    def prefetch(self, offset: Value) -> None:
        """Start to bring in an element's cache line. It is only a hint, so any address will do."""
        pointer = offset.builder.bitcast(self._pointer(offset, 0), _POINTER)
        for_reading, keep, is_data = (offset.constant(flag, "int32").ir for flag in (0, 3, 1))
        call(offset.builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep, is_data)

    def _pointer(self, offset: Value, lanes: int) -> Any:
        builder, word = offset.builder, self.codec.word
        first = builder.inttoptr(self.address.ir, llvm_type(word).as_pointer())
        return builder.bitcast(builder.gep(first, [offset.ir]), llvm_type(word, lanes).as_pointer())

    def _decode(self, words: Value) -> Value:
        stored, element = self.codec.stored, self.codec.element
        if element == "int16" and stored in _NAN_PAYLOADS:
            return _mirror_negatives(words.bits()) - _NAN_PAYLOADS[stored]
        if stored == "bfloat16":
            return (words.unsigned("int32") << 16).reinterpret("float32")
        if stored != "code":
            return words.to(element)
        if element == "int8":
            return words ^ (self.flip ^ 0x80)
        whole = words.constant(_WHOLE[element], element)
        code = (words.unsigned(whole.bits().element) ^ (whole.bits() | self.flip)).reinterpret(element)
        return (code - (whole + self.zero)) * self.scale

    def _encode(self, value: Value) -> Value:
        """Round to nearest; integers and codes saturate."""
        stored, word = self.codec.stored, self.codec.word
        if value.element == "int16" and stored in _NAN_PAYLOADS:
            return _mirror_negatives(value + _NAN_PAYLOADS[stored]).reinterpret(word)
        if stored == "bfloat16":
            rounded = (value.bits() + 0x7FFF + ((value.bits() >> 16) & 1)) >> 16
            return value.equals(value).where(rounded, 0x7FC0).to(word)
        if stored == "int32" and value.is_float:
            return value.at_least(-(2**31)).at_most(2**31 - 1).to(word)
        if stored != "code":
            return value.to(word)
        if not value.is_float:
            return self._decode(value)
        whole = _WHOLE[value.element]
        code = value.math("fmuladd", self.scale.like(1) / self.scale, self.zero + whole)
        return code.at_least(whole).at_most(whole + 255).bits().to(word) ^ self.flip


def _mirror_negatives(bits: Value) -> Value:
    """From sign and magnitude to the order of two's complement, or back."""
    return bits ^ ((bits < 0).to("int16") & 0x7FFF)


@staged
def shifted(view: View, offset: Any) -> View:
    return view._replace(address=view.address + offset * (bits_of(view.codec.word) // 8))


@staged
def load(view: View, offset: Any) -> Any:
    return view.load(offset)


@staged
def store(view: View, offset: Any, value: Any) -> None:
    view.store(offset, value)


@staged
def allocate(like: View, count: Any) -> View:
    """Scratch memory for `count` decoded elements."""
    element = like.codec.element
    size = (count * (bits_of(element) // 8) + (CACHE_LINE - 1)) & -CACHE_LINE
    memory = call(count.builder, "aligned_alloc", _POINTER, size.like(CACHE_LINE).ir, size.ir)
    address = count.emit("ptrtoint", memory, count.ir.type)
    return like._replace(address=address, codec=Codec(element, element, like.codec.lanes))


@staged
def release(scratch: View) -> None:
    builder = scratch.address.builder
    call(builder, "free", ir.VoidType(), builder.inttoptr(scratch.address.ir, _POINTER))
