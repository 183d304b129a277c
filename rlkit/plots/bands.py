"""The bands that can be drawn round a learning curve. A new one is an entry in `BANDS`.

Throughout, `returns` has the shape (runs, points): a row for each run.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from rlkit import stats

Edges = tuple[np.ndarray, np.ndarray]  # the lower and the upper, each of shape (points,)


def _mean(returns: np.ndarray) -> np.ndarray:
    return returns.mean(axis=0)


@dataclass(frozen=True)
class Band:
    """What a band is called in a caption, where it lies, and which curve runs through it."""

    description: str
    edges: Callable[[np.ndarray], Edges]
    centre_name: str = "Mean"
    centre: Callable[[np.ndarray], np.ndarray] = _mean


def _confidence_interval(returns: np.ndarray, statistic: str = "mean") -> Edges:
    low, high = stats.interval(returns, statistic, axis=0)
    tied = np.isnan(low)  # there is no interval, so the band closes in on the curve
    return np.where(tied, returns[0], low), np.where(tied, returns[0], high)


def _standard_deviation(returns: np.ndarray, divided_by: float = 1) -> Edges:
    mean = returns.mean(axis=0)
    reach = returns.std(axis=0, ddof=1) / divided_by
    return mean - reach, mean + reach


def _standard_error(returns: np.ndarray) -> Edges:
    return _standard_deviation(returns, divided_by=np.sqrt(len(returns)))


def _range(returns: np.ndarray) -> Edges:
    return returns.min(axis=0), returns.max(axis=0)


def _quartiles(returns: np.ndarray) -> Edges:
    low, high = np.percentile(returns, [25, 75], axis=0)
    return low, high


def _iqm(returns: np.ndarray) -> np.ndarray:
    return np.asarray(stats.iqm(returns, axis=0))


BANDS = {
    "ci": Band("95% confidence interval", _confidence_interval),
    "iqm": Band(
        "95% confidence interval",
        partial(_confidence_interval, statistic="iqm"),
        centre_name="IQM",
        centre=_iqm,
    ),
    "sd": Band("± 1 standard deviation", _standard_deviation),
    "half sd": Band("± ½ standard deviation", partial(_standard_deviation, divided_by=2)),
    "se": Band("± 1 standard error", _standard_error),
    "range": Band("worst to best run", _range),
    "quartiles": Band("middle half of the runs", _quartiles),
}


def caption(run_counts: Iterable[int], band: str | None) -> str:
    """What some curves and their bands show, given the number of runs behind each curve.

    >>> caption([10, 30], "se")
    'Mean of 10 or 30 runs; band: ± 1 standard error'
    """
    counts = sorted(set(run_counts))
    if counts == [1]:
        return "One run"
    runs = " or ".join(f"{count:,}" for count in counts)
    if not band:
        return f"Mean of {runs} runs"
    return f"{BANDS[band].centre_name} of {runs} runs; band: {BANDS[band].description}"


def draw_in_band(
    ax: Axes,
    x: np.ndarray,
    returns: np.ndarray,
    colour: str,
    *,
    band: str | None,
    label: str = "",
    singles: bool = False,
) -> None:
    """Draw one curve for all the runs, in the named band. `singles` adds each run's own."""
    if singles:
        opacity = np.clip(5 / len(returns), 0.1, 0.5)
        ax.plot(x, returns.T, color=colour, linewidth=0.7, alpha=opacity)
    if band and len(returns) > 1:
        low, high = BANDS[band].edges(returns)
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        centre = BANDS[band].centre(returns)
    else:
        centre = returns.mean(axis=0)
    marker = "o" if len(x) == 1 else ""  # a line through one point would not show
    ax.plot(x, centre, color=colour, label=label, marker=marker)
