"""An error in a student's code, in two lines."""

import linecache
import traceback

from rlkit._model.isolation import LIBRARIES, package_of


def describe(error: BaseException) -> str:
    """An error, and the last line of the student's own that it passed through."""
    text = "".join(traceback.format_exception_only(error)).strip()
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if package_of(frame.f_globals.get("__name__")) not in {*LIBRARIES, "rlkit"}:
            source = linecache.getline(frame.f_code.co_filename, line).strip()
            return f"{text}\nIn {frame.f_code.co_name}, line {line}: {source}"
    return text
