"""Carrying out jobs. This is the one place that tries the compiler, falls back, and says so."""

import importlib
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType

from rlengine.interface import seeding
from rlengine.runs import asking
from rlengine.runs.job import Job
from rlengine.runs.processes import run_in_python
from rlengine.runs.results import Results
from rlengine.support.kernels import installation_fault
from rlengine.support.waiting import undisturbed


def run(
    jobs: Sequence[Job],
    say: Callable[[str], None] = print,
    when_slow: Callable[[Job], Job] = lambda job: job,
    quiet: bool = False,
) -> list[Results]:
    """Run each job as machine code where that can be trusted, and otherwise in Python.

    `say` gets the notes for the student, and `when_slow` may cut down a job that falls back.
    With `quiet`, there is no progress bar.
    """
    with seeding.libraries_seeded(0):  # so that no audit moves the caller's generators on
        attempts = _attempts([job for job in jobs if job.may_compile], quiet)
        done = {job: x for job, x in attempts.items() if isinstance(x, Results)}
        reasons = [x for x in attempts.values() if isinstance(x, str)]

        def explain() -> None:
            if reasons:
                say(f"Running on the real environment, which is slower. {reasons[0]}")

        left = [job for job in jobs if job not in done]
        slow = [when_slow(job) if job.may_compile else job for job in left]
        done |= zip(left, run_in_python(slow, explain, quiet), strict=True)
        for results in done.values():
            results.unscored = asking.never_writes(results) or results.unscored
    for note in sorted({note for results in done.values() for note in results.notes}):
        say(note)
    return [done[job] for job in jobs]


def _attempts(jobs: list[Job], quiet: bool) -> dict[Job, Results | str]:
    """Each job's compiled results, or why there are none."""
    if not jobs:
        return {}
    compiler = _compiler()
    if isinstance(compiler, str):
        return dict.fromkeys(jobs, compiler)
    return dict(zip(jobs, compiler.attempt_all(jobs, quiet), strict=True))


@cache
def _compiler() -> ModuleType | str:
    """The way into the compiler, or why there is none."""
    try:
        return undisturbed(lambda: importlib.import_module("rlengine.compiler.trusted_runs"))
    except Exception as error:
        return installation_fault(error)
