"""Refusing code that Numba can type, but would not run as Python does."""

import operator
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numba import types
from numba.core import ir, ir_utils
from numba.core.typing import Signature
from numba.types import Type

from rlengine.compiler import vocabulary
from rlengine.compiler.intrinsics import is_a
from rlengine.compiler.refusals import Refusal
from rlengine.compiler.simulator import Info

LOSES = "puts a fraction where compiled code holds whole numbers. Start from 0.0 in place of 0"
ATTRIBUTES = {
    types.Array: vocabulary.ARRAY_ATTRIBUTES.split(),
    types.List: vocabulary.LIST_METHODS.split(),
    types.DictType: vocabulary.DICT_METHODS.split(),
    types.Set: vocabulary.SET_METHODS.split(),
}
STORING_METHODS = {"add", "append", "extend", "insert"}


def family_of(kind: type) -> str:
    """For a class of Python's values or of Numba's types: "array", "float" or "other"."""
    if issubclass(kind, np.ndarray | types.Array):
        return "array"
    return "float" if issubclass(kind, float | np.floating | types.Float) else "other"


def _rank(kind: Type) -> int:
    """1 for flags, 2 for integers, 3 for floats: each can hold those below it."""
    families = types.Boolean, types.Integer, types.Float
    return next((i + 1 for i, family in enumerate(families) if isinstance(kind, family)), 0)


def _loses(given: Type, held: Type) -> bool:
    """Whether storing the one type as the other can change a value."""
    given, held = (x.type if isinstance(x, types.Optional) else x for x in (given, held))
    if isinstance(given, types.BaseTuple) and isinstance(held, types.BaseTuple):
        return any(map(_loses, given, held))
    if _rank(given) and _rank(held):
        narrower = getattr(held, "bitwidth", 64) < getattr(given, "bitwidth", 0)
        return _rank(given) > _rank(held) or (_rank(given) == _rank(held) and narrower)
    return False


def _elements(kind: Type) -> list[Type]:
    """The types inside a sequence, or the type itself."""
    if isinstance(kind, types.BaseTuple):
        return list(kind)
    return [getattr(kind, "dtype", kind)]


