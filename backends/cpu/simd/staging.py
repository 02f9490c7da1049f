"""`@staged` lets a Numba kernel call a Python function on `Value`s, which runs once, at compile time.

Its instructions land in the kernel itself. That compiles far faster than a jitted helper, and it can make
choices on static arguments, such as a dtype, that cost nothing at run time.
"""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core.datamodel import default_manager
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from .values import Value, llvm_type

Function = TypeVar("Function", bound=Callable[..., Any])


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: str, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"{element}x{lanes}")


class StaticType(types.Type):  # type: ignore[misc]
    """A Python object that is part of a kernel's signature, and takes no memory."""

    def __init__(self, value: Hashable) -> None:
        self.value = value
        super().__init__(f"static({value})")


register_model(VectorType)(
    lambda manager, t: models.PrimitiveModel(manager, t, llvm_type(t.element, t.lanes))
)
register_model(StaticType)(lambda manager, t: models.StructModel(manager, t, []))


def numba_type(value: object) -> Any:
    """Numbers, `Value`s and tuples of them exist at run time. Anything else is static."""
    match value:
        case Value():
            return VectorType(value.element, value.lanes) if value.lanes else getattr(types, value.element)
        case int():
            return types.int64
        case float():
            return types.float64
        case tuple():
            return types.BaseTuple.from_types([numba_type(item) for item in value], type(value))
    return StaticType(value)


def staged(function: Function) -> Function:
    @cache
    def signature(*arguments: Any) -> Any:
        """A trial run into a throwaway function shows the type of the result."""
        if function.__annotations__["return"] is None:
            return types.none(*arguments)
        trial = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "trial")
        builder = ir.IRBuilder(trial.append_basic_block())
        blanks = [_stage(builder, t, default_manager[t].get_value_type()(ir.Undefined)) for t in arguments]
        return numba_type(function(*blanks))(*arguments)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature(*map(types.unliteral, arguments))

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = function(*[_stage(builder, *pair) for pair in zip(signature.args, arguments, strict=True)])
        if result is None:
            return context.get_dummy_value()
        return _unstage(context, builder, signature.return_type, result)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def _stage(builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, StaticType):
        return kind.value
    if isinstance(kind, types.BaseTuple):
        items = [_stage(builder, item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
        return kind.instance_class(*items) if isinstance(kind, types.BaseNamedTuple) else tuple(items)
    return Value(builder, value)


def _unstage(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, StaticType):
        return context.get_constant_null(kind)
    if isinstance(kind, types.BaseTuple):
        items = [_unstage(context, builder, *pair) for pair in zip(kind, value, strict=True)]
        return context.make_tuple(builder, kind, items)
    return value.ir if isinstance(value, Value) else context.get_constant(kind, value)
