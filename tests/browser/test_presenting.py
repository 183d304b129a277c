"""A lecture as it is really given: with a clicker, with edits after a save, and with a reload."""

import pytest
from course import NOTEBOOKS, cells
from playwright.sync_api import expect
from pypdf import PdfReader
from test_in_jupyterlab import SIZES
from test_rough_handling import CELLS

from tools import slides
from tools.lab import KERNEL, command, run_all

SHOWN = ".jp-Cell.rlkit-revealed"
COMMAND_KEYS = "x b b a d d m y r 1 v z Shift+M Control+Shift+Minus Alt+Enter Control+Backspace 0 0"


@pytest.mark.parametrize(("width", "height"), SIZES)
def test_no_key_harms_a_cell(open_notebook, width, height):
    with open_notebook("06_taxi_sarsa.ipynb") as page:
        page.set_viewport_size({"width": width, "height": height})
        run_all(page)
        before = page.evaluate(CELLS)
        page.get_by_text("Present", exact=True).click()
        expect(page.locator(SHOWN).first).to_contain_text("06 ·")
        while "def sarsa(env" not in " ".join(page.locator(SHOWN).all_inner_texts()):
            page.keyboard.press("PageDown")
        for key in COMMAND_KEYS.split():
            page.keyboard.press(key, delay=30)
        assert page.evaluate(CELLS) == before

        command(page, "docmanager:save")
        page.locator(SHOWN).get_by_text("state, action = next_state").click()
        page.keyboard.press("End")
        typed = "  # xaxis dd"
        page.keyboard.type(typed, delay=120)
        for key in "Control+Shift+Minus", "Alt+Enter":
            page.keyboard.press(key)
        page.keyboard.press("Control+End")
        page.keyboard.press("Enter")
        page.keyboard.press("Shift+Home")
        page.keyboard.type("6 * 7", delay=120)
        page.keyboard.press("Shift+Enter")
        expect(page.locator(f"{SHOWN} .jp-OutputArea-output")).to_have_text("42")
        expect(page.locator(f"{SHOWN} .jp-OutputArea-output")).to_be_in_viewport(ratio=0.95)
        after = page.evaluate(CELLS)
        (edited,) = (new for new, old in zip(after, before, strict=True) if new != old)
        assert edited[1].endswith(f"{typed}\n6 * 7")

        place = page.locator(".rlkit-counter").inner_text()
        command(page, "docmanager:save")
        page.goto(page.url.split("?")[0])
        expect(page.locator(".rlkit-counter")).to_have_text(place, timeout=30_000)
        page.wait_for_function(f"{KERNEL}?.status === 'idle'")
        page.keyboard.press("PageUp")
        expect(page.locator(".rlkit-counter")).not_to_have_text(place)
        page.keyboard.press("Escape")
        expect(page.locator(".jp-Cell:visible").first).to_contain_text("06 ·")
        expect(page.locator(".rlkit-counter")).to_have_count(0)


def test_a_deck_as_pdf(open_notebook, tmp_path):
    with open_notebook(NOTEBOOKS[2].name) as page:
        slides.deck(page, every_step=False).write(tmp_path / "deck.pdf")
    pages = [page.extract_text() for page in PdfReader(tmp_path / "deck.pdf").pages]
    assert len(pages) == sum(c.metadata.slideshow.slide_type == "slide" for c in cells("02"))
    assert "Recap" in pages[-1]
    assert not any("$" in text or "Solution" in text for text in pages)
