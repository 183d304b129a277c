"""Ordinary handling of widgets loses no work."""

import nbformat
from playwright.sync_api import expect
from test_as_students_do import edit_and_run
from test_in_jupyterlab import screenshot

from tools.lab import KERNEL, command, picture_changes, run_all

CELLS = """() => [...jupyterapp.shell.currentWidget.content.model.cells].map(
    (cell) => [cell.type, cell.sharedModel.getSource()])"""
ACTIVE = "jupyterapp.shell.currentWidget.content.activeCellIndex"


def mash(page):
    for key in "r", "x", "ArrowDown", "4", "0", "0", "d", "d", "m", "b":
        page.keyboard.press(key, delay=40)


def test_keys_belong_to_the_widget_and_saving_keeps_its_picture(open_notebook, course_folder):
    name = "01_gymnasium_interface.ipynb"
    with open_notebook(name) as page:
        run_all(page)
        before = page.evaluate(CELLS)
        panel = page.locator(".rlkit-panel").first
        for part in panel.get_by_text("1: north"), panel.locator(".rlkit-status"):
            part.click()
            mash(page)
            assert page.evaluate(CELLS) == before
            expect(page.locator(".jp-Dialog")).to_have_count(0)

        panel.locator("img").click()
        page.keyboard.press("Control+s", delay=40)
        expect(page.get_by_text("Saving completed")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(".jp-Cell.jp-mod-active")).to_be_focused()
        panel.locator("img").click()
        cell = page.evaluate(ACTIVE)
        page.keyboard.press("Shift+Enter")
        page.wait_for_function(f"{ACTIVE} == {cell + 1}")
    assert "widget-view" not in nbformat.writes(nbformat.read(course_folder / name, 4))
    with open_notebook(name) as page:
        stills = page.locator(".jp-OutputArea:has(.rlkit-alt:has-text('Widget:')) img")
        expect(stills).to_have_count(2)
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)


def test_quick_clicks_all_count(open_notebook):
    with open_notebook("03_frozenlake_policy_and_value_iteration.ipynb") as page:
        run_all(page)
        before = page.evaluate(CELLS)
        panel = page.locator(".rlkit-panel").last
        panel.locator(".noUi-handle").first.click()
        mash(page)
        assert page.evaluate(CELLS) == before

        image = panel.locator("img")
        # As it is for a moment whenever a new picture is on its way.
        image.evaluate("image => Object.defineProperty(image, 'naturalWidth', { value: 0 })")
        side = image.bounding_box()["height"] / 4
        for column in range(4):  # a row of holes, across the only ways down
            image.click(position={"x": (column + 0.5) * side, "y": 2.5 * side}, delay=20)
        expect(panel).to_contain_text("no way")


def test_one_press_stops_a_drag_over_an_endless_loop(open_notebook):
    with open_notebook("06_taxi_sarsa.ipynb") as page:
        run_all(page)
        panel = page.locator(".rlkit-panel").nth(1)

        def drag(pixels):
            panel.locator(".noUi-handle").first.hover()
            page.mouse.down()
            box = panel.locator(".noUi-handle").first.bounding_box()
            for x in range(0, pixels, 5 if pixels > 0 else -5):
                page.mouse.move(box["x"] + x, box["y"] + 5)
                page.wait_for_timeout(40)
            page.mouse.up()

        with picture_changes(panel):
            drag(60)
        page.wait_for_timeout(500)
        expect(panel).to_contain_text("Grey: α = 0.1,")
        screenshot(panel, "rough-drag")

        edit_and_run(page, "def sarsa(", "while True:", "while alpha: pass\n    while True:")
        drag(-70)
        panel.locator(".noUi-handle").last.press("ArrowRight")
        page.wait_for_timeout(4_000)
        command(page, "notebook:interrupt-kernel")
        expect(panel.locator(".rlkit-error")).to_contain_text("Stopped")
        page.wait_for_timeout(3_000)
        assert page.evaluate(f"{KERNEL}.status") == "idle"
        expect(panel.locator("img")).to_have_css("opacity", "0.25")
