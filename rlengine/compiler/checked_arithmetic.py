"""Checks at run time, where machine arithmetic could quietly differ from Python's.

They are added while Numba lowers typed code to LLVM. Each raises `Doubt`, and the function is then
run in plain Python, which gives the right number or the right error.
"""

import math
import operator

import numpy as np
from llvmlite.ir import Value
from numba import types
from numba.core import cgutils, ir, ir_utils
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.types import Type

from rlengine.compiler.intrinsics import inline
from rlengine.compiler.refusals import Doubt, line_at
from rlengine.compiler.type_checks import TypeChecker

IN_PLACE = {operator.iadd: operator.add, operator.isub: operator.sub, operator.imul: operator.mul}
IN_PLACE |= {operator.ipow: operator.pow, operator.ilshift: operator.lshift}
IN_PLACE |= {operator.irshift: operator.rshift}
OVERFLOWS = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
TO_INTEGER = int, round, math.floor, math.ceil, math.trunc, np.int64, np.int32, np.int8
TOO_LARGE = "makes an integer that is too large for machine code"
DIVISIONS = {operator.truediv, operator.floordiv, operator.mod}
DIVISIONS |= {operator.itruediv, operator.ifloordiv, operator.imod}
NUMBER = types.Number | types.Boolean
WHOLE = types.Integer | types.Boolean


@inline
def require(assigned: bool) -> None:
    """Numba reads a variable that was never assigned as 0."""
    if not assigned:
        raise UnboundLocalError


def _bad_power(base: int, exponent: int) -> bool:
    return exponent < 0 or abs(float(base)) ** exponent > 2.0**62


def _bad_shift(value: int, places: int) -> bool:
    return not 0 <= places < 62 or abs(value) >> (62 - places) > 0


def _near_a_tie(value: float, digits: int) -> bool:
    scaled = value * 10.0**digits
    return abs(scaled - np.floor(scaled) - 0.5) < 1e-6


def _cannot_broadcast(target: np.ndarray, source: np.ndarray) -> bool:
    for back in range(1, source.ndim + 1):
        length = source.shape[-back]
        if back > target.ndim or (length != 1 and length != target.shape[-back]):
            return True
    return False


@inline
def _span(a: np.ndarray) -> tuple[int, int]:
    low = high = np.int64(a.ctypes.data)
    for axis in range(a.ndim):
        reach = (a.shape[axis] - 1) * a.strides[axis]
        low += min(reach, 0)
        high += max(reach, 0)
    return low, high  # type: ignore[return-value]


