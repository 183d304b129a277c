"""Run a student's cells one at a time, and carry on after one that hangs or crashes."""

import contextlib
import queue
import subprocess
import time
from pathlib import Path

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

MEMORY_LIMIT = 2 * 1024**3
SECONDS_TO_START = 120
SECONDS_TO_STOP = 3


class KernelLost(Exception):
    """The kernel is dead or beyond use. The argument says why."""


class Kernel:
    """A Jupyter kernel of this Python, working in `folder`. What the cells print is dropped."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder = folder
        self.seconds = seconds
        self.history: list[str] = []
        self.running = False

    def run(self, code: str, *, keep: bool = False, trusted: bool = False) -> str | None:
        """What went wrong, or None.

        Code that is kept is run again if the kernel has to be replaced. Trusted code is the
        instructor's, whose imports may take longer than a student's cell is allowed.
        """
        seconds = max(self.seconds, SECONDS_TO_START) if trusted else self.seconds
        try:
            if not self.running:
                self.start()
            problem = self.execute(code, seconds)
        except KernelLost as lost:
            self.close()
            return str(lost)
        if keep:  # even after an error, since it may have defined something first
            self.history.append(code)
        return problem

    def start(self) -> None:
        # With no folders to search, "python3" is this interpreter and not one that a user set up.
        self.manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.manager.start_kernel(
            cwd=str(self.folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.client = self.manager.blocking_client()
        self.client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        self.running = True
        self.process = psutil.Process(getattr(self.manager.provisioner, "pid", None))
        self.execute("pass", SECONDS_TO_START)
        for position, code in enumerate(self.history):
            self.execute(code, self.seconds if position else SECONDS_TO_START)

    def execute(self, code: str, seconds: float) -> str | None:
        self.client.execute(code, allow_stdin=False, stop_on_error=False)
        reply = self.wait(seconds)
        if reply is None:
            problem = f"did not finish in {seconds:g} seconds"
            self.manager.interrupt_kernel()
            if self.wait(SECONDS_TO_STOP) is None:
                raise KernelLost(problem)
            return problem
        if any(each.get("source") == "ask_exit" for each in reply.get("payload", [])):
            raise KernelLost("ended Python")
        if reply["status"] == "ok":
            return None
        if reply.get("ename") == "NotImplementedError":
            return "not attempted"
        message = " ".join(str(reply.get("evalue", "")).split())[:160]
        return f"{reply.get('ename', 'Error')}: {message}".removeprefix("AssertionError: ")

    def wait(self, seconds: float) -> dict | None:
        """The content of the kernel's next reply, or None if it does not come in time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self.client.get_shell_msg(timeout=0.1)["content"]
            if not self.manager.is_alive():
                raise KernelLost("ended Python")
            with contextlib.suppress(psutil.Error):
                if self.process.memory_info().rss > MEMORY_LIMIT:
                    raise KernelLost(f"used over {MEMORY_LIMIT / 1024**3:g} GB of memory")
        return None

    def close(self) -> None:
        if self.running:
            self.running = False
            self.client.shell_channel.stop()
            self.manager.shutdown_kernel(now=True)
            self.client.context.destroy(linger=0)
