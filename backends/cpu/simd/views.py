"""How a kernel sees a tensor: vectors are read from it and written to it, converted on the way."""

from typing import Any, NamedTuple

from llvmlite import ir
from msgspec import Struct

from .staging import staged
from .values import Value, bits_of, by_lane, call, choose, llvm_type, when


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
    reach: Any  # how many elements from `address` on belong to the tensor's storage
    flip: Any  # for codes: real value = ((stored ^ flip) - zero) × scale
    zero: Any
    scale: Any
    strides: Any
    codec: Codec

    def read(self, offset: Value, lanes: int = 0) -> Value:
        return offset.emit("load", self._pointer(offset, lanes), align=1)

    def write(self, offset: Value, words: Value) -> None:
        offset.builder.store(words.ir, self._pointer(offset, words.lanes), align=1)

    def _pointer(self, offset: Value, lanes: int) -> Any:
        builder, word = offset.builder, self.codec.word
        first = builder.inttoptr(self.address.ir, llvm_type(word).as_pointer())
        return builder.bitcast(builder.gep(first, [offset.ir]), llvm_type(word, lanes).as_pointer())

    def decode(self, words: Value) -> Value:
        if self.codec.stored == "bfloat16":
            return (words.to("int32") << 16).reinterpret("float32")
        if self.codec.stored != "code":
            return words.to(self.codec.element)
        codes = (words ^ self.flip).to(self.codec.element)
        return (codes - self.zero) * self.scale if codes.is_float else codes

    def encode(self, value: Value) -> Value:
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
        return words ^ words.like(self.flip) if self.codec.stored == "code" else words


@staged
def lanes_of(view: View) -> int:
    return view.codec.lanes


@staged
def shifted(view: View, offset: Any) -> View:
    address = view.address + offset * (bits_of(view.codec.word) // 8)
    return view._replace(address=address, reach=view.reach - offset)


@staged
def load_one(view: View, offset: Any) -> Any:
    return view.decode(view.read(offset))


@staged
def store_one(view: View, offset: Any, value: Any) -> None:
    view.write(offset, view.encode(value))


@staged
def load(view: View, offset: Any, stride: Any, count: Any) -> Value:
    """`count` elements, `stride` apart. Further lanes hold anything, but never from outside the storage."""
    lanes = view.codec.lanes

    def gather() -> Value:
        return by_lane(view.codec.word, lanes, count, lambda lane: view.read(offset + lane * stride))

    def irregular() -> Value:
        return choose(stride.equals(0), lambda: view.read(offset).splat(lanes), gather)

    last_whole = stride.equals(1).where(view.reach - lanes, -(2**63))
    return view.decode(choose(offset <= last_whole, lambda: view.read(offset, lanes), irregular))


@staged
def store(view: View, offset: Any, value: Value, count: Any) -> None:
    """Write the first `count` lanes, side by side."""
    words = view.encode(value)
    with offset.builder.if_else(count.equals(words.lanes).ir, likely=True) as (whole, tail):
        with whole:
            view.write(offset, words)
        with tail:  # one write for each bit of the count
            while words.lanes > 1:
                low, high = words.halves()
                bit = count & low.lanes
                with when(bit.differs(0)):
                    view.write(offset, low)
                words, offset = bit.differs(0).where(high, low), offset + bit


@staged
def allocate(like: View, count: Any) -> View:
    """Scratch memory for `count` decoded elements, with room for two vectors past them."""
    element, lanes = like.codec.element, like.codec.lanes
    reach = count + 2 * lanes
    size = (reach * (bits_of(element) // 8) + 63) & -64
    memory = call(count.builder, "aligned_alloc", llvm_type("int8").as_pointer(), size.like(64).ir, size.ir)
    address = count.emit("ptrtoint", memory, count.ir.type)
    return like._replace(address=address, reach=reach, codec=Codec(element, element, lanes))


@staged
def release(scratch: View) -> None:
    builder = scratch.address.builder
    call(builder, "free", ir.VoidType(), builder.inttoptr(scratch.address.ir, llvm_type("int8").as_pointer()))
