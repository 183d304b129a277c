"""The few things that compiled code needs and Python cannot say."""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, overload, overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., object])
Native = Any  # a value that exists only inside compiled code, such as a pointer
Generate = Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value]
Intrinsic = tuple[Signature, Generate]
# The code to compile for some argument types, or None if there is none for them.
Implementation = Callable[..., object] | None
Picker = Callable[..., Implementation]
INNER = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
INLINE = INNER | {"forceinline": True}


def inline(function: Function) -> Function:
    """Let compiled code call this function, at no cost."""
    return register_jitable(**INLINE)(function)


def by_types(function: Callable[..., object], **options: object) -> Callable[[Picker], Picker]:
    """The decorated function picks, by argument types, what a call of this one compiles to."""
    return overload(function, jit_options=INLINE | options, strict=False)


def method(owner: type, name: str) -> Callable[[Picker], object]:
    """The same, for a method to add to a named tuple."""

    def register(pick: Picker) -> object:
        def if_owner(self: types.Type, *args: types.Type, **kwargs: types.Type) -> Implementation:
            return pick(self, *args, **kwargs) if is_a(self, owner) else None

        if_owner.__wrapped__ = pick  # type: ignore[attr-defined]
        add = overload_method(types.BaseNamedTuple, name, strict=False, jit_options=INLINE)
        return add(if_owner)

    return register


def is_a(kind: types.Type, named_tuple: type) -> bool:
    return getattr(kind, "instance_class", None) is named_tuple


def is_absent(argument: types.Type | None) -> bool:
    """Whether an optional argument was left out, or given as None."""
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@intrinsic
def borrow(typing: Context, kind: types.Type) -> Intrinsic:
    """An array, or a tuple's arrays, with no owner. A view such as `Q[s]` then counts nothing.

    Such an array must never get back to Python, not even inside an error.
    """

    def disown(
        context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value
    ) -> ir.Value:
        if isinstance(kind, types.Array):
            view = context.make_array(kind)(context, builder, value)
            view.meminfo = cgutils.get_null_value(view.meminfo.type)
            return view._getvalue()
        for i, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            part = disown(context, builder, member, builder.extract_value(value, i))
            value = builder.insert_value(value, part, i)
        return value

    return kind(kind), lambda context, builder, _, args: disown(context, builder, kind, args[0])


@intrinsic
def as_pointers(typing: Context, kind: types.Type) -> Intrinsic:
    """An array as a pointer to its numbers, or a named tuple with pointers for its arrays.

    A pointer is one word where an array is seven, and so compiles sooner. It has no bounds.
    """

    def typed(kind: types.Type) -> types.Type:
        if isinstance(kind, types.Array):
            return types.CPointer(kind.dtype)
        if isinstance(kind, types.BaseNamedTuple):
            return types.BaseTuple.from_types(list(map(typed, kind)), kind.instance_class)
        return kind

    def made(
        context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value
    ) -> ir.Value:
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.BaseNamedTuple):
            parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
            members = [made(context, builder, *part) for part in parts]
            return context.make_tuple(builder, typed(kind), members)
        return value

    return typed(kind)(kind), lambda context, builder, _, args: made(context, builder, kind, *args)


@intrinsic
def scratch(typing: Context, kind: types.NumberClass) -> Intrinsic:
    """A pointer to eight numbers on the stack, which the optimiser can keep in registers."""

    def generate(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        return cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=8)

    return types.CPointer(kind.dtype)(kind), generate


@intrinsic
def no_array(typing: Context) -> Intrinsic:
    """An empty array of integers that takes no allocation."""
    kind = types.int64[::1]
    return kind(), lambda context, *_: context.get_constant_null(kind)
