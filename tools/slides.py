"""Write each notebook's slides as a PDF, for handouts and as a fallback."""

import argparse
import io
import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import Page
from pypdf import PdfWriter

from tools import published
from tools.lab import command, jupyterlab

# Formulas are typeset, and pictures decoded, some time after their slide appears.
READY = """() => [...document.querySelectorAll(".rlkit-on-slide")].every((cell) =>
    [...cell.querySelectorAll("img")].every((image) => image.complete)
    && ![...cell.querySelectorAll(".jp-RenderedMarkdown")]
        .some((text) => /\\$.+\\$/s.test(text.innerText))
    && cell.querySelector(".jp-RenderedMarkdown, .cm-content"))"""
SETTLED = "() => new Promise((done) => setTimeout(() => requestAnimationFrame(done), 80))"


def deck(page: Page, every_step: bool) -> PdfWriter:
    """The open notebook's slides, each whole or at every step."""
    command(page, "rlkit:present")
    page.emulate_media(media="screen")
    pdf = PdfWriter()
    for place in range(page.evaluate("rlkitShow.steps.length")):
        page.evaluate("place => rlkitShow.go(place)", place)
        if every_step or page.evaluate("rlkitShow.isWhole"):
            page.wait_for_function(READY)
            page.evaluate(SETTLED)
            sheet = page.pdf(width="1280px", height="720px", print_background=True, page_ranges="1")
            pdf.append(io.BytesIO(sheet))
    pdf.compress_identical_objects()
    return pdf


def write_decks(notebooks: list[Path], folder: Path, every_step: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as copies:
        published.copy_diagrams(Path(copies))
        for path in notebooks:
            nbformat.write(published.read(path), Path(copies, path.name))
        with jupyterlab(Path(copies)) as open_notebook:
            for path in notebooks:
                with open_notebook(path.name) as page:
                    deck(page, every_step).write(folder / f"{path.stem}.pdf")
    print(f"Wrote {len(notebooks)} decks to {folder}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all of them")
    parser.add_argument("--folder", type=Path, default=Path("build/slides"))
    parser.add_argument("--handout", action="store_true", help="one page for a whole slide")
    arguments = parser.parse_args()
    chosen = arguments.notebooks or sorted(published.COURSE.glob("*.ipynb"))
    write_decks(chosen, arguments.folder, not arguments.handout)
