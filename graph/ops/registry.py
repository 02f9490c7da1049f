"""Registers definitions, and refuses one that lacks something or contradicts itself."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from msgspec import NODEFAULT, defstruct, structs

from ..errors import InvalidCase, unknown
from ..limits import MAX_NODES
from ..tensor import DTYPES, FLOATS, DType, Quant
from .attributes import Attribute, Axis, Choice, Count, Flag, Geometry, Quantization, Real
from .drawing import example
from .node import OPS, Direct, Node, attribute_defaults
from .signature import FREE, InvalidDefinition, Signature

D = TypeVar("D")

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_NOT_OPS = ("graph", "hints", "values", "input")  # the owners of facts that are about no op
_PLAIN_TYPES: dict[Any, Attribute] = {
    bool: Flag(),
    int: Count(),
    float: Real(),
    Quant: Quantization(),
    Quant | None: Quantization(optional=True),
}


def op(
    *names: str,
    dtypes: Sequence[DType] = FLOATS,
    follows: Sequence[str] = (),
    hard_values: Sequence[float] = (),
) -> Callable[[D], D]:
    """Define an op.

    On a `Node` subclass, give its name or names. On a function that is a formula over other ops, give its
    name and its signature, in which `T` stands for `dtypes`. The function becomes the node class.
    """

    def register(definition: Any) -> Any:
        if not names or not all(isinstance(name, str) for name in names):
            raise InvalidDefinition('an op needs a name, as in @op("my_op")')
        try:
            if inspect.isfunction(definition):
                own, node_class = names[:1], _from_function(definition, names, dtypes)
            else:
                own, node_class = names, definition
            _complete(node_class, own, follows, hard_values)
        except InvalidDefinition as error:
            raise InvalidDefinition(f"op {names[0]!r}: {error}") from None
        OPS.update(dict.fromkeys(own, node_class))
        return node_class

    return register


def _from_function(function: Any, given: tuple[str, ...], dtypes: Sequence[DType]) -> type[Node]:
    if len(given) != 2:
        raise InvalidDefinition(
            'a formula needs a name and a signature, as in @op("my_op", "T[*s] -> T[*s]")'
        )
    signature, hints = Signature(given[1], T=dtypes), get_type_hints(function, include_extras=True)
    fields: list[Any] = [("op", str, given[0])]
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            default = NODEFAULT if parameter.default is parameter.empty else parameter.default
            fields.append((name, hints.get(name, type(default)), default))
    try:
        for count in {signature.least, len(signature.operands) + signature.is_variadic}:
            inspect.signature(function).bind(*[None] * (1 + count), **{x[0]: None for x in fields[1:]})
    except TypeError as error:
        raise InvalidDefinition(
            f"its function must take f, then the operands of {given[1]!r}, then attributes after a *: {error}"
        ) from None

    def formula(node: Node, f: Any, *operands: Any) -> Any:
        return function(f, *operands, **node.attributes())

    namespace = {"signature": signature, "formula": formula, "__doc__": function.__doc__}
    made = defstruct(
        function.__name__,
        fields,
        bases=(Node,),
        module=function.__module__,
        namespace=namespace,
        kw_only=True,
    )
    return cast(type[Node], made)


def _complete(cls: Any, names: tuple[str, ...], follows: Sequence[str], hard_values: Sequence[float]) -> None:
    if not (isinstance(cls, type) and issubclass(cls, Node)):
        raise InvalidDefinition("it must be a function or a subclass of Node")
    for name in names:
        if not _NAME.fullmatch(name):
            raise InvalidDefinition(f"the name {name!r} must be of lower-case letters, digits and _")
        if name in (*OPS, *_NOT_OPS, *(other.family for other in OPS.values())):
            raise InvalidDefinition(f"the name {name!r} is already taken")
    if not isinstance(signature := getattr(cls, "signature", None), Signature):
        raise InvalidDefinition("it needs a `signature = Signature(...)`")
    for other in follows:
        if other not in (*OPS, *names):
            raise InvalidDefinition(f"it follows an {unknown('op', other, OPS)}")
    # What another op's class says of its own results does not carry over.
    own = {key for base in cls.__mro__ if base is not Node and base not in OPS.values() for key in vars(base)}
    if not own & {"reference", "formula"}:
        raise InvalidDefinition("it needs a `reference` or a `formula` of its own")
    cls.ops, cls.is_formula, cls.has_reference = names, "formula" in own, "reference" in own
    cls.onnx = cls.onnx if "onnx" in own else {}
    cls.follows, cls.hard_values = tuple(follows) or cls.follows, tuple(hard_values) or cls.hard_values
    counts = range(signature.least, MAX_NODES if signature.is_variadic else len(signature.operands) + 1)
    cls.arity = counts if signature.is_variadic else tuple(counts)
    hints = {field.name: field.type for field in structs.fields(cls)}
    types = cls.attribute_types = {name: _type_of(name, hints[name]) for name in attribute_defaults(cls)}
    cls.checked_attributes = tuple(k for k, v in types.items() if type(v).checked is not Attribute.checked)
    _check_axes(cls, signature)
    forms = [cls.onnx] if isinstance(cls.onnx, Direct) else cls.onnx.values()
    if any(form.attributes.keys() != types.keys() - {"out_quant"} for form in forms):
        raise InvalidDefinition(f"its ONNX form must name each of its attributes: {', '.join(types)}")
    if cls.is_formula and not any(isinstance(kind, Geometry) for kind in types.values()):
        for name in names:
            _try_formula(cls, name)


def _type_of(name: str, hint: Any) -> Attribute:
    if name in dir(Node):
        raise InvalidDefinition(f"an attribute cannot be called {name!r}, since every node has that")
    if get_origin(hint) is Literal:
        return Choice(*get_args(hint))
    plain, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    if kind := next((note for note in notes if isinstance(note, Attribute)), _PLAIN_TYPES.get(plain)):
        return kind
    raise InvalidDefinition(
        f"attribute {name!r} needs a type: bool, int, float, a Literal, or such as Annotated[int, Axis()]"
    )


def _check_axes(cls: type[Node], signature: Signature) -> None:
    result = signature.result
    if result.dtype not in (*(x.dtype for x in signature.operands), "T", *DTYPES, *cls.attribute_types):
        raise InvalidDefinition(f"its result's dtype {result.dtype} is no operand's, and no attribute")
    hooked = cls.free_extents is not Node.free_extents or cls.result_type is not Node.result_type
    if any(entry.name == FREE for entry in result.axes) and not hooked:
        raise InvalidDefinition("its result has axes with no label, so it needs `free_extents`")
    if any(operand.runs > 1 for operand in signature.operands):
        axes = [name for name, kind in cls.attribute_types.items() if isinstance(kind, Axis)]
        if len(axes) != 1:
            raise InvalidDefinition("it needs one Axis attribute, to say where its first run of axes ends")
        cls.split_attribute = axes[0]


def _try_formula(cls: type[Node], name: str) -> None:
    for dtype in cls.dtypes(name):
        try:
            example(cls, name, dtype)
        except (InvalidCase, InvalidDefinition) as error:
            raise InvalidDefinition(f"on {dtype}: {error}") from None
