import _thread
import signal
import threading

import pytest


@pytest.fixture
def interrupt_soon():
    """Arranges a Ctrl-C. A shell starts background jobs deaf to it, so listen for it first."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(1, _thread.interrupt_main)
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, before)


def pytest_collectstart(collector):
    """nbval compares text. All that an HTML output says is also in some output's plain text."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
