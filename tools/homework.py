"""Write copies of the notebooks without their solutions, to hand out as homework."""

import argparse
import re
from pathlib import Path

import nbformat

from tools import published
from tools.published import COURSE

README = """# Homework

These notebooks need the course's package, `rlkit`. Put them anywhere inside your copy of the
course, start JupyterLab there as its README says (`make lab`), and open them from the file browser.
Each exercise's check tells you whether your answer is right.
"""
# A link out of the notebooks' folder would lead nowhere from a copy.
OUTWARD_LINK = re.compile(r"\[([^\]]+)\]\(\.\./([^)#]+)[^)]*\)")


def write_copies(folder: Path, hints: bool = True, replace: bool = False) -> None:
    sources = sorted(COURSE.glob("*.ipynb"))
    if folder.resolve() == COURSE:
        raise SystemExit(
            "That is the course's own folder. Name another, or the solutions are lost."
        )
    if not replace and any((folder / source.name).exists() for source in sources):
        raise SystemExit(f"{folder} already has notebooks. Name another folder, or add --replace.")
    notebooks = [published.read(source) for source in sources]
    folder.mkdir(parents=True, exist_ok=True)
    published.copy_diagrams(folder)
    unwanted = {"solution"} if hints else {"solution", "hint"}
    for source, notebook in zip(sources, notebooks, strict=True):
        notebook.cells = [
            cell for cell in notebook.cells if unwanted.isdisjoint(cell.metadata.get("tags", []))
        ]
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = OUTWARD_LINK.sub(r"\1 (`\2` in the course)", cell.source)
        nbformat.write(notebook, folder / source.name)
    if not (folder / "README.md").exists():
        (folder / "README.md").write_text(README, encoding="utf-8")
    print(f"Wrote {len(sources)} notebooks to {folder}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/homework"))
    parser.add_argument("--no-hints", dest="hints", action="store_false", help="drop the hints too")
    parser.add_argument("--replace", action="store_true", help="overwrite earlier copies")
    arguments = parser.parse_args()
    write_copies(arguments.folder, arguments.hints, arguments.replace)
