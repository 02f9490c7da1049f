"""How a kernel sees a tensor: vectors are read from it and written to it, converted on the way."""

from typing import Any, NamedTuple

from llvmlite import ir
from msgspec import Struct

from .staging import staged
from .values import Value, bits_of, call, llvm_type

CACHE_LINE = 64
_POINTER = llvm_type("int8").as_pointer()


class Codec(Struct, frozen=True):
    """Elements stored as `stored` are worked on as vectors of `lanes` × `element`.

    Stored as "code" are all the one-byte dtypes: uint8 becomes int8 when its top bit is flipped, and bool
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
    """Offsets and strides count elements. The fields are `Value`s when staged, and numbers in a kernel."""

    address: Any
    flip: Any  # for codes: real value = ((stored ^ flip) - zero) × scale
    zero: Any
    scale: Any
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

    def _pointer(self, offset: Value, lanes: int) -> Any:
        builder, word = offset.builder, self.codec.word
        first = builder.inttoptr(self.address.ir, llvm_type(word).as_pointer())
        return builder.bitcast(builder.gep(first, [offset.ir]), llvm_type(word, lanes).as_pointer())

    def _decode(self, words: Value) -> Value:
        if self.codec.stored == "bfloat16":
            return (words.to("int32") << 16).reinterpret("float32")
        if self.codec.stored != "code":
            return words.to(self.codec.element)
        codes: Value = (words ^ self.flip).to(self.codec.element)
        return (codes - self.zero) * self.scale if codes.is_float else codes

    def _encode(self, value: Value) -> Value:
        """Round to nearest; integers and codes saturate."""
        word = self.codec.word
        if self.codec.stored == "bfloat16":
            bits = value.reinterpret("int32")
            rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
            return value.equals(value).where(rounded, 0x7FC0).to(word)
        if value.is_float and word.startswith("int"):
            if self.codec.stored == "code":
                value = (value * (self.scale.like(1) / self.scale)).math("rint") + self.zero
            top = 2 ** (bits_of(word) - 1)
            value = value.at_least(-top).at_most(top - 1).to("int32")
        words = value.to(word)
        return words ^ self.flip if self.codec.stored == "code" else words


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
