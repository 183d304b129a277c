"""Write the students' copies of the assignments, without solutions, hidden tests or rubrics."""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "assignments" / "source"
# nbgrader removes what lies between exact markers, so a mistyped pair would reach the students.
SECRET_SIGNS = ("begin solution", "end solution", "begin hidden", "end hidden", "**rubric")


def source_notebooks(sources: Path) -> dict[str, Path]:
    """Each assignment's notebook by name, in nbgrader's layout: `<name>/<name>.ipynb`."""
    paths = sorted(sources.glob("*/*.ipynb"))
    return {path.stem: path for path in paths if path.stem == path.parent.name}


def students_copy(source: Path) -> str:
    """The notebook's text after `nbgrader generate_assignment`, run in a scratch course."""
    with tempfile.TemporaryDirectory() as scratch:
        inside = Path(source.stem, source.name)
        copy = Path(scratch, "source", inside)
        copy.parent.mkdir(parents=True)
        shutil.copyfile(source, copy)
        command = [sys.executable, "-m", "nbgrader", "generate_assignment", source.stem, "--no-db"]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if result.returncode:
            raise SystemExit(f"nbgrader refused {source}:\n{result.stderr}")
        text = Path(scratch, "release", inside).read_text(encoding="utf-8")
    for sign in SECRET_SIGNS:
        if sign in text.lower():
            raise SystemExit(
                f"The copy of {source} would still contain {sign!r}. Check the spelling of the "
                "markers, and that each rubric is inside an answer cell."
            )
    return text


def write_copies(folder: Path, replace: bool = False, sources: Path = SOURCES) -> None:
    if importlib.util.find_spec("nbgrader") is None:
        raise SystemExit("This needs nbgrader: pip install -r requirements-instructor.txt")
    if folder.resolve().is_relative_to(sources.resolve()):
        raise SystemExit("That folder holds the sources. Name another, or the solutions are lost.")
    if folder.is_file():
        raise SystemExit(f"{folder} is a file. Name a folder.")
    notebooks = source_notebooks(sources).values()
    if not notebooks:
        raise SystemExit(f"There are no assignments in {sources}.")
    if not replace and any((folder / source.name).exists() for source in notebooks):
        raise SystemExit(f"{folder} already has copies. Name another folder, or add --replace.")
    copies = {source.name: students_copy(source) for source in notebooks}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in copies.items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {', '.join(copies)} to {folder}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/assignments"))
    parser.add_argument("--replace", action="store_true", help="overwrite earlier copies")
    arguments = parser.parse_args()
    write_copies(arguments.folder, arguments.replace)
