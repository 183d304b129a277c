"""The vertical axis of a learning curve: the line of the optimum, the scale and the limits."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, SymmetricalLogLocator

from rlengine import MDP, solving
from rlkit import exact
from rlkit._support.number_format import brief
from rlkit.plots.style import INK, literal


def mark_optimum(ax: Axes, mdp: MDP | None, gamma: object = None, fixed: bool = False) -> None:
    """Draw the optimum, and pick a scale on which the approach to it can be seen.

    `gamma` is the runs' setting. If it is one number, and the policy that is best for it earns
    clearly less than the optimum, that gets a line too. With `fixed`, the limits leave room for
    other curves than those on the axes so far.
    """
    low, high = _range_of_data(ax)
    best = _best_return(mdp)
    if mdp is None or best is None:
        if fixed:
            margin = 0.3 * (high - low) or 0.1 * abs(low) or 1
            ax.set_ylim(low - margin, high + margin)
        return
    if fixed:
        all_tied = np.zeros((mdp.n_states, mdp.n_actions))
        at_random = solving.return_of(mdp, exact.greedy(all_tied, mdp.allowed))
        if np.isfinite(at_random):  # room for worse curves, but not so much that these look flat
            low = min(low, max(at_random, best - 4 * (best - low)))
        low = min(low, best - 1e-3)

    draw_best(ax, "best possible", best)
    if isinstance(gamma, float) and gamma < 1:
        learnable = exact.expected_return(mdp, exact.solve(mdp, gamma).policy)
        if best - learnable > 0.02 * abs(best) and np.isfinite(learnable):
            label = f"best at γ = {gamma:g}, {brief(learnable)}"
            ax.axhline(learnable, color=INK, linestyle=":", linewidth=1.5, label=label)

    scale = 10.0 ** round(np.log10(max(abs(best), 1)))
    if low < -15 * scale:
        # Taxi starts near −800 and is decided between 0 and 8: squeeze what is far from zero.
        ax.set_yscale("symlog", linthresh=scale, linscale=0.9)
        label_briefly(ax.yaxis)
        ax.set_ylim(1.5 * low, max(best + 0.5 * scale, high))
        if best < -scale and low > -50 * scale:  # too few powers of ten to read the curve by
            ax.yaxis.set_major_locator(SymmetricalLogLocator(ax.yaxis.get_transform(), [1, 2, 5]))
    elif fixed:
        margin = 0.15 * (best - low)
        ax.set_ylim(low - margin, max(best + margin, high))


def draw_best(ax: Axes, name: object, level: float) -> None:
    label = f"{literal(name)}, {brief(level)}"
    ax.axhline(level, color=INK, linestyle="--", linewidth=1.2, label=label)


def _best_return(mdp: MDP | None) -> float | None:
    try:
        return exact.best_return(mdp) if mdp else None
    except ValueError:  # unbounded: there is no optimum to draw
        return None


def label_briefly(axis: Axis) -> None:
    """Write the ticks as plain numbers, such as −1,000."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: brief(value)))


def _range_of_data(ax: Axes) -> tuple[float, float]:
    """The lowest and the highest value on these axes, and on any that share their scale."""
    boxes = [other.dataLim for other in ax.get_shared_y_axes().get_siblings(ax)]
    low = min(float(box.y0) for box in boxes)
    high = max(float(box.y1) for box in boxes)
    return low, high
