"""The ways in which compiling gives up. Each is safe: the function then runs in plain Python."""

import linecache

from numba.core import errors, ir


class CannotCompile(Exception):
    """Says why a function has to run as plain Python."""


class Refusal(errors.TypingError):
    """Raised while compiling. Numba may try again with other types, or wrap it in its own error."""

    def __init__(self, what: str, where: ir.Loc) -> None:
        super().__init__(what, where)
        self.reason = f"{line_at(where)} {what}"


class Doubt(ArithmeticError):
    """Raised by machine code, where it might not compute what Python would. Says where and why."""


def line_at(where: ir.Loc | None) -> str:
    """A line of the student's, as it is named in a note."""
    text = linecache.getline(where.filename, where.line).strip() if where else ""
    if text:
        return f"the line `{text}`"
    return f"line {where.line}" if where else "one line"
