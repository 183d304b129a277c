"""Editing, breaking, interrupting and restarting, in a dark and narrow JupyterLab."""

from playwright.sync_api import expect
from test_in_jupyterlab import screenshot

from tools.lab import KERNEL, command, picture_changes, run_all

EDIT = """([start, from, to]) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const text = (cell) => cell.model.sharedModel.getSource();
    notebook.activeCellIndex = notebook.widgets.findIndex((cell) => text(cell).startsWith(start));
    notebook.activeCell.model.sharedModel.setSource(text(notebook.activeCell).replace(from, to));
}"""


def edit_and_run(page, start, old="", new=""):
    page.evaluate(EDIT, [start, old, new])
    command(page, "notebook:run-cell")


def test_a_rough_afternoon(open_notebook):
    with open_notebook("06_taxi_sarsa.ipynb") as page:
        command(page, "application:toggle-left-area")
        run_all(page)
        panel = page.locator(".rlkit-panel").nth(1)

        def nudge():
            panel.locator(".noUi-handle").first.focus()
            page.keyboard.press("ArrowRight")

        edit_and_run(page, "def sarsa(", "alpha * (", "alpah * (")
        nudge()
        expect(panel.locator(".rlkit-error")).to_contain_text("alpah", timeout=30_000)

        endless = (
            "while Q[state, action] > 15:\n            pass\n        Q[state, action] += alpha * ("
        )
        edit_and_run(page, "def sarsa(", "Q[state, action] += alpah * (", endless)
        nudge()
        expect(panel.get_by_text("Working")).to_be_visible()
        page.wait_for_timeout(5_000)  # past compiling, and into the loop
        screenshot(panel, "rough-busy")
        command(page, "notebook:interrupt-kernel")
        expect(panel.locator(".rlkit-error")).to_contain_text("Stopped", timeout=30_000)

        edit_and_run(page, "def sarsa(", "> 15", "> 1e9")
        with picture_changes(panel):
            nudge()
        expect(panel).to_contain_text("compiled")

        page.evaluate(f"async () => {{ await {KERNEL}.restart() }}")
        run_all(page)
        command(page, "apputils:change-theme", theme="JupyterLab Dark")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        page.set_viewport_size({"width": 560, "height": 800})
        page.wait_for_timeout(2_000)
        with picture_changes(panel):
            nudge()
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth + 2")
        panel.scroll_into_view_if_needed()
        screenshot(page, "rough-dark")
