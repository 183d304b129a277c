"""Each notebook in JupyterLab: unrun, run from top to bottom, and with every control moved."""

import itertools
import os
import re
from pathlib import Path

import pytest
from course import NOTEBOOKS, cells
from playwright.sync_api import expect

from tools.lab import command, picture_changes, run_all

ACROSS = itertools.cycle([0.38, 0.62])


def screenshot(target, name):
    """Set SCREENSHOTS to a folder to keep pictures of what the tests saw."""
    if folder := os.environ.get("SCREENSHOTS"):
        target.screenshot(path=Path(folder, f"{name}.png"))


def try_controls(panel):
    page, height = panel.page, panel.locator("img").bounding_box()["height"]
    for handle in panel.locator(".noUi-handle").all():
        at_end = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        with picture_changes(panel):
            handle.focus()
            page.keyboard.press("ArrowLeft" if at_end else "ArrowRight")
    for menu in panel.locator("select").all():
        with picture_changes(panel):
            menu.select_option(index=menu.evaluate("m => (m.selectedIndex + 1) % m.length"))
    for button in panel.locator("button").all():
        with picture_changes(panel):
            button.click()
    for image in panel.locator("img[tabindex]").all():
        if "to play" not in image.get_attribute("alt"):
            with picture_changes(panel):  # a tile of the map, a different one each time
                image.click(position={"x": next(ACROSS) * height, "y": height / 2 + 20})
        with picture_changes(panel):
            image.focus()
            page.keyboard.press("ArrowUp")
        expect(image).to_be_focused()  # so JupyterLab did not take the key as its own
    assert panel.locator("img").bounding_box()["height"] == pytest.approx(height, rel=0.05)
    expect(panel.locator(".rlkit-error")).to_have_count(0)


MEASURE = """() => {
    const shown = [...document.querySelectorAll(".jp-Cell.rlkit-revealed")];
    const boxes = shown.map((cell) => cell.getBoundingClientRect());
    const parts = shown.flatMap((cell) => [...cell.querySelectorAll(
        ".cm-scroller, .jp-OutputArea-output, .jp-RenderedMarkdown, .rlkit-panel")]);
    const isBlank = (image) => image.complete && !image.naturalWidth;
    const prose = shown.map((cell) => cell.querySelector(".jp-MarkdownOutput")).filter(Boolean);
    return {
        cells: shown.map((cell) => cell.dataset.windowedListIndex).join(),
        outside: boxes.some((b) => b.top < 0 || b.bottom > innerHeight || b.right > innerWidth),
        broken: shown.some((cell) => [...cell.querySelectorAll('img')].some(isBlank)),
        too_wide: parts.some((part) => part.scrollWidth > part.clientWidth + 2),
        words: prose.map((part) => part.innerText).join(" ").split(/\\s+/).length,
        width: boxes[0].width / innerWidth,
        folded: shown.some((cell) => cell.querySelector("details")),
    };
}"""
SIZES = [(1280, 720), (1920, 1080), (1024, 768)]
AT_EVERY_SIZE = "03", "06", "08"


def page_through_slides(page, number, width, height):
    """Present the notebook with a clicker, and measure every slide."""
    page.set_viewport_size({"width": width, "height": height})
    kinds = [cell.metadata.slideshow.slide_type for cell in cells(number)]
    stops = [i for i, kind in enumerate(kinds) if kind in ("slide", "fragment")]
    faults = []
    for stop, following in zip(stops, [*stops[1:], len(kinds)], strict=True):
        first = max(i for i in stops if i <= stop and kinds[i] == "slide")
        revealed = [str(i) for i in range(first, following) if kinds[i] != "skip"]
        page.wait_for_timeout(80)
        slide = page.evaluate(MEASURE)
        assert slide["cells"] == ",".join(revealed)  # so each press is one visible change
        if width == 1920:
            for panel in page.locator(".rlkit-revealed .rlkit-panel").all():
                try_controls(panel)
        screenshot(page, f"{number}-slide-{width}-{stop:03}")
        cut = slide["outside"] or slide["broken"] or slide["too_wide"]
        if cut or slide["folded"] or slide["words"] > 150 or slide["width"] < 0.76:
            faults.append((cells(number)[stop].source[:40], slide))
        page.keyboard.press("PageDown")
    assert not faults, "\n".join(map(str, faults))
    page.keyboard.press("Home")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(open_notebook, path):
    number = path.name[:2]
    code = [cell.source for cell in cells(number) if cell.cell_type == "code"]
    n_widgets = sum(bool(re.search(r"^widgets\.", source, re.M)) for source in code)
    with open_notebook(path.name) as page:
        stills = page.locator(".jp-OutputArea", has_text="Widget:").locator("img")
        expect(stills).to_have_count(n_widgets, timeout=30_000)
        assert all(still.evaluate("i => i.naturalWidth") for still in stills.all())
        command(page, "application:toggle-left-area")
        run_all(page)
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
        expect(page.locator(".rlkit-panel img")).to_have_count(n_widgets, timeout=30_000)
        for i, panel in enumerate(page.locator(".rlkit-panel").all()):
            panel.scroll_into_view_if_needed()
            try_controls(panel)
            assert "real environment" not in panel.inner_text()
            screenshot(panel, f"{number}-widget-{i}")
        command(page, "rlkit:present")
        for size in SIZES if number in AT_EVERY_SIZE else SIZES[1:2]:
            page_through_slides(page, number, *size)
        expect(page.locator(".Toastify__toast")).to_have_count(0)
