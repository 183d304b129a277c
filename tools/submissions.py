"""Read an assignment's source, and whatever a student handed in for it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

LARGEST_FILE = 100 * 1024**2
HIDDEN_TESTS = re.compile(r"^[^\n]*BEGIN HIDDEN TESTS.*?END HIDDEN TESTS[^\n]*", re.S | re.M)
LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", ".DS_Store", ".ipynb_checkpoints"}


class Unreadable(Exception):
    """There is nothing to mark. The argument says why."""


@dataclass(frozen=True)
class Cell:
    name: str  # nbgrader's grade_id, or Jupyter's id where that is lost
    source: str
    is_code: bool


@dataclass(frozen=True)
class Assignment:
    name: str
    given: list[Cell]  # the constants, the world and the tests' helpers
    answers: list[Cell]
    tests: list[Cell]
    written: list[Cell]
    figures: list[Cell]  # for the student to look at, and not run in marking
    prose: set[str]  # the names of all Markdown cells
    points: dict[str, float]
    ready_made: list[str]  # names whose use would do a question's work for the student

    @property
    def locked(self) -> dict[str, Cell]:
        return {cell.name: cell for cell in self.given + self.tests + self.figures}

    @property
    def names(self) -> set[str]:
        return {cell.name for cell in self.answers + self.written} | self.locked.keys()


def as_cell(raw: dict) -> Cell:
    name = (raw.get("metadata") or {}).get("nbgrader", {}).get("grade_id") or raw.get("id", "")
    return Cell(str(name), "".join(raw.get("source") or ""), raw["cell_type"] == "code")


def read_assignment(path: Path) -> Assignment:
    notebook = json.loads(path.read_bytes())
    assignment = Assignment(
        name=path.stem,
        given=[],
        answers=[],
        tests=[],
        written=[],
        figures=[],
        prose=set(),
        points={},
        ready_made=notebook["metadata"].get("ready_made", []),
    )
    for raw in notebook["cells"]:
        cell, flags = as_cell(raw), raw["metadata"].get("nbgrader", {})
        if not cell.is_code:
            assignment.prose.add(cell.name)
        if flags.get("grade"):
            assignment.points[cell.name] = flags["points"]
            (assignment.written if flags["solution"] else assignment.tests).append(cell)
        elif flags.get("solution"):
            assignment.answers.append(cell)
        elif "figure" in raw["metadata"].get("tags", []):
            assignment.figures.append(cell)
        elif cell.is_code:
            assignment.given.append(cell)
    return assignment


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells, whatever the file is called, and even if it breaks the schema."""
    try:
        if not path.is_file():
            raise Unreadable("not an ordinary file")
        if path.stat().st_size > LARGEST_FILE:
            raise Unreadable(f"larger than {LARGEST_FILE // 1024**2} MB")
        return [as_cell(raw) for raw in json.loads(path.read_bytes())["cells"]]
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        advice = ": unpack it, and mark again" if path.suffix == ".zip" else ", or a damaged one"
        raise Unreadable(f"not a notebook{advice}") from error


def find_notebook(entry: Path, assignment: Assignment) -> tuple[Path, list[Cell], list[str]]:
    """The file to mark, its cells, and remarks on the choice. A folder is one student's."""
    if not entry.is_dir():
        return entry, read_cells(entry), []
    found: dict[Path, list[Cell]] = {}
    remarks = []
    for path in sorted(entry.rglob("*")):
        if path.is_file() and LITTER.isdisjoint(path.relative_to(entry).parts):
            try:
                found[path] = read_cells(path)
            except Unreadable as reason:
                remarks.append(f"{path.name}: {reason}")
    if not found:
        raise Unreadable("; ".join(["no notebook in the folder", *remarks[:5]]))

    def promise(path: Path) -> tuple[bool, int, bool]:
        # An untouched copy often lies beside the renamed one that holds the work.
        ours = [cell for cell in found[path] if cell.name in assignment.names]
        blanks = sum("NotImplementedError" in cell.source for cell in ours)
        return bool(ours), -blanks, path.stem == assignment.name

    best = max(found, key=promise)
    remarks = [f"marked {best.name}, one of {len(found)} notebooks"] if len(found) > 1 else []
    if len(found) == 1 and best.name != f"{assignment.name}.ipynb":
        remarks.append(f"renamed to {best.name}")
    return best, found[best], remarks


def own_code(cells: list[Cell], assignment: Assignment) -> list[Cell]:
    """The code cells that the student wrote or added, in the student's order."""
    locked = assignment.locked
    return [cell for cell in cells if cell.is_code and cell.name not in locked and cell.source]


def irregularities(cells: list[Cell], assignment: Assignment) -> list[str]:
    """What a person should know about the state of the notebook."""
    present = {cell.name for cell in cells}
    if present.isdisjoint(assignment.names):
        return [f"has none of the cells of {assignment.name}" if cells else "an empty notebook"]
    locked = assignment.locked
    edited = {
        cell.name
        for cell in cells
        if cell.name in locked and visible(cell) != visible(locked[cell.name])
    }
    code = re.sub("#.*", "", "\n".join(cell.source for cell in own_code(cells, assignment)))
    borrowed = {
        name for name in assignment.ready_made if re.search(rf"\b{re.escape(name)}\b", code)
    }
    findings = {
        "deleted cells": assignment.names - present,
        "edited cells, replaced by the originals": edited,
        "read the code, which mentions": borrowed,
    }
    return [f"{what}: {', '.join(sorted(names))}" for what, names in findings.items() if names]


def visible(cell: Cell) -> list[str]:
    return HIDDEN_TESTS.sub("", cell.source).split()
