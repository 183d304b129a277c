"""With a broken installation, a full disk, Ctrl-C or a student's worst code, the course goes on.

Each case has a process of its own, and most a cache of their own.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from course import cells

import rlkit

ROOT = Path(rlkit.__file__).parents[1]
TRAIN = """
import numpy as np, rlkit
runs = rlkit.train(rlkit.sarsa, "FrozenLake-v1", episodes=300, checkpoints=2, alpha=0.1, epsilon=0.1, gamma=0.9)
print("RESULT", runs.Q.sum(), runs.greedy_returns.round(12), "compiled:", runs.compiled)
"""  # noqa: E501
EXACT = """
assert round(rlkit.solve("FrozenLake-v1", 0.99).V[0], 6) == 0.542026
assert round(rlkit.best_return("FrozenLake-v1"), 6) == 0.744190
assert rlkit.expected_return("CliffWalking-v1", [2] * 48) == -np.inf
low, high = rlkit.stats.interval(np.arange(9.0), "iqm", method="bootstrap")
assert 0 < low < 4 < high < 8
"""
BLAMES_THE_INSTALLATION = "The compiler does not work in this installation"


def python(code, folder=ROOT, cache=None):
    """All that the code prints. It must end well."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    options = {"cwd": folder, "env": environment, "encoding": "utf-8", "capture_output": True}
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", code], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def result():
    """What `TRAIN` gives on a sound installation."""
    printed = python(TRAIN)
    assert printed.startswith("RESULT")
    assert printed.endswith("compiled: True\n")
    return printed.partition("compiled")[0]


def assert_in_python(printed, result):
    assert f"{result}compiled: False" in printed
    assert BLAMES_THE_INSTALLATION in printed
    assert "sarsa is not compiled" not in printed


def copy_of_the_packages(folder, *left_out):
    for package in "rlchecks", "rlengine", "rlkit":
        ignore = shutil.ignore_patterns("__pycache__", *left_out)
        shutil.copytree(ROOT / package, folder / package, ignore=ignore)
    return f"import rlengine; assert rlengine.__file__.startswith({str(folder)!r})\n"


def test_the_first_notebook_runs_with_the_compilers_folder_removed(tmp_path, result):
    prelude = copy_of_the_packages(tmp_path, "compiler")
    notebook = "\n".join(cell.source for cell in cells("00") if cell.cell_type == "code")
    more = """
panel = rlkit.widgets.retrain(rlkit.sarsa, "FrozenLake-v1", gamma=0.99)
assert not panel.error and "installation" in panel.status.value
assert rlkit.check("three_updates", 17.5)
rlkit.sweep(rlkit.sarsa, "Blackjack-v1", {"alpha": [0.1, 1]}, episodes=9, epsilon=0.1, gamma=1).best
"""
    assert_in_python(python(prelude + TRAIN + EXACT + notebook + more, tmp_path), result)


