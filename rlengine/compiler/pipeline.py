"""Numba's pipeline, with `splicing`, `rewrites`, `type_checks` and `checked_arithmetic` added.

A function tells these passes about itself through two globals: `__circumstances__`, and for a loop
`__guests__`, the functions to be spliced into it.
"""

import threading
from functools import partial
from types import FunctionType

import numba
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder, StateDict
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.typed_passes import NativeLowering, NopythonTypeInference, type_inference_stage
from numba.core.untyped_passes import InlineClosureLikes, MakeFunctionToJitFunction

from rlengine.compiler.checked_arithmetic import CheckedLowering
from rlengine.compiler.intrinsics import INNER
from rlengine.compiler.refusals import Refusal, line_at
from rlengine.compiler.respelling import respelled
from rlengine.compiler.rewrites import Circumstances, Rewriter, guard_unassigned
from rlengine.compiler.splicing import splice
from rlengine.compiler.type_checks import TypeChecker
from rlengine.interface.dependencies import fingerprint
from rlengine.interface.isolation import instructions

SMALL = 400  # instructions. Inlining a longer function takes long, and gains little.
LOCK = threading.Lock()  # for one compilation at a time
# One for each time that a function has failed on a line of its own, in this compilation. Numba
# wraps such a failure in one of each caller's, and keeps only its text.
REASONS: list[str] = []
_functions: dict[str, Dispatcher] = {}


def renamed(function: FunctionType, digest: str, /, **extra_globals: object) -> FunctionType:
    """A copy named after its digest, so that machine code for two versions is never confused."""
    names = function.__globals__ | extra_globals
    code = respelled(function.__code__)
    copy = FunctionType(code, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = f"{function.__name__.strip('<>')}_{digest}"
    return copy


def compiled(function: FunctionType, circumstances: Circumstances) -> Dispatcher:
    """A student's function, to be called from compiled code. An unchanged one is compiled once."""
    digest = fingerprint(function, circumstances)
    if digest not in _functions:
        _functions[digest] = numba.njit(
            renamed(function, digest, __circumstances__=circumstances),
            forceinline=len(instructions(function.__code__)) <= SMALL,
            **INNER | CHECKED,
        )
    return _functions[digest]


def last_failure() -> str:
    """Why the compilation that has just failed did so."""
    _functions.clear()  # Numba remembers their failures, and would not give the reasons again
    return REASONS[-1] if REASONS else "Numba cannot take its arguments or result"


def _circumstances_of(state: StateDict) -> Circumstances:
    return state.func_id.func.__globals__["__circumstances__"]


class Pipeline(CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.add_pass_after(Splice, InlineClosureLikes)
        manager.add_pass_after(Rewrite, MakeFunctionToJitFunction)
        manager.add_pass_after(CheckTypes, NopythonTypeInference)
        manager.passes = [
            (CheckedLowering if step is NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: FunctionType) -> CompileResult:
        """Compile, and note why if that fails.

        Students start lists of floats as `[0] * n`. That shows only once the types are known, so
        the function is then compiled again, with those `float_lists` converted.
        """
        failures = len(REASONS)
        state = self.state
        state.float_lists = set()
        fresh = dict(state)
        while True:
            try:
                return super().compile_extra(function)
            except Exception as error:
                more = _lists_given_floats(state) - state.float_lists
                if not more:
                    if isinstance(error, Refusal) or len(REASONS) == failures:
                        REASONS.append(_reason(error, function))
                    raise
            state.float_lists |= more
            state.update(fresh)
            state.status.fail_reason = None
            failures = len(REASONS)


CHECKED = {"boundscheck": True, "pipeline_class": Pipeline}  # Numba's options for a student's code


def _lists_given_floats(state: StateDict) -> set[str]:
    """After a failure, the lists such as `[0] * n` that may be its cause."""
    blocks = state.func_ir.blocks.values() if state.func_ir else ()
    if not any(any(block.find_exprs("build_list")) for block in blocks):
        return set()
    contexts = state.typingctx, state.targetctx
    try:
        typed = type_inference_stage(*contexts, state.func_ir, state.args, None, raise_errors=False)
    except Exception:  # it failed too early for any types to be known
        return set()
    return TypeChecker(state.func_ir, typed.typemap, {}).lists_given_floats()


def _reason(error: Exception, function: FunctionType) -> str:
    if isinstance(error, Refusal):
        return error.reason
    guests = function.__globals__.get("__guests__")
    function = guests[-1] if guests else function
    where = getattr(error, "loc", None)
    own = where and where.filename == function.__code__.co_filename
    return f"Numba cannot compile {line_at(where) if own else function.__name__}"


@register_pass(mutates_CFG=True, analysis_only=False)
class Splice(FunctionPass):
    _name = "rlengine_splice"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: StateDict) -> bool:
        guard_unassigned(state.func_ir)
        for guest in state.func_id.func.__globals__.get("__guests__", ()):
            splice(state.func_ir, guest)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class Rewrite(FunctionPass):
    _name = "rlengine_rewrite"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: StateDict) -> bool:
        circumstances = _circumstances_of(state)
        helper = partial(compiled, circumstances=circumstances)
        Rewriter(state.func_ir, helper, circumstances, state.float_lists).rewrite()
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class CheckTypes(FunctionPass):
    _name = "rlengine_check_types"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: StateDict) -> bool:
        lists = _circumstances_of(state).frozen_lists
        TypeChecker(state.func_ir, state.typemap, state.calltypes, lists).check()
        return False
