"""The bootstrap: drawing runs with replacement, and summarising each such resample.

A resample is stored as the number of times that it draws each run. Drawing runs 0, 0 and 2 out of
three is the column (2, 0, 1).
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlengine import kernel, must_fit
from rlkit._support.arguments import whole
from rlkit.stats.estimates import runs_cut
from rlkit.stats.inputs import Floats

Counts: TypeAlias = NDArray[np.int32]

MOST_RESAMPLES = 100_000
# What one draw may cost in memory, with the arrays that are computed from the counts.
BYTES_PER_DRAW = 40


def draw_counts(sizes: Sequence[int], resamples: int, rng: np.random.Generator) -> Counts:
    """How often each resample draws each run, as a (runs, resamples) array.

    The runs come in groups of these `sizes`. Each group draws as many as it has, from its own.
    """
    resamples = whole("resamples", resamples)
    if not 100 <= resamples <= MOST_RESAMPLES:
        raise ValueError(f"resamples must be from 100 to {MOST_RESAMPLES:,}, got {resamples}.")
    runs = sum(sizes)
    must_fit(BYTES_PER_DRAW * runs * resamples, "Ask for fewer resamples, or use the t interval.")
    counts = np.zeros((runs, resamples), np.int32)
    start = 0
    for size in sizes:
        drawn = rng.integers(size, size=(size, resamples))
        _tally(drawn, counts[start : start + size])
        start += size
    return counts


@kernel
def _tally(drawn: NDArray[np.int64], counts: Counts) -> None:
    """Add 1 to `counts[run, resample]` for every run in that resample's column of `drawn`."""
    for row in drawn:
        for resample in range(len(row)):
            counts[row[resample], resample] += 1


def trimmed_means(scores: Floats, counts: Counts, trim: float) -> Floats:
    """The trimmed mean of each column of scores in each resample: (columns, resamples)."""
    runs = len(scores)
    cut = runs_cut(runs, trim)
    columns = np.ascontiguousarray(scores.T)
    order = np.argsort(columns, axis=1)
    totals = np.zeros((len(columns), counts.shape[1]))
    _add_kept_scores(columns, order, counts, np.int32(cut), totals)
    totals /= runs - 2 * cut
    return totals


@kernel
def _add_kept_scores(
    columns: Floats, order: NDArray[np.intp], counts: Counts, cut: np.int32, totals: Floats
) -> None:
    """Add to `totals[column, resample]` the scores that are left after trimming the resample.

    No resample needs sorting. We visit a column's runs from the worst to the best, and count the
    draws that each resample has made so far. If it has made 3, and draws the next run twice, the
    copies take ranks 3 and 4. Those with ranks from `cut` up to, but not including, `top` are kept.
    """
    # The casts to 32 bits let the processor work on twice as many resamples at a time.
    top = np.int32(len(counts) - cut)
    drawn_so_far = np.empty(counts.shape[1], np.int32)
    for column in range(len(columns)):
        drawn_so_far[:] = 0
        total = totals[column]
        for run in order[column]:
            score = columns[column, run]
            copies = counts[run]
            for resample in range(len(copies)):
                start = drawn_so_far[resample]
                stop = np.int32(start + copies[resample])
                kept_start = min(max(start, cut), top)
                kept_stop = min(max(stop, cut), top)
                total[resample] += score * np.int32(kept_stop - kept_start)
                drawn_so_far[resample] = stop


def percentiles(estimates: Floats, tail: float) -> tuple[Floats, Floats]:
    """The values that leave the share `tail` of the resamples below them, and above them.

    The resamples are on the last axis, which is sorted in place.
    """
    estimates.sort(axis=-1)
    place = int(tail * (estimates.shape[-1] - 1))
    return estimates[..., place], estimates[..., -1 - place]