BREAKAGES = {
    "no Numba": "import sys; sys.modules['numba'] = None",
    "a private name is gone": "import numba.core.lowering as x; del x.Lower",
    "no loop compiles": "import numba.cpython.unsafe.numbers as x; x.trailing_zeros = print",
    "nothing compiles": "import numba.core.compiler as x; del x.compile_extra",
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_with_a_broken_numba_everything_works(breakage, tmp_path, result):
    assert_in_python(python(BREAKAGES[breakage] + TRAIN + EXACT, cache=tmp_path), result)


@pytest.mark.parametrize(
    "hook",
    [
        "checked_arithmetic.CheckedLower.lower_binop",
        "checked_arithmetic.CheckedLower.lower_call",
        "checked_arithmetic.CheckedLower.lower_inst",
        "pipeline.CheckTypes.run_pass",
        "pipeline.Rewrite.run_pass",
    ],
)
def test_the_self_test_notices_a_check_that_is_no_longer_called(hook, tmp_path):
    skip = f"x.{hook} = lambda *_: False" if "run_pass" in hook else f"del x.{hook}"
    code = f"import rlengine.compiler.self_test, rlengine.compiler as x; {skip}\n"
    printed = python(code + "print(x.self_test.fault(x.self_test.checks))", cache=tmp_path)
    assert f"{BLAMES_THE_INSTALLATION} (its self-test says" in printed


def test_a_copy_that_is_not_installed_tests_itself_once_and_heals_its_cache(tmp_path, result):
    prelude = copy_of_the_packages(tmp_path)
    # Metadata is what an installation adds, so none may be asked for.
    prelude = (
        "import importlib.metadata as m; m.version = lambda x: 1 / (x != 'rlkit') and '1'\n"
        + prelude
    )
    cache = tmp_path / "cache"

    def train():
        assert python(prelude + TRAIN, tmp_path, cache) == f"{result}compiled: True\n"
        return {file.name: file.stat().st_size for file in cache.rglob("*.nb[ci]")}

    assert train() == train()  # each self-test would add a file
    for i, file in enumerate(sorted(cache.rglob("*.nb[ci]"))):
        if i % 3 or ".play_" in file.name:  # some indexes, some code, and some of both
            file.write_bytes(file.read_bytes()[:40])
    train()
    healed = {
        Path(name).suffix for name, size in train().items() if ".play_" in name and size > 999
    }
    assert ".nbc" in healed


FULL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # every write to a file now fails
"""


def test_a_full_disk_only_means_that_nothing_is_cached(tmp_path, result):
    pytest.importorskip("resource")
    printed = python(
        FULL_DISK + TRAIN.replace("gamma", "compiled=False, gamma") + TRAIN + EXACT, cache=tmp_path
    )
    assert f"{result}compiled: False\n{result}compiled: True" in printed
    assert "slower" not in printed
    assert not any(tmp_path.rglob("*.nbc"))


INTERRUPTS = """
import signal, time, rlkit
signal.signal(signal.SIGALRM, signal.default_int_handler)
stopped = 0
for k in range(25):  # through importing, the self-test, the loop and the scoring
    signal.setitimer(signal.ITIMER_REAL, 0.05 + 0.01 * k)
    try:
        rlkit.train(rlkit.sarsa, "FrozenLake-v1", episodes=1, alpha=0.1, epsilon=0.1, gamma=0.9)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        stopped += 1
assert stopped > 10
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no timer that sends a signal.")
def test_an_interrupted_compile_leaves_the_next_call_working(tmp_path, result):
    assert python(INTERRUPTS + TRAIN, cache=tmp_path) == f"{result}compiled: True\n"


CRASHES = {
    "assert abs(p.sum() - 1) < 1e-6, p": "AssertionError",
    "raise ValueError('no probabilities', p, Q[0], env, rng)": "ValueError",
    "Q[0, 0] = endless(1)": "RecursionError",
    "Q.flat[10**12] = 1": "IndexError",
    "Q[0, 0] = Q.take(10**12) + Q.ravel()[10**12]": "IndexError",
    "Q[np.array([10**12]), 0] += 1": "IndexError",
    "Q[0, 0] = Q[np.array([-(10**12)])].sum()": "IndexError",
    "Q[0, 0] = np.bincount(np.array([-5])).sum()": "ValueError",
    "Q[0, 0] = np.delete(p, np.array([10**12])).sum()": "IndexError",
    "Q[0, 0] = np.ones(10**6) @ p": "ValueError",
    "Q[0, 0] = np.clip(np.ones(10**6), p, 1).sum()": "ValueError",
    "while True: log.append(Q[0, 0])": "MemoryError",
    "Q[0, 0] = np.zeros(10**15).sum()": "MemoryError",
}
LATE = """
import numpy as np, os, rlkit
os.environ["MEM_LIMIT"] = "1000000000"
def endless(n):
    return 0 if n < 0 else endless(n + 1) + endless(n + 2)
for line in {lines!r}:
    exec(f'''
def late(env, Q, rng):
    env.reset()
    env.step(0)
    Q[1, 1] += 1
    p, log = Q[1] / 2, [0.0]
    if Q[1, 1] == 2_000:
        {{line}}
''')
    try:
        rlkit.train(late, "FrozenLake-v1", episodes=4_000)
    except Exception as error:
        print("RAISED", line, type(error).__name__.replace("_Array", ""), flush=True)
"""


def test_a_students_error_is_never_a_crash():
    printed = python(LATE.format(lines=list(CRASHES)))
    raised = [line for line in printed.splitlines() if line.startswith("RAISED")]
    assert raised == [f"RAISED {line} {error}" for line, error in CRASHES.items()]