@dataclass
class TypeChecker:
    """Lists from outside the function are now tuples. `frozen_lists` is what they hold."""

    code: ir.FunctionIR
    kinds: dict[str, Type]
    signatures: dict[object, Signature]
    frozen_lists: Collection[str] = ()

    def check(self) -> None:
        """Raise a `Refusal` at the first statement that cannot be trusted."""
        self.code._definitions = ir_utils.build_definitions(self.code.blocks)
        for block in self.code.blocks.values():
            for statement in block.body:
                for what in self._faults(statement):
                    raise Refusal(what, statement.loc)

    def lists_given_floats(self) -> set[str]:
        """The variables whose lists start with integers, and are later given fractions."""
        self.code._definitions = ir_utils.build_definitions(self.code.blocks)
        statements = (x for block in self.code.blocks.values() for x in block.body)
        lossy = filter(None, map(self._lossy_store, statements))
        return {x.unversioned_name for x in lossy if _elements(self._kind(x)) == [types.int64]}

    def _kind(self, variable: ir.Var) -> Type:
        return types.unliteral(self.kinds.get(variable.name, types.unknown))

    def _faults(self, statement: ir.Stmt) -> Iterator[str]:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            index = statement.index if type(statement) is ir.SetItem else statement.index_var
            yield from self._index_faults(statement.target, index)
        if self._lossy_store(statement):
            yield LOSES
        expr = getattr(statement, "value", None)
        if not isinstance(expr, ir.Expr):
            return
        if expr.op in ("getitem", "static_getitem"):
            yield from self._index_faults(
                expr.value, expr.index if expr.op == "getitem" else expr.index_var
            )
        elif expr.op in ("binop", "inplace_binop"):
            yield from self._operator_faults(expr)
        elif expr.op == "unary" and expr.fn in (operator.invert, operator.neg):
            if self._kind(expr.value) == types.boolean:
                yield "has ~ or − on a flag, which Python and NumPy treat differently. Write `not`"
        elif expr.op in ("getiter", "exhaust_iter") and self._is_opaque(expr.value):
            yield "walks through a set or info, whose order compiled code does not know"
        elif expr.op == "getattr":
            for family, known in ATTRIBUTES.items():
                if isinstance(self._kind(expr.value), family) and expr.attr not in known:
                    yield f"uses .{expr.attr}, which compiled code may do otherwise"
        elif expr.op == "call":
            yield from self._call_faults(expr)

    def _is_opaque(self, variable: ir.Var) -> bool:
        return isinstance(self._kind(variable), types.Set) or is_a(self._kind(variable), Info)

    def _may_be_a_list(self, variable: ir.Var) -> bool:
        """Whether this is a tuple that could be a list in Python."""
        kind = self._kind(variable)
        entries = list(kind) or [None] if isinstance(kind, types.BaseTuple) else []
        if not any(family_of(type(x)) in self.frozen_lists for x in entries):
            return False
        origin = ir_utils.guard(ir_utils.get_definition, self.code, variable)
        return not (isinstance(origin, ir.Const) or getattr(origin, "op", "") == "build_tuple")

    def _index_faults(self, target: ir.Var, index: ir.Var | None) -> Iterator[str]:
        container = self._kind(target)
        if is_a(container, Info):
            yield "reads info, of which compiled code has only the mask"
        if index is None:
            return
        if isinstance(container, types.Array):
            if self._may_be_a_list(index):
                yield "may index with a list from outside the function. Make those lists arrays"
            parts = list(kind) if isinstance(kind := self._kind(index), types.BaseTuple) else [kind]
            if any(isinstance(part, types.Boolean | types.Float) for part in parts):
                yield "indexes an array with a flag or a fraction. Write int(...) around it"
        elif isinstance(container, types.DictType):
            if _loses(self._kind(index), container.key_type):
                yield LOSES
        elif isinstance(self._kind(index), types.Float):
            yield "indexes with a fraction"

    def _lossy_store(self, statement: ir.Stmt) -> ir.Var | None:
        """The list, set or dictionary that this statement gives a value which it cannot hold."""
        expr = getattr(statement, "value", None)
        operation = getattr(expr, "op", None)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            target, value = statement.target, statement.value
        elif isinstance(expr, ir.Expr) and operation == "inplace_binop":
            target, value = expr.lhs, expr.rhs
        elif isinstance(expr, ir.Expr) and operation == "call" and expr.args:
            callee = ir_utils.guard(ir_utils.get_definition, self.code, expr.func)
            if getattr(callee, "op", None) != "getattr" or callee.attr not in STORING_METHODS:
                return None
            target, value = callee.value, expr.args[-1]
        else:
            return None
        container, given = self._kind(target), self._kind(value)
        if isinstance(container, types.DictType):
            return target if _loses(given, container.value_type) else None
        if isinstance(container, types.List | types.Set):
            lossy = any(_loses(x, container.dtype) for x in [given, *_elements(given)])
            return target if lossy else None
        return None

    def _operator_faults(self, expr: ir.Expr) -> Iterator[str]:
        left, right = self._kind(expr.lhs), self._kind(expr.rhs)
        ours, theirs = (getattr(x, "dtype", x) for x in (left, right))
        other = expr.rhs if ours == types.float32 else expr.lhs
        if types.float32 in (ours, theirs) and ours != theirs and not self.is_numpys(other):
            yield "mixes float32 with other numbers. Convert it first, with .astype(float)"
        if types.uint64 in (ours, theirs):
            yield "computes with uint64, which compiled code mixes otherwise"
        if left == right == types.boolean and expr.fn in (operator.sub, operator.isub):
            yield "subtracts two flags, which NumPy refuses. Write int(...) around them"
        if expr.fn is operator.contains:
            held = left.key_type if isinstance(left, types.DictType) else ours
            if isinstance(left, types.DictType | types.Set) and _loses(right, held):
                yield LOSES
        elif self._may_be_a_list(expr.lhs) or self._may_be_a_list(expr.rhs):
            yield "computes with a list from outside the function. Make that an np.array"
        if expr.op == "inplace_binop" and isinstance(left, types.Array):
            fraction = expr.fn is operator.itruediv and _rank(ours) < _rank(types.float64)
            if fraction or _rank(theirs) > _rank(ours):
                yield "changes an array in place by numbers that it cannot hold"

    def is_numpys(self, variable: ir.Var) -> bool:
        """Whether this is surely an array or an entry of one. Python's numbers mix otherwise."""
        if isinstance(self._kind(variable), types.Array):
            return True
        origin = ir_utils.guard(ir_utils.get_definition, self.code, variable)
        operation = getattr(origin, "op", None)
        if operation in ("getitem", "static_getitem", "exhaust_iter"):
            return self.is_numpys(origin.value)
        return operation == "binop" and (self.is_numpys(origin.lhs) or self.is_numpys(origin.rhs))

    def _call_faults(self, expr: ir.Expr) -> Iterator[str]:
        callee = self.kinds[expr.func.name]
        if isinstance(callee, types.Dispatcher):  # a helper, which is checked for itself
            return
        function = getattr(callee, "typing_key", None)
        origin = ir_utils.guard(ir_utils.get_definition, self.code, expr.func)
        if isinstance(callee, types.BoundFunction):
            if getattr(origin, "op", "") != "getattr":
                yield "calls a method through a variable"
            elif isinstance(callee.this, types.DictType):
                held = callee.this.key_type, callee.this.value_type
                if any(map(_loses, map(self._kind, expr.args), held)):
                    yield LOSES
        elif isinstance(callee, types.Function) and not self._is_ours(function):
            if not any(function is known for known in vocabulary.FUNCTIONS):
                name = getattr(function, "__name__", function)
                yield f"calls {name}, which compiled code may do otherwise"
            for argument in filter(self._is_opaque, expr.args):
                orderless = function in (len, bool, sorted, min, max)
                if not (orderless and isinstance(self._kind(argument), types.Set)):
                    yield "uses a set's order, or info itself, which compiled code does not know"
        if expr in self.signatures and not isinstance(callee, types.NumberClass):
            wanted = self.signatures[expr].args
            if any(map(_loses, map(self._kind, expr.args), map(types.unliteral, wanted))):
                yield "passes a fraction where a whole number is needed"

    @staticmethod
    def _is_ours(function: object) -> bool:
        """Whether a rewrite, ours or Numba's, put this call there."""
        module = str(getattr(function, "__module__", ""))
        return module.startswith(("rlengine.", "numba"))
