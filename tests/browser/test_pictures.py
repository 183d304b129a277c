"""Saved pictures wherever a notebook is read: each shows, at its width, with its description."""

import nbformat
import pytest
from course import NOTEBOOKS, cells
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tools.lab import run_all

# Between them, these have figures, frames, animations and widgets.
NUMBERS = "00", "01"
each_notebook = pytest.mark.parametrize(
    "path", [path for path in NOTEBOOKS if path.name[:2] in NUMBERS], ids=lambda path: path.stem
)
TRUSTED = """[...jupyterapp.shell.currentWidget.content.model.cells]
    .filter((cell) => cell.type === "code" && cell.outputs.length)
    .every((cell) => cell.trusted)"""


def saved_pictures(path):
    outputs = [output for cell in cells(path.name[:2]) for output in cell.get("outputs", [])]
    return [o.metadata["image/png"] for o in outputs if "image/png" in o.get("data", {})]


def assert_shown(page, pictures):
    areas = page.locator(".jp-OutputArea", has=page.locator("img"))
    expect(areas).to_have_count(len(pictures), timeout=30_000)
    for area, picture in zip(areas.all(), pictures, strict=True):
        area.scroll_into_view_if_needed()
        image = area.locator("img")
        expect(image).not_to_have_js_property("naturalWidth", 0)
        assert image.bounding_box()["width"] == picture["width"]
        # A screen reader meets the text once. A live widget has it without the prefix.
        heard = area.aria_snapshot().replace("''", "'")
        assert heard.count(picture["alt"].removeprefix("Widget: ")) == 1
    for description in page.locator(".jp-OutputArea-child:has(.rlkit-alt)").all():
        assert description.bounding_box()["height"] == 0


@each_notebook
def test_in_jupyterlab_untrusted_then_trusted_then_run(open_notebook, path):
    with open_notebook(path.name) as page:
        page.set_viewport_size({"width": 1600, "height": 900})
        assert not page.evaluate(TRUSTED)
        assert_shown(page, saved_pictures(path))

        page.evaluate("void jupyterapp.commands.execute('notebook:trust')")
        page.locator(".jp-Dialog .jp-mod-accept").click()
        page.wait_for_function(TRUSTED)
        assert_shown(page, saved_pictures(path))

        run_all(page)
        assert_shown(page, saved_pictures(path))


@each_notebook
def test_under_nbconverts_sanitiser(path):
    notebook = nbformat.read(path, as_version=4)
    # The sanitiser escapes every image in Markdown, however it is written. This is about outputs.
    page, _ = HTMLExporter(sanitize_html=True, exclude_markdown=True).from_notebook_node(notebook)
    pictures = saved_pictures(path)
    assert "&lt;img" not in page
    assert page.count('src="data:image/png;base64,') == len(pictures)
    for picture in pictures:
        assert f'width="{picture["width"]}"' in page
        assert f'<span class="rlkit-alt">{picture["alt"]}</span>' in page
