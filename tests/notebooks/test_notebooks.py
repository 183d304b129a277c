"""The notebooks' form. nbval runs them and compares with these outputs, stderr included."""

import ast
import inspect
import re

import pytest
from course import NOTEBOOKS, cells, tagged

import rlkit
from rlkit.plots.notebook_output import description_output

each_notebook = pytest.mark.parametrize("number", [path.name[:2] for path in NOTEBOOKS])


@each_notebook
def test_outputs_are_clean(number):
    code = [cell for cell in cells(number) if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert "nbval" not in str(cell.metadata).lower() + cell.source.lower()
        for output in cell.outputs:
            text = output.get("text") or output.get("data", {}).get("text/plain", "")
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert not re.search("Warning|site-packages|0x[0-9a-f]{6}", text)


@each_notebook
def test_every_widget_and_figure_is_a_described_picture(number):
    for cell in cells(number):
        outputs = [output.get("data", {}) for output in cell.get("outputs", [])]
        assert not any("widget-view" in kind for data in outputs for kind in data)
        assert not any("data:image" in data.get("text/html", "") for data in outputs)
        for i, data in enumerate(outputs):
            if "image/png" in data:
                assert set(data) == {"image/png", "text/plain"}
                alt = cell.outputs[i].metadata["image/png"]["alt"]
                assert alt
                assert outputs[i - 1] == description_output(alt).data
        if cell.cell_type == "code" and re.search(r"^widgets\.", cell.source, re.M):
            assert "image/png" in outputs[-1]


@each_notebook
def test_exercises_are_whole_and_unsolved(number):
    stubs = tagged(number, "exercise")
    assert len(stubs) >= (1 if number == "00" else 3)
    for stub in stubs:
        place = cells(number).index(stub)
        assert "Not attempted" in stub.outputs[-1].data["text/plain"]
        for cell, tag in zip(cells(number)[place + 1 :], ["hint", "solution"], strict=False):
            assert cell.metadata.tags == [tag]
            assert cell.source.startswith("<details>")
            assert cell.metadata.slideshow.slide_type == "skip"


@each_notebook
def test_slides_and_links(number):
    assert cells(number)[0].metadata.slideshow.slide_type == "slide"
    for cell in cells(number):
        assert cell.metadata.slideshow.slide_type in ("slide", "fragment", "skip", "")
        for link in re.findall(r"\]\((?!http)([^)#]+)", cell.source) * (cell.cell_type != "code"):
            assert (NOTEBOOKS[0].parent / link).exists()


def bare(function):
    """A function's code, without annotations."""
    return [a.arg for a in function.args.args], [ast.dump(node) for node in function.body]


@pytest.mark.parametrize(
    ("number", "name"), [("06", "epsilon_greedy"), ("06", "sarsa"), ("07", "q_learning")]
)
def test_the_package_has_the_function_that_is_taught(number, name):
    (source,) = (c.source for c in cells(number) if c.source.startswith(f"def {name}("))
    packaged = inspect.getsource(getattr(rlkit, name))
    assert bare(ast.parse(source).body[0]) == bare(ast.parse(packaged).body[0])
