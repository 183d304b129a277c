"""The shape of the package, and how it copes with its surroundings."""

import ast
import graphlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rlkit

PACKAGE = Path(rlkit.__file__).parent
# A part may import from itself and from the levels below its own.
LEVELS = [
    ["_support"],
    ["algorithms", "envs", "schedules"],
    ["_model"],
    ["exact", "stats"],
    ["results"],
    ["_engine"],
    ["training"],
    ["plots"],
    ["exercises", "widgets"],
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text(encoding="utf-8"))
    )
    for path in PACKAGE.rglob("*.py")
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES or not name.startswith("rlkit") else node.module


def test_imports_run_one_way():
    graph = {name: set(imports(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    del graph["rlkit"]
    graphlib.TopologicalSorter(graph).prepare()  # raises if there is a cycle
    for name, imported in graph.items():
        part = name.split(".")[1]
        assert "rlkit" not in imported, name
        for other in {x.split(".")[1] for x in imported} - {part}:
            assert LEVEL[other] < LEVEL[part], f"{name} imports {other}"
        functions = (x for x in ast.walk(MODULES[name]) if isinstance(x, ast.FunctionDef))
        assert not {x for function in functions for x in imports(function)} & MODULES.keys(), name
        for library in imports(MODULES[name]):
            if library.startswith(("matplotlib", "IPython")):
                assert LEVEL[part] >= LEVEL["plots"], name
            if library.startswith(("numba.", "llvmlite")):
                assert name.startswith(("rlkit._engine.compiler", "rlkit._support.kernels")), name


TRAIN = """
import rlkit
runs = rlkit.train(rlkit.sarsa, "FrozenLake-v1", episodes=300, alpha=0.1, epsilon=0.1, gamma=0.9)
print(rlkit.__file__, runs.compiled, runs.Q.sum(), runs.greedy_returns.sum())
"""


def test_a_copy_that_is_not_installed_trains_and_heals_its_cache(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "rlkit")
    # Metadata is what an installation adds, so none may be asked for.
    prelude = (
        "import importlib.metadata as m; m.version = lambda name: 1 / (name != 'rlkit') and '1'"
    )
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}

    def train():
        command = [sys.executable, "-c", prelude + TRAIN]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    first = train()
    assert first.startswith(str(tmp_path))
    assert " True " in first
    for i, file in enumerate(sorted(tmp_path.rglob("*.nb[ci]"))):
        if i % 3 or ".play_" in file.name:  # some indexes, some code, and some of both
            file.write_bytes(file.read_bytes()[:40])
    assert train() == first
    healed = {x.suffix for x in tmp_path.rglob("*.play_*") if x.stat().st_size > 40}
    assert healed == {".nbi", ".nbc"}
