"""Write copies of the notebooks without their solutions, to hand out as homework."""

import argparse
from pathlib import Path

import nbformat

COURSE = Path(__file__).resolve().parents[1] / "notebooks"


def write_copies(folder: Path, hints: bool = True, replace: bool = False) -> None:
    sources = sorted(COURSE.glob("*.ipynb"))
    if folder.resolve() == COURSE:
        raise SystemExit(
            "That is the course's own folder. Name another, or the solutions are lost."
        )
    if not replace and any((folder / source.name).exists() for source in sources):
        raise SystemExit(f"{folder} already has notebooks. Name another folder, or add --replace.")
    folder.mkdir(parents=True, exist_ok=True)
    unwanted = {"solution"} if hints else {"solution", "hint"}
    for source in sources:
        notebook = nbformat.read(source, as_version=4)
        notebook.cells = [
            cell for cell in notebook.cells if unwanted.isdisjoint(cell.metadata.get("tags", []))
        ]
        nbformat.write(notebook, folder / source.name)
    print(f"Wrote {len(sources)} notebooks to {folder}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/homework"))
    parser.add_argument("--no-hints", dest="hints", action="store_false", help="drop the hints too")
    parser.add_argument("--replace", action="store_true", help="overwrite earlier copies")
    arguments = parser.parse_args()
    write_copies(arguments.folder, arguments.hints, arguments.replace)
