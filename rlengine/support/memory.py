"""Refusing a job that would not fit, and stopping one that turns out not to."""

import os
from collections.abc import Callable

import psutil


def capacity() -> int:
    """The machine's memory in bytes, or on Binder and JupyterHub the quota."""
    return int(os.environ.get("MEM_LIMIT") or psutil.virtual_memory().total)


def must_fit(n_bytes: float, cure: str) -> None:
    """Refuse a result larger than half of the memory."""
    limit = capacity() / 2
    if n_bytes > limit:
        raise ValueError(
            f"The result would need {n_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{limit / 1e9:.1f} GB, half of what there is. {cure}"
        )


def watch(expected: int) -> Callable[[], None]:
    """A function that raises once this process has grown far beyond so many bytes more than now.

    An endless loop in machine code can fill the memory before anyone could press Ctrl-C.
    """
    process = psutil.Process()
    before = process.memory_info().rss

    def look() -> None:
        if process.memory_info().rss - before > 2 * expected + capacity() / 4:
            raise MemoryError(
                "The algorithm has taken a quarter of the memory, and was stopped. Does a loop "
                "add to a list for ever? If it needs that much, pass compiled=False."
            )

    return look
