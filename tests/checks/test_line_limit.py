"""The limit ends an endless loop wherever it happens to strike."""

import pytest

from rlengine.support.line_limit import TooManyLines, line_limit

FOR_EVER = range(2_000)


def abandons_generators():
    for _ in FOR_EVER:
        any(x > 0 for x in (1, 2))


def catches_everything():
    for i in FOR_EVER:
        try:
            i += 1
            i += 1
        except:  # noqa: E722
            i = 0


@pytest.mark.parametrize("loop", [abandons_generators, catches_everything])
def test_the_error_cannot_get_lost(loop):
    for most in range(50, 70):
        with pytest.raises(TooManyLines), line_limit(most):
            loop()
        loop()  # and the limit is gone


def test_a_loop_on_one_line_is_ended():
    cell = {"__name__": "__main__"}
    exec("def spins():\n    while True: pass", cell)
    with pytest.raises(TooManyLines), line_limit(100):
        cell["spins"]()
