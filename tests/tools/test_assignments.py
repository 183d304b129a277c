"""The assignments' tests, the students' copies, and marking. All submissions are model-written."""

import csv
import json
import shutil

import pytest
from model_submissions import EDITS, NEXT_YEAR

from tools import assignments, mark, submissions

SOURCES = assignments.source_notebooks(assignments.SOURCES)


def failures(name, edit=None, constants=""):
    """The tests that the edited solutions fail, run in this process for speed."""
    assignment = submissions.read_assignment(SOURCES[name])
    answers = {cell.name: cell.source for cell in assignment.answers}
    if edit:
        cell, old, new, _ = edit
        assert old in answers[cell]
        answers[cell] = answers[cell].replace(old, new) if old else new
    names = {"__name__": "__main__"}
    exec("\n".join([*(cell.source for cell in assignment.given), constants]), names)
    exec("\n".join(answers.values()), names)
    failed = []
    for test in assignment.tests:
        if test.name == "settings-learn" and edit and edit[0] != "settings":
            continue  # it trains 40 runs, and uses no other answer
        try:
            exec(test.source, dict(names))
        except AssertionError:
            failed.append(test.name)
    return " ".join(failed)


@pytest.mark.parametrize(("name", "edit"), [(name, x) for name in EDITS for x in EDITS[name]])
def test_a_mistake_loses_only_its_own_marks(name, edit):
    assert failures(name, edit) == edit[-1]


@pytest.mark.parametrize("name", SOURCES)
def test_the_tests_follow_the_constants(name):
    constants, stale = NEXT_YEAR[name]
    assert failures(name, constants=constants) == ""
    assert failures(name, stale, constants) == stale[-1]


@pytest.mark.parametrize("name", SOURCES)
def test_the_marks_add_up(name):
    assert sum(submissions.read_assignment(SOURCES[name]).points.values()) == 100


def test_the_copies_keep_the_secrets(tmp_path):
    pytest.importorskip("nbgrader")
    assignments.write_copies(tmp_path)
    for name, source in SOURCES.items():
        assignment = submissions.read_assignment(source)
        cells = submissions.read_cells(tmp_path / f"{name}.ipynb")
        copy = {cell.name: cell.source for cell in cells}
        assert submissions.irregularities(cells, assignment) == []
        assert {copy[cell.name] for cell in assignment.written} == {"YOUR ANSWER HERE"}
        for cell in assignment.answers:
            *header, comment, stub = (line.strip() for line in copy[cell.name].splitlines())
            assert len(header) <= 1
            assert (comment, stub) == ("# YOUR CODE HERE", "raise NotImplementedError()")
        hidden = [cell for cell in assignment.tests if "HIDDEN" in cell.source]
        assert {len(copy[cell.name].strip().splitlines()) for cell in hidden} == {1}
    with pytest.raises(SystemExit, match="--replace"):
        assignments.write_copies(tmp_path)
    with pytest.raises(SystemExit, match="holds the sources"):
        assignments.write_copies(tmp_path / "planning", replace=True, sources=tmp_path)


def test_a_mistyped_marker_stops_the_release(tmp_path):
    pytest.importorskip("nbgrader")
    source = tmp_path / "planning.ipynb"
    text = SOURCES["planning"].read_text(encoding="utf-8")
    source.write_text(text.replace("HIDDEN TESTS", "Hidden tests"), encoding="utf-8")
    with pytest.raises(SystemExit, match="would still contain"):
        assignments.students_copy(source)


