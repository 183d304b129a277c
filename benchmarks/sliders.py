"""Each slider at its defaults in JupyterLab, from the key press to the new picture, in ms.

The kernel has one core. The peer is a bare interact in the same notebook: a new two-panel
figure, with nothing to compute.
To measure only some notebooks, give their numbers: NOTEBOOKS="06 07" make bench ARGS=sliders
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import nbformat
from course import NOTEBOOKS

from benchmarks.timing import row
from tools.lab import jupyterlab, run_all

ONE_CORE = "import os; os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])"
BARE = """
import ipywidgets, matplotlib.pyplot as plt, numpy as np

@ipywidgets.interact(level=(0, 10))
def bare(level=5):
    _, panels = plt.subplots(1, 2, figsize=(9.6, 3.7), layout="none")
    for ax in panels:
        ax.plot(np.arange(20), np.arange(20) + level)
        ax.fill_between(np.arange(20), level - 1, level + 1, alpha=0.2)
        ax.set(title="Return", xlabel="Episodes")
    plt.show()
"""
MOVE = """async (handle, key) => {
    const box = handle.closest(".rlkit-panel, .widget-interact");
    const old = box.querySelector("img").src;
    const loaded = new Promise((done) => {
        const seen = (event) => event.target.src !== old && done();
        box.addEventListener("load", seen, { capture: true });
    });
    const started = performance.now();
    handle.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await loaded;
    return performance.now() - started;
}"""


def response(handle):
    handle.scroll_into_view_if_needed()
    keys, times = ["ArrowLeft", "ArrowRight"], []
    if float(handle.get_attribute("aria-valuenow")) == 0:
        keys.reverse()
    for key in keys * 6:
        handle.page.wait_for_timeout(150)
        times.append(handle.evaluate(MOVE, key))
    return statistics.median(times[2:])


def chosen_notebooks():
    numbers = os.environ.get("NOTEBOOKS", "").split()
    known = {path.name[:2]: path for path in NOTEBOOKS}
    for number in numbers:
        if number not in known:
            sys.exit(f"There is no notebook {number!r}. Choose from: {', '.join(known)}.")
    return [known[number] for number in numbers or known]


def main():
    paths = chosen_notebooks()
    row("", "interact", "slider", "ratio")
    with tempfile.TemporaryDirectory() as folder, jupyterlab(folder) as open_notebook:
        for path in paths:
            notebook = nbformat.read(path, as_version=4)
            notebook.cells.append(nbformat.v4.new_code_cell(BARE))
            notebook.cells.insert(0, nbformat.v4.new_code_cell(ONE_CORE))
            nbformat.write(notebook, Path(folder, path.name))
            with open_notebook(path.name) as page:
                run_all(page)
                bare = response(page.locator(".widget-interact .noUi-handle"))
                for slider in page.locator(".rlkit-panel .widget-slider").all():
                    ours = response(slider.locator(".noUi-handle"))
                    label = f"{path.name[:2]}: {slider.locator('.widget-label').text_content()}"
                    row(label, f"{bare:.0f}", f"{ours:.0f}", f"{ours / bare:.2f}×")
