"""Fill Numba's cache and matplotlib's font list with what the first notebook needs.

The notebook itself is not run, since it holds whatever its reader has typed.
"""

import sys

import psutil


def give_way() -> None:
    """Leave the processor to JupyterLab and the browser whenever they want it."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), 10))


def warm() -> None:
    import rlkit  # slow, so only after giving way

    runs = rlkit.train(rlkit.sarsa, "Taxi-v4", episodes=10_000, alpha=0.1, epsilon=0.05, gamma=0.99)
    rlkit.plots.animate("Taxi-v4", rlkit.greedy(runs.Q[0]))
    rlkit.widgets.retrain(rlkit.sarsa, "Taxi-v4", gamma=0.99)


if __name__ == "__main__":
    give_way()
    warm()