def hand_in(path, changes, added=(), name="planning"):
    """The solutions, with some cells replaced, or deleted by None, and some added."""
    notebook = json.loads(SOURCES[name].read_bytes())
    assert changes.keys() <= {cell["id"] for cell in notebook["cells"]}
    cells = [{**x, "source": changes.get(x["id"], x["source"])} for x in notebook["cells"]]
    notebook["cells"] = [cell for cell in cells if cell["source"] is not None]
    notebook["cells"] += [{"cell_type": "code", "source": source} for source in added]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_submission_gets_a_row(tmp_path):
    folder, output = tmp_path / "handed in", tmp_path / "marks.csv"
    own_names = [
        "CAPACITY = 5; open('planning.ipynb', 'w').close()",
        "rows, lake_table = lake_table, lambda: rows()",  # hidden tests have a `rows` too
    ]
    hand_in(folder / "Núñez, Zoë" / "final (2).ipynb", {}, own_names)
    hand_in(folder / "=1+1.ipynb", {"break-even": "def (", "written-bound": "YOUR ANSWER HERE"})
    hand_in(folder / "007.txt", {"backward-induction": None, "lease-one-state": "pass"})
    stubborn = "while True:\n try:\n  while True: pass\n except BaseException: pass"
    hand_in(
        folder / "loops.ipynb",
        {"always-fish": "while True: print(1)", "coin-toss": stubborn},
        ["exit()", "input()", "rlkit.solve"],
    )
    (folder / "blank.ipynb").write_text('{"cells": []}')
    (folder / "essay.ipynb").write_bytes(b"%PDF\xff")
    (folder / "essay.zip").write_bytes(b"PK")
    (folder / "list.ipynb").write_text("[1]")
    (folder / "nothing").mkdir()
    before = contents(folder)
    mark.mark_folder(SOURCES["planning"], folder, output, seconds=2, replace=False)
    assert contents(folder) == before

    with output.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    expected = {
        "Núñez, Zoë/final (2).ipynb": ("Núñez, Zoë", 74, "renamed"),
        "'=1+1.ipynb": ("'=1+1", 71, "break-even: SyntaxError"),
        "'007.txt": ("'007", 63, "deleted cells: backward-induction | edited cells"),
        "loops.ipynb": ("loops", 69, "always-fish, coin-toss: did not finish"),
        "blank.ipynb": ("blank", 0, "empty notebook"),
        "essay.ipynb": ("essay", 0, "same name"),
        "essay.zip": ("essay", 0, "unpack"),
        "list.ipynb": ("list", 0, "not a notebook"),
        "nothing": ("nothing", 0, "no notebook"),
    }
    assert rows.keys() == expected.keys()
    for file, (student, total, remark) in expected.items():
        row = rows[file]
        assert (row["student"], int(row["automatic (of 74)"])) == (student, total), row["remarks"]
        assert remark in row["remarks"]
    assert "mentions: rlkit.solve" in rows["loops.ipynb"]["remarks"]
    assert rows["'=1+1.ipynb"]["written-bound (of 6)"] == "0"
    assert rows["'=1+1.ipynb"]["written-policy (of 8)"] == ""


@pytest.mark.parametrize("name", ["control", "evidence"])
def test_the_solutions_pass_in_a_kernel(name):
    assignment = submissions.read_assignment(SOURCES[name])
    assert mark.run_tests(assignment.answers, assignment, mark.SECONDS) == {}


def test_earlier_marks_and_submissions_are_not_overwritten(tmp_path):
    output, folder = tmp_path / "marks.csv", tmp_path / "in"
    output.write_text("typed in")
    hand_in(folder / "ada.ipynb", {})
    with pytest.raises(SystemExit, match="--replace"):
        mark.mark_folder(SOURCES["planning"], folder, output, 1, replace=False)
    with pytest.raises(SystemExit, match="among the submissions"):
        mark.mark_folder(SOURCES["planning"], folder, folder / "ada.ipynb", 1, replace=True)
    assert output.read_text() == "typed in"


def test_the_notebook_with_the_work_is_chosen(tmp_path):
    hand_in(tmp_path / "planning.ipynb", {"lake-table": "raise NotImplementedError()"})
    hand_in(tmp_path / "work" / "mine.ipynb", {})
    shutil.copy(SOURCES["control"], tmp_path)
    assignment = submissions.read_assignment(SOURCES["planning"])
    assert submissions.find_notebook(tmp_path, assignment)[0].name == "mine.ipynb"


def test_names_stay_text():
    for name in ["=1+1", "+44", "-a", "@a", "\t=1", "007", "1e5", "TRUE", "Mar-1", "'t Hooft"]:
        assert mark.as_text(name) == "'" + name
    for name in ["Émile", "O'Neil, May", "s0123", "李"]:
        assert mark.as_text(name) == name
