"""Telling an exercise that has not been attempted from one that has."""

import inspect
from functools import cache
from types import CodeType


def is_blank(answer: object) -> bool:
    """Whether this is `...`, or a function or a class that is still a stub."""
    if inspect.isclass(answer):
        methods = {name: x for name, x in vars(answer).items() if inspect.isfunction(x)}
        empty = {name for name, method in methods.items() if is_blank(method)}
        # A finished environment may well have a `close` or a `render` that does nothing.
        return bool(empty) and (empty == methods.keys() or bool(empty & {"reset", "step"}))
    if not inspect.isfunction(answer):
        return answer is ... or answer is None
    code = answer.__code__
    no_values = all(x is None or x is ... or x == answer.__doc__ for x in code.co_consts)
    return no_values and code.co_code in _stubs()


def met_a_blank(error: BaseException) -> bool:
    """Whether this error came of computing with a `...` that is yet to be filled in."""
    return isinstance(error, TypeError | AttributeError) and "'ellipsis'" in str(error)


@cache
def _stubs() -> set[bytes]:
    """The instructions of every kind of stub, as the running Python compiles them."""
    sources = [
        f"def stub():\n {docstring}\n {body}"
        for docstring in ("", "'A docstring.'")
        for body in ("", "...", "pass", "return", "return ...")
        if docstring or body
    ]
    modules = [compile(source, "stub", "exec") for source in sources]
    return {x.co_code for module in modules for x in module.co_consts if isinstance(x, CodeType)}
