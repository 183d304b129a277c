"""Sharing compiled runs among threads, and stopping them wherever they are."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np

from rlengine.compiler.interrupts import interrupting
from rlengine.support.waiting import MOMENT


class Brake:
    """Ends the work of some threads, and of no others. `flag` is for compiled scoring to watch."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)
        self.busy: dict[int, threading.Event] = {}  # by thread: set when it leaves
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Brake, ()  # in another process there is nothing of ours to stop

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        thread, left = threading.get_ident(), threading.Event()
        with self.lock:
            if self.flag[0]:
                raise InterruptedError
            self.busy[thread] = left
        try:
            yield
        finally:
            with self.lock:
                del self.busy[thread]
            left.set()

    def pull(self) -> None:
        with self.lock:
            self.flag[0] = 1
            busy = list(self.busy.items())
        for thread, left in busy:
            while not left.is_set():
                with interrupting(thread):
                    left.wait(0.01)


def in_threads(
    work: Callable[[int], None], count: int, threads: int, brake: Brake, watch: Callable[[], None]
) -> None:
    """Do the work for each number below `count`, and call `watch` now and then.

    An interrupt or an error stops the rest, and is raised.
    """
    waiting = iter(range(count))

    def worker() -> None:
        with brake.stoppable():
            for item in waiting:
                if brake.flag[0]:
                    raise InterruptedError
                work(item)

    # The calling thread only waits, so that it can hear Ctrl-C.
    with ThreadPoolExecutor(threads, "rlengine") as pool:
        try:
            tasks = [pool.submit(worker) for _ in range(min(threads, count))]
            while True:
                done, going = wait(tasks, MOMENT, FIRST_EXCEPTION)
                for task in done:
                    task.result()
                if not going:
                    return
                watch()
        except BaseException:
            brake.pull()
            raise
