"""Run notebooks and save them in a normal form, so that a second run changes nothing.

Usage: python -m tools.refresh [notebook ...]
"""

import json
import re
import sys
from pathlib import Path

import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbformat import NotebookNode

from rlkit.plots.notebook_output import description_output
from tools import published

ROOT = Path(__file__).parents[1]
TIMING = re.findall("regex: (.*)", (ROOT / "tests/timings.cfg").read_text(encoding="utf-8"))[0]
WIDGET = "application/vnd.jupyter.widget-view+json"
CELL_METADATA = ("slideshow", "tags")  # all that is kept
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def without_timings(outputs: list[NotebookNode]) -> str:
    return re.sub(TIMING, "", json.dumps(outputs, sort_keys=True))


def without_live_widgets(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Outputs for reading without a kernel, where a widget's view would show an error.

    With the view gone, the widget's still picture shows, and needs a description like any other.
    """
    saved = []
    for output in outputs:
        if output.get("data", {}).pop(WIDGET, None):
            description = description_output(output.metadata["image/png"]["alt"])
            saved.append(nbformat.v4.new_output("display_data", description.data))
        if output.get("data") != {"text/html": ""}:  # all that a progress bar leaves
            saved.append(output)
    return saved


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    if not published.is_published(notebook):
        print(f"Publishing the changes to {path.name}. git diff shows them.")
    before = [cell.get("outputs", []) for cell in notebook.cells]
    notebook.metadata = nbformat.from_dict(METADATA)  # chooses the kernel
    client = NotebookClient(
        notebook,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": path.parent}},
    )
    client.execute()
    notebook.metadata = nbformat.from_dict(METADATA)  # drops the versions that the kernel added
    for cell, old in zip(notebook.cells, before, strict=True):
        cell.metadata = {key: cell.metadata[key] for key in CELL_METADATA if key in cell.metadata}
        if cell.cell_type == "code":
            new = without_live_widgets(cell.outputs)
            cell.outputs = old if without_timings(old) == without_timings(new) else new
    published.stamp(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]] or sorted(ROOT.glob("notebooks/*.ipynb"))
    Parallel(n_jobs=-1)(delayed(refresh)(path) for path in paths)
