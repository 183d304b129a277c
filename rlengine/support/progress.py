"""A progress bar that shows only when a wait is long, and leaves nothing behind."""

import html
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Protocol

PATIENCE = 1.0  # seconds before a bar appears
REFRESH = 0.2  # seconds between redraws


class Report(Protocol):
    def __call__(self, done: float, total: float) -> None: ...


class Line:
    """One line of text that can be rewritten: an output in a notebook, else on standard error."""

    def __init__(self) -> None:
        ipython = sys.modules.get("IPython")
        in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel")
        display = sys.modules["IPython.display"].display if in_notebook else None
        self.output = display({"text/html": ""}, raw=True, display_id=True) if display else None

    def show(self, text: str) -> None:
        if self.output:
            shown = f"<pre>{html.escape(text)}</pre>" if text else ""
            self.output.update({"text/html": shown}, raw=True)
        elif sys.stderr.isatty():
            print(f"\r{text:<79}\r", end="", file=sys.stderr, flush=True)


def line_of_this_cell() -> Line | None:
    """One line for all that a cell has to announce, since each would leave an empty output.

    There is none while a widget is at work, which says so itself.
    """
    ipython = sys.modules.get("IPython")
    publisher = getattr(ipython and ipython.get_ipython(), "display_pub", None)
    request = getattr(publisher, "parent_header", {})
    return None if request.get("msg_type") == "comm_msg" else _line_for(request.get("msg_id"))


@lru_cache(maxsize=1)
def _line_for(request: str | None) -> Line:
    return Line()


@contextmanager
def progress(title: str, quiet: bool = False) -> Iterator[Report]:
    """Yields a function to call, as often as is handy, with the work done and the work in all."""
    started = time.monotonic()
    due = float("inf") if quiet else started + PATIENCE
    line: Line | None = None

    def report(done: float, total: float) -> None:
        nonlocal due, line
        now = time.monotonic()
        if now >= due:
            from tqdm import tqdm  # slow to import, and most calls never show a bar

            due = now + REFRESH
            line = line or Line()
            line.show(tqdm.format_meter(done, total, now - started, ncols=79, prefix=title))

    try:
        yield report
    finally:
        if line:
            line.show("")
