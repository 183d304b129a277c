"""Noticing what a run has changed in its own copy, for which the student would look in vain."""

import pickle
from contextlib import suppress
from types import ModuleType

from rlengine.interface.dependencies import as_helper, reads
from rlengine.interface.seeding import AnyGenerator
from rlengine.runs.python_runner import PythonRun


def notes_on_changes(before: PythonRun, after: PythonRun) -> set[str]:
    """A note on globals, closures and settings, if any differ between two runs."""
    old, new = _pickles(before), _pickles(after)
    changed = [name for name in sorted(old) if new.get(name, old[name]) != old[name]]
    note = (
        f"Each run changed its own copy of {' and '.join(changed)}, and yours is as it was. "
        "To keep results, use runs.returns, or an array from rlkit.memory."
    )
    return {note} if changed else set()


def _pickles(run: PythonRun) -> dict[str, bytes]:
    function = as_helper(run.algorithm)
    pickles = {}
    for name, value in [*(reads(function) if function else ()), *run.constants.items()]:
        if name.isidentifier() and not (
            callable(value) or isinstance(value, ModuleType | AnyGenerator)
        ):
            with suppress(Exception):  # an object of the student's own class is known by its state
                pickles[name] = pickle.dumps(getattr(value, "__dict__", None) or value)
    return pickles