def _apart_from(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """The source, or a copy of it if writing to the target could change it."""
    ours, theirs = _span(target), _span(source)
    return source.copy() if ours[0] <= theirs[1] and theirs[0] <= ours[1] else source


class CheckedLower(Lower):
    """Numba's lowering, with checks before or after the operations that need them."""

    def init(self) -> None:
        super().init()
        self.replaced: dict[str, Value] = {}

    def loadvar(self, name: str) -> Value:
        return self.replaced[name] if name in self.replaced else super().loadvar(name)

    def _kind(self, variable: ir.Var) -> Type:
        return types.unliteral(self.typeof(variable.name))

    def _as(self, variable: ir.Var, kind: Type) -> Value:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def _doubt_if(self, condition: Value, what: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.return_exception(Doubt, (f"{line_at(self.loc)} {what}",), loc=self.loc)

    def _call(self, function: object, result: Type, *arguments: ir.Var) -> Value:
        kinds = [self._kind(x) for x in arguments]
        values = [self._as(x, kind) for x, kind in zip(arguments, kinds, strict=True)]
        return self.context.compile_internal(self.builder, function, result(*kinds), values)

    def _is_outside(self, value: Value, low: float, high: float) -> Value:
        """Whether a float64 is NaN, or not strictly between the two."""
        below = self.builder.fcmp_unordered("<=", value, value.type(low))
        return self.builder.or_(below, self.builder.fcmp_unordered(">=", value, value.type(high)))

    def _must_fit(self, value: Value, kind: types.Integer) -> None:
        low, high = float(kind.minval) - 1, float(kind.maxval) + 1
        self._doubt_if(self._is_outside(value, low, high), f"gives a number that is no {kind}")

    def lower_binop(self, result: Type, expr: ir.Expr, op: object) -> Value:
        left, right = self._kind(expr.lhs), self._kind(expr.rhs)
        plain = IN_PLACE.get(op, op)  # type: ignore[call-overload]
        if op in DIVISIONS and isinstance(left, NUMBER) and isinstance(right, NUMBER):
            self._check_divisor(result, expr)
        if isinstance(left, types.Array) and isinstance(right, types.Array):
            if expr.op == "inplace_binop":
                return self._in_place(result, expr, op)
        elif isinstance(left, WHOLE) and isinstance(right, WHOLE):
            self._check_integers(plain, expr, left, right)
        elif (
            plain is operator.pow
            and isinstance(left, types.Number)
            and isinstance(right, types.Number)
        ):
            return self._float_power(result, expr)
        value = super().lower_binop(result, expr, op)
        narrow = [x for x in (left, right) if isinstance(x, types.Integer) and x.bitwidth < 64]
        if narrow and isinstance(result, types.Integer):  # NumPy would keep the narrow type
            self._must_fit(
                self.context.cast(self.builder, value, result, types.float64), max(narrow)
            )
        return value

    def _check_divisor(self, result: Type, expr: ir.Expr) -> None:
        """Python's numbers raise an error at 0, where NumPy's floats and machine code give inf."""
        checker = TypeChecker(self.func_ir, self.fndesc.typemap, {})
        if result != types.float64 or not any(map(checker.is_numpys, (expr.lhs, expr.rhs))):
            divisor = self._as(expr.rhs, types.float64)
            self._doubt_if(
                self.builder.fcmp_ordered("==", divisor, divisor.type(0)), "divides by 0"
            )

    def _check_integers(self, op: object, expr: ir.Expr, left: Type, right: Type) -> None:
        if op is operator.add and left == right == types.boolean:
            both = self.builder.and_(self._as(expr.lhs, left), self._as(expr.rhs, right))
            self._doubt_if(both, "adds two flags, which gives True in NumPy and 2 in Python")
        elif op in OVERFLOWS:
            checked = getattr(self.builder, f"{OVERFLOWS[op]}_with_overflow")
            pair = checked(self._as(expr.lhs, types.int64), self._as(expr.rhs, types.int64))
            self._doubt_if(self.builder.extract_value(pair, 1), TOO_LARGE)
        elif op is operator.pow:
            bad = self._call(_bad_power, types.boolean, expr.lhs, expr.rhs)
            self._doubt_if(bad, "has a power of integers that is a fraction, or very large")
        elif op in (operator.lshift, operator.rshift):
            self._doubt_if(self._call(_bad_shift, types.boolean, expr.lhs, expr.rhs), TOO_LARGE)

    def _float_power(self, result: Type, expr: ir.Expr) -> Value:
        """By the C library's `pow`, as in Python. Numba would multiply, which rounds otherwise."""
        real = types.float64
        power = self.context.get_function(math.pow, real(real, real))
        value = power(self.builder, [self._as(expr.lhs, real), self._as(expr.rhs, real)])
        self._doubt_if(self._is_outside(value, -math.inf, math.inf), "has no finite power")
        return self.context.cast(self.builder, value, real, result)

    def _in_place(self, result: Type, expr: ir.Expr, op: object) -> Value:
        """`a += b` for arrays, in which Numba minds neither their shapes nor their overlap."""
        bad = self._call(_cannot_broadcast, types.boolean, expr.lhs, expr.rhs)
        self._doubt_if(bad, "combines arrays of different shapes")
        if expr.lhs.name == expr.rhs.name or self._is_just_computed(expr.rhs):
            return super().lower_binop(result, expr, op)
        kind = self._kind(expr.rhs)
        source = self._call(_apart_from, kind, expr.lhs, expr.rhs)
        self.replaced[expr.rhs.name] = source
        value = super().lower_binop(result, expr, op)
        del self.replaced[expr.rhs.name]
        self.decref(kind, source)
        return value

    def _is_just_computed(self, array: ir.Var) -> bool:
        """As in `w += alpha * x`. Such an array is new, so it overlaps no other."""
        operation = getattr(self._definition(array), "op", None)
        return array.is_temp and operation in ("arrayexpr", "binop", "unary")

    def _definition(self, variable: ir.Var) -> ir.Expr:
        return ir_utils.guard(ir_utils.get_definition, self.func_ir, variable)

    def lower_call(self, result: Type, expr: ir.Expr) -> Value:
        callee = self.typeof(expr.func.name)
        function = getattr(callee, "typing_key", None)
        if isinstance(callee, types.NumberClass):
            function = getattr(np, str(callee.dtype), None)
        kinds = [self._kind(x) for x in expr.args]
        if function is divmod:
            self._check_divisor(types.none, ir.Expr.binop(operator.mod, *expr.args, expr.loc))
        rounds = (
            kinds and isinstance(kinds[0], types.Number) and any(function is x for x in TO_INTEGER)
        )
        if rounds and isinstance(result, types.Integer) and kinds[0] != result:
            self._must_fit(self._as(expr.args[0], types.float64), types.unliteral(result))
        elif rounds and function is round and len(kinds) == 2:
            tie = self._call(_near_a_tie, types.boolean, *expr.args)
            self._doubt_if(tie, "rounds a tie, which Python and NumPy do differently")
        value = super().lower_call(result, expr)
        if getattr(function, "__module__", None) == "math" and result == types.float64:
            self._doubt_if(self._is_outside(value, -math.inf, math.inf), "has no finite result")
        return value

    def lower_inst(self, inst: ir.Stmt) -> None:
        if isinstance(inst, ir.SetItem | ir.StaticSetItem):
            if self._puts_a_view_back(inst):
                return
            self._check_store(inst.target, inst.value)
            index = inst.index if type(inst) is ir.SetItem else inst.index_var
            self._check_mask(inst.target, index)
        elif isinstance(inst, ir.Assign) and getattr(inst.value, "op", None) == "getitem":
            self._check_mask(inst.value.value, inst.value.index)
        super().lower_inst(inst)

    def _puts_a_view_back(self, store: ir.SetItem | ir.StaticSetItem) -> bool:
        """Whether this ends a line such as `w[action] += x`, whose work is already done.

        Numba would take seconds to compile the copy of the row onto itself.
        """
        change = self._definition(store.value)
        if getattr(change, "op", None) != "inplace_binop" or not store.value.is_temp:
            return False
        index = store.index if type(store) is ir.SetItem else store.index_var
        kinds = [self._kind(store.target), self._kind(store.value)]
        is_view = index is not None and isinstance(self._kind(index), types.Integer)
        return is_view and change.lhs.is_temp and all(isinstance(x, types.Array) for x in kinds)

    def _check_store(self, target: ir.Var, value: ir.Var) -> None:
        array, kind = self._kind(target), self._kind(value)
        integers = isinstance(array, types.Array) and isinstance(array.dtype, types.Integer)
        if integers and isinstance(kind, types.Number) and kind != array.dtype:
            self._must_fit(self._as(value, types.float64), array.dtype)

    def _check_mask(self, target: ir.Var, index: ir.Var | None) -> None:
        """Numba lets a boolean index be shorter or longer than the axis that it is for."""
        if index is None or not isinstance(self._kind(target), types.Array):
            return
        kind = self._kind(index)
        for axis, part in enumerate(kind if isinstance(kind, types.BaseTuple) else [kind]):
            if isinstance(part, types.Array) and part.dtype == types.boolean:
                mask = self._as(index, kind)
                if isinstance(kind, types.BaseTuple):
                    mask = self.builder.extract_value(mask, axis)
                ours = self._shape(part, mask)
                theirs = self._shape(self._kind(target), self.loadvar(target.name))[axis:]
                for a, b in zip(ours, theirs, strict=False):
                    wrong = self.builder.icmp_signed("!=", a, b)
                    self._doubt_if(wrong, "has a mask of the wrong length")

    def _shape(self, kind: types.Array, value: Value) -> list[Value]:
        array = self.context.make_array(kind)(self.context, self.builder, value)
        return cgutils.unpack_tuple(self.builder, array.shape)


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):
    _name = "rlengine_checked_lowering"
    lowering_class = CheckedLower
