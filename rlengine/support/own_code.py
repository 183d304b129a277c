"""Telling a student's own code from that of libraries, and finding it in a traceback."""

import linecache
import sys
import traceback
from typing import NamedTuple

LIBRARIES = {*sys.stdlib_module_names, "gymnasium", "numba", "numpy", "pandas", "scipy"}
OURS = {"rlchecks", "rlengine", "rlkit"}


class Line(NamedTuple):
    function: str
    number: int
    source: str


def package_of(module: object) -> str:
    return str(module).partition(".")[0]


def is_ours_or_a_library(module: object) -> bool:
    """Whether the module of this name is part of Python, the course, or what that is built on."""
    package = package_of(module)
    return package in LIBRARIES or package in OURS


def is_installed(module: object) -> bool:
    """The same, or part of any other installed package."""
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    installed = "site-packages" in file or "dist-packages" in file
    return module != "__main__" and (installed or is_ours_or_a_library(module))


def last_own_line(error: BaseException) -> Line | None:
    """The last line of the student's own that an error passed through."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not is_ours_or_a_library(frame.f_globals.get("__name__")):
            source = linecache.getline(frame.f_code.co_filename, number).strip()
            return Line(frame.f_code.co_name, number, source)
    return None


def describe(error: BaseException) -> str:
    """An error, and where in the student's code it happened."""
    text = "".join(traceback.format_exception_only(error)).strip()
    line = last_own_line(error)
    return f"{text}\nIn {line.function}, line {line.number}: {line.source}" if line else text
