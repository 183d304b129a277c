"""Changes to a function's code before Numba types it.

They compile its helpers, swap NumPy's idioms for short loops, give lists their Python meaning,
make every loop interruptible, and take the arguments out of errors.
"""

import operator
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np
from numba import types
from numba.core import ir, ir_utils
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.np.ufunc.dufunc import DUFunc

from rlengine.compiler import list_operands, numpy_idioms, small_arrays
from rlengine.compiler.checked_arithmetic import require
from rlengine.compiler.interrupts import poll
from rlengine.compiler.intrinsics import Implementation, by_types
from rlengine.compiler.list_operands import as_arrays, beside
from rlengine.compiler.outside_lists import LONGEST, TOO_LONG, count_entries, frozen
from rlengine.compiler.refusals import Refusal
from rlengine.compiler.simulator import mask_in
from rlengine.interface.dependencies import as_helper

# By a function and its number of arguments: what compiled code calls in its place.
STAND_INS: dict[tuple[object, int], object] = {
    **{(slow, 1): fast for slow, fast in numpy_idioms.FUNCTIONS.items()},
    **small_arrays.FUNCTIONS,
}


def as_floats(values: list[int]) -> list[float]:
    return [float(value) for value in values]


@by_types(as_floats)
def _as_floats(values: types.Type) -> Implementation:
    return as_floats if isinstance(values, types.List) else None


def _is(value: object, op: str) -> bool:
    return isinstance(value, ir.Expr) and value.op == op


def _is_call(value: ir.Expr, n_args: int) -> bool:
    return _is(value, "call") and len(value.args) == n_args and not (value.kws or value.vararg)


def _index_in(read: ir.Expr) -> ir.Var:
    return read.index if read.op == "getitem" else read.index_var


def _fresh(block: ir.Block) -> ir.Var:
    return block.scope.define(ir_utils.mk_unique_var("$added"), block.loc)


def _insert_before(block: ir.Block, statement: ir.Stmt, value: object) -> ir.Assign:
    """Assign a value to a new variable, just before the statement."""
    place = next(i for i, other in enumerate(block.body) if other is statement)
    block.body.insert(place, ir.Assign(value, _fresh(block), statement.loc))
    return block.body[place]


def _make_call(block: ir.Block, statement: ir.Assign, function: object, *args: ir.Var) -> None:
    """Make the statement assign `function(*args)`."""
    name = _insert_before(block, statement, ir.Global("stand_in", function, statement.loc)).target
    statement.value = ir.Expr.call(name, list(args), (), statement.loc)


def _result_of(block: ir.Block, statement: ir.Stmt, function: object, *args: ir.Var) -> ir.Var:
    """Call a function just before the statement."""
    call = _insert_before(block, statement, ir.Const(None, statement.loc))
    _make_call(block, call, function, *args)
    return call.target


class Circumstances(NamedTuple):
    """What the rewrites and the type checks know of the job.

    Attributes:
        mask_key: the entry of `info` that holds a mask.
        n_entries: the length of a continuous observation, as a guess at that of a `tuple(...)`.
        frozen_lists: the `family_of` all that is in lists from outside, which are now tuples.
    """

    mask_key: str | None = None
    n_entries: int = 0
    frozen_lists: tuple[str, ...] = ()


