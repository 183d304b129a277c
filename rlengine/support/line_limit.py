"""Ending a student's loop that would never end, after a count of lines and so on any machine."""

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from types import CodeType, FrameType

from rlengine.support.own_code import is_installed

Tracer = Callable[[FrameType, str, object], "Tracer | None"]
_is_installed = cache(is_installed)


class TooManyLines(BaseException):
    """It is no `Exception`, so that the loop cannot catch it by accident.

    Raising it makes Python stop tracing. If it is swallowed all the same, it calls `resume`.
    """

    def __init__(self, resume: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self.resume = resume

    def __del__(self) -> None:
        self.resume()


@lru_cache(maxsize=1024)
def _jumps_to_itself(code: CodeType) -> bool:
    """As `while True: pass` on one line does, which never starts a new line."""
    return any("JUMP" in op.opname and op.argval == op.offset for op in dis.get_instructions(code))


@contextmanager
def line_limit(most: int) -> Iterator[None]:
    """Raise `TooManyLines` in this thread, once the student's own code has run so many lines."""
    left = most
    in_force = True

    def resume(frame: FrameType) -> None:
        if in_force:
            sys.settrace(enter)
            frame.f_trace = count

    def count(frame: FrameType, event: str, argument: object) -> Tracer:
        nonlocal left
        left -= 1
        # Other events also come from generators that are discarded.
        if left < 0 and event in ("line", "opcode"):
            raise TooManyLines(lambda: resume(frame))
        return count

    def enter(frame: FrameType, event: str, argument: object) -> Tracer | None:
        if _is_installed(str(frame.f_globals.get("__name__"))):
            return None
        if _jumps_to_itself(frame.f_code):
            frame.f_trace_opcodes = True
        return count

    before = sys.gettrace()
    sys.settrace(enter)
    try:
        yield
    finally:
        in_force = False
        sys.settrace(before)
