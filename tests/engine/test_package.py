"""The shape of the three packages."""

import ast
import graphlib
from pathlib import Path

import rlengine

ROOT = Path(rlengine.__file__).parents[1]
# A module may import from its own part, and from the levels below that.
LEVELS = [
    ["rlengine.support"],
    ["rlengine.interface"],
    ["rlengine.explore"],
    ["rlengine.model"],
    ["rlengine.runs"],
    ["rlengine.compiler", "rlengine.execution"],
    ["rlengine"],
    ["rlkit"],
    ["rlchecks"],
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for package in ("rlchecks", "rlengine", "rlkit")
    for path in (ROOT / package).rglob("*.py")
}


def part_of(name):
    return max((part for part in LEVEL if f"{name}.".startswith(f"{part}.")), key=len)


def imports(tree):
    """Each import, as the module and the name that is taken from it, if any."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield (whole, None) if whole in MODULES else (node.module, alias.name)


def test_imports_run_one_way():
    graph = {name: {x for x, _ in imports(tree)} & MODULES.keys() for name, tree in MODULES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # raises if there is a cycle
    for name, imported in graph.items():
        for other in {part_of(x) for x in imported} - {part_of(name)}:
            assert LEVEL[other] < LEVEL[part_of(name)], f"{name} imports {other}"
            assert other != "rlengine.compiler", f"{name} could not do without the compiler"


def test_the_engine_is_used_through_the_names_that_it_lists():
    used = set()
    for name, tree in MODULES.items():
        for module, taken in imports(tree) if not name.startswith("rlengine") else ():
            if module.startswith("rlengine"):
                assert module == "rlengine", f"{name} imports {module}"
                used.add(taken or "run")
    assert used == set(rlengine.__all__)


def test_numba_and_the_screen_keep_to_their_places():
    for name, tree in MODULES.items():
        for library, _ in imports(tree):
            if library.startswith(("matplotlib", "IPython")):
                assert name.startswith(("rlkit.plots", "rlkit.widgets")), name
            if library.startswith(("numba", "llvmlite")):
                assert name.startswith(("rlengine.compiler", "rlengine.support.kernels")), name
