"""What a student waits for, on one core, against the released commit. It needs a git checkout.

Each figure comes from a new process with nothing compiled, and both run the released notebooks.
"""

import inspect
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

RELEASED = "c3a3cf4"
ROOT = Path(__file__).parents[1]
SETTINGS = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99}


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def on_taxi():
    import gymnasium as gym

    import rlkit

    taxi = gym.make("Taxi-v4")

    def train(algorithm, episodes=10_000, seeds=10):
        assert rlkit.train(algorithm, taxi, episodes=episodes, seeds=seeds, **SETTINGS).compiled

    def edited(old):
        cell = {"__name__": "__main__"}
        exec(inspect.getsource(rlkit.algorithms).replace(old, f"{old} + {time.time()}e-30"), cell)
        return timed(lambda: train(cell["sarsa"], 5_000))

    times = {"the first result after installing": timed(lambda: train(rlkit.sarsa))}
    for algorithm in rlkit.sarsa, rlkit.q_learning:
        repeats = [timed(lambda f=algorithm: train(f)) for _ in range(41)]
        times[f"{algorithm.__name__} on Taxi, 10 × 10,000 episodes"] = statistics.median(repeats)
    for label, old in ("sarsa", "next_action]"), ("its helper", "< epsilon"):
        times[f"from an edit of {label} to the result"] = statistics.mean(
            edited(old) for _ in range(6)
        )
    return times


def on_a_network():
    from network import JOB, dqn

    import rlkit

    def train():
        assert rlkit.train(dqn, "CartPole-v1", episodes=1, **JOB).compiled

    rlkit.train(rlkit.sarsa, "Taxi-v4", episodes=1, **SETTINGS)  # as every student has by then
    return {"compiling a network with replay and Adam": timed(train)}


def on_a_notebook(path):
    import nbformat
    from nbclient import execute

    return {f"notebook {Path(path).name[:2]}": timed(lambda: execute(nbformat.read(path, 4)))}


def measured(tree, *job):
    """Seconds by label, from this file run as a script on the packages in a tree."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": str(tree), "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, __file__, *map(str, job)]
        return json.loads(subprocess.check_output(command, env=environment, cwd=cache))


def main():
    from benchmarks.timing import cores, row

    row("", "released, s", "now, s", "ratio")
    archive = subprocess.check_output(["git", "archive", RELEASED], cwd=ROOT)
    with tempfile.TemporaryDirectory() as released, cores(1):
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(released, filter="data")
        notebooks = sorted(Path(released).glob("notebooks/1[678]*.ipynb"))
        for job in ["on_taxi"], ["on_a_network"], *(["on_a_notebook", x] for x in notebooks):
            before, now = measured(released, *job), measured(ROOT, *job)
            for label, seconds in now.items():
                row(
                    label,
                    f"{before[label]:.3g}",
                    f"{seconds:.3g}",
                    f"{seconds / before[label]:.2f}×",
                )


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
