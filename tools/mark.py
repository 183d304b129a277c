"""Mark a folder of submissions into a CSV file. This runs the students' code, with your rights."""

import argparse
import csv
import re
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from tools import submissions
from tools.assignments import SOURCES, source_notebooks
from tools.marking_kernel import Kernel
from tools.submissions import Assignment, Cell, Unreadable

SECONDS = 60.0
# What starts with a letter and is still converted by a spreadsheet: truth values and dates.
CONVERTED = re.compile(
    r"(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)


@dataclass
class Result:
    file: str
    marks: dict[str, float | None]  # None is for a person to fill in
    remarks: list[str] = field(default_factory=list)


def as_text(value: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would take for a formula or a number."""
    safe = not value or (value[0].isalpha() and not CONVERTED.match(value))
    return value if safe else "'" + value


def apart(code: str) -> str:
    """Code that runs in a copy of the globals, so that its names replace none of the student's."""
    return f"exec({code!r}, {{**globals()}})"


def run_tests(code: list[Cell], assignment: Assignment, seconds: float) -> dict[str, str]:
    """Run the student's code and then the source's tests. Returns the problems by cell name."""
    given = "\n".join(cell.source for cell in assignment.given)
    problems: dict[str, str | None] = {}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        closing(Kernel(Path(scratch), seconds)) as kernel,
    ):
        problems["given cells"] = kernel.run(given, keep=True, trusted=True)
        for number, cell in enumerate(code, 1):
            known = cell.name in assignment.names and cell.name not in problems
            name = cell.name if known else f"own cell {number}"
            problems[name] = kernel.run(cell.source, keep=True)
        for cell in assignment.given:
            if cell.name.endswith("constants"):  # an experiment may have changed them
                kernel.run(cell.source, keep=True)
        for cell in assignment.tests:
            problems[cell.name] = kernel.run(apart(f"{given}\n{cell.source}"))
    return {name: problem for name, problem in problems.items() if problem is not None}


def mark(entry: Path, assignment: Assignment, seconds: float = SECONDS) -> Result:
    marks: dict[str, float | None] = dict.fromkeys(assignment.points, 0)
    try:
        path, cells, remarks = submissions.find_notebook(entry, assignment)
    except Unreadable as reason:
        return Result(entry.name, marks, [str(reason)])
    remarks += submissions.irregularities(cells, assignment)
    if path == entry and path.suffix != ".ipynb":
        remarks.append("a notebook, though not named .ipynb")
    if code := submissions.own_code(cells, assignment):
        problems = run_tests(code, assignment, seconds)
        for test in assignment.tests:
            marks[test.name] = 0 if test.name in problems else assignment.points[test.name]
        for problem in dict.fromkeys(problems.values()):
            names = ", ".join(name for name in problems if problems[name] == problem)
            remarks.append(f"{names}: {problem}")
    added_prose = any(not cell.is_code and cell.name not in assignment.prose for cell in cells)
    for question in assignment.written:
        texts = [cell.source for cell in cells if cell.name == question.name]
        # An answer may be in a cell that the student added, so only a person can give that a 0.
        if added_prose or any(text.replace("YOUR ANSWER HERE", "").strip() for text in texts):
            marks[question.name] = None
    return Result(path.relative_to(entry.parent).as_posix(), marks, remarks)


def mark_folder(source: Path, folder: Path, output: Path, seconds: float, replace: bool) -> None:
    if not folder.is_dir():
        raise SystemExit(f"{folder} is not a folder.")
    if output.resolve().is_relative_to(folder.resolve()):
        raise SystemExit(f"{output} is among the submissions. Name another place with --output.")
    if output.is_dir():
        raise SystemExit(f"{output} is a folder. Give --output the name of a file.")
    if output.exists() and not replace:
        raise SystemExit(
            f"{output} exists, and may hold marks that you typed in. "
            "Name another file with --output, or add --replace."
        )
    if not 0 < seconds < float("inf"):
        raise SystemExit(f"--seconds must be a positive number, got {seconds:g}.")
    entries = sorted(
        entry
        for entry in folder.iterdir()
        if entry.name not in submissions.LITTER and not entry.name.startswith(("._", ".git"))
    )
    if not entries:
        raise SystemExit(f"{folder} is empty.")
    assignment = submissions.read_assignment(source)
    if problems := run_tests(assignment.answers, assignment, max(seconds, SECONDS)):
        raise SystemExit(f"The model answers in {source} fail, so nothing was marked: {problems}")

    students = [entry.name if entry.is_dir() else entry.stem for entry in entries]
    repeated = {name for name, count in Counter(students).items() if count > 1}
    columns = [cell.name for cell in assignment.written + assignment.tests]
    most = sum(assignment.points[cell.name] for cell in assignment.tests)
    headings = [f"{name} (of {assignment.points[name]:g})" for name in columns]
    output.parent.mkdir(parents=True, exist_ok=True)
    partial = output.with_name(output.name + ".partial")
    # The byte order mark makes Excel read accents as UTF-8.
    with partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["student", "file", f"automatic (of {most:g})", *headings, "remarks"])
        for student, entry in zip(students, entries, strict=True):
            try:
                result = mark(entry, assignment, seconds)
            except Exception as error:  # one submission must never stop the batch
                result = Result(entry.name, dict.fromkeys(columns), [f"not marked: {error!r}"])
            if student in repeated:
                result.remarks.append("another submission has the same name")
            marks = [result.marks[cell.name] for cell in assignment.tests]
            total = None if None in marks else sum(filter(None, marks))
            cells = [result.marks[name] for name in columns]
            remarks = as_text(" | ".join(result.remarks))
            writer.writerow([as_text(student), as_text(result.file), total, *cells, remarks])
            file.flush()
            print(f"{student!a}: {total} of {most:g}", flush=True)
    partial.replace(output)
    print(f"Wrote {output}. The empty cells are for the written answers.")


if __name__ == "__main__":
    sources = source_notebooks(SOURCES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignment", choices=sources)
    parser.add_argument("folder", type=Path, help="with a file or a folder for each student")
    parser.add_argument("--output", type=Path, help="default: build/marks/<assignment>.csv")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="time limit for each cell")
    parser.add_argument("--replace", action="store_true", help="overwrite an earlier CSV file")
    arguments = parser.parse_args()
    mark_folder(
        sources[arguments.assignment],
        arguments.folder,
        arguments.output or Path("build/marks", f"{arguments.assignment}.csv"),
        arguments.seconds,
        arguments.replace,
    )
