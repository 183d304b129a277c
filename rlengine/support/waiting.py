"""Waiting for work in other threads, while this one listens for Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")
MOMENT = 0.05  # seconds. On Windows, a long wait is deaf to Ctrl-C.


def undisturbed(work: Callable[[], Result], meanwhile: Callable[[], None] = lambda: None) -> Result:
    """Do the work in a thread of its own. Ctrl-C ends the wait at once, and the work goes on.

    Numba sets itself up as it compiles, and stays broken if it is interrupted half way.
    """
    pool = ThreadPoolExecutor(1, "rlengine")
    task = pool.submit(work)
    pool.shutdown(wait=False)
    while not wait([task], MOMENT).done:
        meanwhile()
    return task.result()
