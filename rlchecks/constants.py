"""Explaining a failure that comes of a change to the notebook's constants."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType

from rlengine import dependencies, own_code
from rlkit.exercises.checking import same
from rlkit.exercises.judging import LINES_FOR_A_CHECK, Answer, Wrong, trying
from rlkit.exercises.wording import short


@contextmanager
def expecting(answer: Answer, **originals: object) -> Iterator[None]:
    """If the answer fails here and reads a constant that was changed, say that instead."""
    try:
        with trying(lines=LINES_FOR_A_CHECK):
            yield
    except Wrong:
        changed = {
            name: f"{name} is now {short(value)} and was {short(originals[name])}"
            for function in _functions(answer)
            for name, value in dependencies.reads(function)
            if name in originals and not same(value, originals[name])
        }
        if not changed:
            raise
        raise Wrong(
            "This check expects the notebook's original constants, so it cannot judge your answer: "
            f"{'; '.join(changed.values())}. Restore the original, run the cells from there to "
            "here again, and check once more."
        ) from None


def _functions(answer: Answer) -> list[FunctionType]:
    """The answer itself, or the methods of its class that were written in the notebook."""
    if inspect.isfunction(answer):
        return [answer]
    kind = answer if inspect.isclass(answer) else type(getattr(answer, "unwrapped", answer))
    own = [each for each in kind.__mro__ if not own_code.is_ours_or_a_library(each.__module__)]
    return [x for each in own for x in vars(each).values() if inspect.isfunction(x)]
