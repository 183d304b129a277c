"""The notebooks as `make notebooks` last wrote them, without what a lecture has saved since.

`make notebooks` stamps each with a digest of its cells. One that no longer matches its stamp has
been edited or run in JupyterLab, and its last commit is used in its place.
"""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import nbformat
from nbformat import NotebookNode

COURSE = Path(__file__).resolve().parents[1] / "notebooks"


def copy_diagrams(folder: Path) -> None:
    """Put the pictures that the notebooks link to beside some copies of them."""
    shutil.copytree(COURSE / "diagrams", folder / "diagrams", dirs_exist_ok=True)


def _digest(notebook: NotebookNode) -> str:
    cells = [
        [cell.cell_type, cell.source, cell.metadata.get("tags", []), cell.get("outputs", [])]
        for cell in notebook.cells
    ]
    return hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()[:16]


def stamp(notebook: NotebookNode) -> None:
    notebook.metadata["published"] = _digest(notebook)


def is_published(notebook: NotebookNode) -> bool:
    return notebook.metadata.get("published") == _digest(notebook)


def read(path: Path) -> NotebookNode:
    """The published version of a notebook, or an exit that says how to get one."""
    notebook = nbformat.read(path, as_version=4)
    if is_published(notebook):
        return notebook
    cure = f'To publish the changes, run: make notebooks ARGS="notebooks/{path.name}"'
    try:
        command = ["git", "show", "--no-textconv", f"HEAD:./{path.name}"]
        text = subprocess.run(command, cwd=path.parent, capture_output=True, check=True).stdout
        notebook = nbformat.reads(text.decode(), as_version=4)
    except (OSError, subprocess.CalledProcessError):
        pass  # there is no git, or no commit of it
    if not is_published(notebook):
        raise SystemExit(
            f"{path.name} has changed since it was published, perhaps in a lecture, and git has no "
            f"clean version. Put a fresh copy in its place. {cure}"
        )
    print(f"{path.name} has changed, perhaps in a lecture, so its last commit is used. {cure}")
    return notebook