@dataclass
class Rewriter:
    """`float_lists` are the variables whose lists are to hold floats, though they start with 0."""

    code: ir.FunctionIR
    compile_helper: Callable[[FunctionType], object]
    job: Circumstances
    float_lists: Collection[str]

    def rewrite(self) -> None:
        blocks = self.code.blocks
        self.code._definitions = ir_utils.build_definitions(blocks)
        assignments = [(b, x) for b in blocks.values() for x in b.find_insts(ir.Assign)]
        called = {x.value.func.name for _, x in assignments if _is(x.value, "call")}
        for _, statement in assignments:
            self._fuse_choice(statement, assignments)
        for block, statement in assignments:
            self._substitute(block, statement)
            if statement.target.unversioned_name in self.float_lists:
                self._hold_floats(block, statement)
        self._forget_unused([x for _, x in assignments if x.target.name in called])
        for label in compute_cfg_from_blocks(blocks).loops():
            _result_of(blocks[label], blocks[label].body[0], poll)
        for block in blocks.values():
            if isinstance(block.terminator, ir.Raise | ir.DynamicRaise):
                # Python will play the episode again, for the message. No array may leave with it.
                block.body[-1] = ir.StaticRaise(RuntimeError, (), block.terminator.loc)
        self.code._definitions = ir_utils.build_definitions(blocks)

    def _uses(self) -> Counter[str]:
        statements = (x for block in self.code.blocks.values() for x in block.body)
        return Counter(variable.name for x in statements for variable in x.list_vars())

    def _forget_unused(self, callees: list[ir.Assign]) -> None:
        """Drop the names of the functions that were replaced, which Numba may not know."""
        uses = self._uses()
        for statement in callees:
            is_name = isinstance(statement.value, ir.Global) or _is(statement.value, "getattr")
            if is_name and uses[statement.target.name] == 1:
                statement.value = ir.Const(None, statement.loc)

    def _definition(self, value: object) -> ir.Expr:
        return ir_utils.guard(ir_utils.get_definition, self.code, value)

    def _constant(self, value: object) -> object:
        """What a constant, a global or an attribute of a module stands for, or else None."""
        origin = self._definition(value)
        if isinstance(origin, ir.Global | ir.FreeVar | ir.Const):
            return origin.value
        if _is(origin, "getattr") and isinstance(
            module := self._constant(origin.value), ModuleType
        ):
            return getattr(module, origin.attr, None)
        return None

    def _is_mask_key(self, variable: ir.Var | None) -> bool:
        key = self._constant(variable)
        return isinstance(key, str) and key == self.job.mask_key

    def _is_listed(self, variable: ir.Var) -> bool:
        """Whether this is a list as written, or a list or a tuple from outside the function."""
        origin = self._definition(variable)
        outside = isinstance(origin, ir.Global) and isinstance(origin.value, tuple)
        return outside or _is(origin, "build_list")

    def _substitute(self, block: ir.Block, statement: ir.Assign) -> None:
        value = statement.value
        constant = None if isinstance(value, ir.Var | ir.Const) else self._constant(value)
        if constant is print:
            raise Refusal("prints", value.loc)
        if isinstance(constant, DUFunc):  # an edit to it could not be noticed
            raise Refusal("calls a numba.vectorize function", value.loc)
        if helper := as_helper(constant):
            statement.value = ir.Global(helper.__name__, self.compile_helper(helper), value.loc)
        elif isinstance(constant, list | tuple):
            if count_entries(constant) > LONGEST:
                raise Refusal(f"reads {TOO_LONG}", value.loc)
            statement.value = ir.Global("frozen", frozen(constant), value.loc)
        elif _is(value, "getitem") or _is(value, "static_getitem"):
            if self._is_mask_key(_index_in(value)):
                _make_call(block, statement, mask_in, value.value)
            elif value.value.unversioned_name == "info" and isinstance(value.index, str):
                raise Refusal("reads info, of which compiled code has only the mask", value.loc)
        elif _is(value, "binop") and value.fn is operator.matmul:
            pair = [_result_of(block, statement, as_arrays, x) for x in (value.lhs, value.rhs)]
            _make_call(block, statement, small_arrays.product, *pair)
        elif _is(value, "binop") and value.fn in list_operands.OPERATORS:
            if self._is_listed(value.lhs):
                value.lhs = _result_of(block, statement, beside, value.lhs, value.rhs)
            elif self._is_listed(value.rhs):
                value.rhs = _result_of(block, statement, beside, value.rhs, value.lhs)
        elif _is(value, "call"):
            self._substitute_call(block, statement)

    def _substitute_call(self, block: ir.Block, statement: ir.Assign) -> None:
        call = statement.value
        callee = self._definition(call.func)
        method = callee.attr if _is(callee, "getattr") else None
        function = self._constant(call.func)
        if not call.kws and any(function is known for known in list_operands.TAKE_LISTS):
            call.args = [_result_of(block, statement, as_arrays, x) for x in call.args]
        if method == "astype" or (method and getattr(function, "__module__", "") == "numpy"):
            call.args = [self._as_dtype(block, statement, x) for x in call.args]
            call.kws = [(name, self._as_dtype(block, statement, x)) for name, x in call.kws]

        if method == "get" and _is_call(call, 1) and self._is_mask_key(call.args[0]):
            _make_call(block, statement, mask_in, callee.value)
        elif method in numpy_idioms.METHODS and _is_call(call, 0):
            _make_call(block, statement, numpy_idioms.METHODS[method], callee.value)
        elif method in small_arrays.ALONG and [name for name, _ in call.kws] == ["axis"]:
            operands = call.args if function else [callee.value, *call.args]
            _make_call(block, statement, small_arrays.ALONG[method], *operands, call.kws[0][1])
        elif _is_call(call, 2) and function is pow:
            statement.value = ir.Expr.binop(operator.pow, *call.args, call.loc)
        elif _is_call(call, 1) and function is tuple and self.job.n_entries:
            zeros = _insert_before(block, statement, ir.Const((0,) * self.job.n_entries, call.loc))
            _make_call(block, statement, small_arrays.as_tuple, *call.args, zeros.target)
        else:
            for (slow, n_args), fast in STAND_INS.items():
                if function is slow and _is_call(call, n_args):
                    _make_call(block, statement, fast, *call.args)

    def _as_dtype(self, block: ir.Block, statement: ir.Assign, kind: ir.Var) -> ir.Var:
        """NumPy's name for `int`, `float` or `bool`, which Numba needs."""
        for builtin in int, float, bool:
            if self._constant(kind) is builtin:
                named = ir.Global("dtype", np.dtype(builtin).type, statement.loc)
                return _insert_before(block, statement, named).target
        return kind

    def _hold_floats(self, block: ir.Block, statement: ir.Assign) -> None:
        """Convert a list where it is made. One that has another name too cannot be copied."""
        value = statement.value
        made_here = isinstance(value, ir.Expr) and value.op in ("binop", "build_list")
        if isinstance(value, ir.Var):  # as a comprehension's result is
            made_here = self._is_new_list(value)
        if made_here:
            made = _insert_before(block, statement, value)
            _make_call(block, statement, as_floats, made.target)

    def _is_new_list(self, variable: ir.Var) -> bool:
        """Whether a list was just built, and has passed through no variable of the student's."""
        value: object = variable
        while isinstance(value, ir.Var):
            definitions = self.code._definitions[value.name]
            if len(definitions) != 1 or ("$" not in value.name and "_v" not in value.name):
                return False
            (value,) = definitions
        return _is(value, "build_list") or _is(value, "binop")

    def _fuse_choice(
        self, statement: ir.Assign, everything: list[tuple[ir.Block, ir.Assign]]
    ) -> None:
        """Let `rng.choice(np.flatnonzero(a == b))` do without arrays that nothing else uses."""
        if not _is_call(statement.value, 1):
            return
        choice = self._definition(statement.value.func)
        (options,) = statement.value.args
        chain = [self._definition(options)]
        finders: list[object] = [np.flatnonzero]
        if _is(chain[0], "static_getitem") and chain[0].index == 0:
            chain.append(self._definition(chain[0].value))
            finders = [np.where, np.nonzero]
        if not (_is(choice, "getattr") and choice.attr == "choice" and _is_call(chain[-1], 1)):
            return
        if not any(self._constant(chain[-1].func) is finder for finder in finders):
            return
        (flags,) = chain[-1].args
        test = self._definition(flags)
        uses = self._uses()
        compares = _is(test, "binop") and test.fn in numpy_idioms.PLACES_WHERE
        if compares and uses[flags.name] == 2 and self.code._definitions[flags.name] == [test]:
            chain.append(test)
        elif len(chain) > 1:
            return
        links = [(block, x) for part in chain for block, x in everything if x.value is part]
        private = all(uses[x.target.name] == 2 for _, x in links)  # assigned once, and read once
        if len(links) == len(chain) and private and links[0][1].target.name == options.name:
            *passing, (block, source) = links
            if chain[-1] is test:
                _make_call(block, source, numpy_idioms.PLACES_WHERE[test.fn], test.lhs, test.rhs)
            else:
                _make_call(block, source, numpy_idioms.nonzero_places, flags)
            for _, link in passing:
                link.value = source.target


def guard_unassigned(code: ir.FunctionIR) -> None:
    """Give each variable that might be read before it is assigned a flag, and check that."""
    blocks = code.blocks
    graph = compute_cfg_from_blocks(blocks)
    use = compute_use_defs(blocks)
    needed = dict(use.usemap)  # by block: what it or a later one reads without assigning it
    before = None
    while needed != before:
        before = dict(needed)
        for label in blocks:
            later = set().union(*(needed[after] for after, _ in graph.successors(label)))
            needed[label] = needed[label] | (later - use.defmap[label])
    entry = blocks[min(blocks)]
    for name in sorted(needed[min(blocks)]):
        flag = _fresh(entry)
        for block in blocks.values():
            for place, statement in reversed(list(enumerate(block.body))):
                writes = isinstance(statement, ir.Assign) and statement.target.name == name
                if writes:
                    assigned = ir.Assign(ir.Const(True, flag.loc), flag, flag.loc)
                    block.body.insert(place + 1, assigned)
                if sum(variable.name == name for variable in statement.list_vars()) > writes:
                    _result_of(block, statement, require, flag)
        entry.prepend(ir.Assign(ir.Const(False, flag.loc), flag, flag.loc))
    code._definitions = ir_utils.build_definitions(blocks)
