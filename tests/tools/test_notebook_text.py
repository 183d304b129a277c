"""What `git diff` shows of a notebook."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from course import NOTEBOOKS
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from rlkit.plots.notebook_output import description_output, picture_output
from tools.notebook_text import ROOT, SCRIPT, as_text

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def notebook(png=b"one", count=1):
    shown = description_output("A rising curve"), picture_output(png, "A rising curve", 800)
    outputs = [
        new_output("stream", text="γ is 0.9\n"),
        *(new_output("display_data", output.data, metadata=output.metadata) for output in shown),
        new_output("error", ename="ValueError", evalue="too large"),
    ]
    code = new_code_cell("draw()", outputs=outputs, execution_count=count)
    return nbformat.writes(new_notebook(cells=[new_markdown_cell("# Title"), code]))


def test_cells_outputs_and_one_line_for_a_picture():
    *start, picture, error = as_text(notebook()).splitlines()[:8]
    assert start == ["# %% markdown", "# Title", "", "# %% code", "draw()", "#> γ is 0.9"]
    assert picture.startswith("#> [image/png ")
    assert picture.endswith(", 800 wide] A rising curve")
    assert error == "#> ValueError: too large"


def test_a_new_picture_shows_and_new_ids_and_counts_do_not():
    assert as_text(notebook(count=7)) == as_text(notebook())
    assert as_text(notebook(png=b"two")) != as_text(notebook())


@pytest.mark.parametrize("content", ["", "<<<<<<< HEAD\n{", "[]", '{"cells": [{}]}'])
def test_a_broken_notebook_is_shown_as_it_is(content):
    assert as_text(content) == content


def test_the_course_has_no_unreadable_line():
    for path in NOTEBOOKS:
        text = as_text(path.read_text(encoding="utf-8"))
        assert text.startswith("# %% markdown")
        assert max(map(len, text.splitlines())) < 2_000


def run(folder, *command):
    """Run a command, deaf to the user's own git settings and to a surrounding git hook's."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")


@pytest.fixture
def course(tmp_path):
    folder = tmp_path / "my course"
    (folder / "tools").mkdir(parents=True)
    (folder / "notebooks").mkdir()
    for name in SCRIPT, ".gitattributes":
        shutil.copy(ROOT / name, folder / name)
    return folder


@needs_git
def test_git_diff(course):
    path = course / "notebooks" / "a lesson.ipynb"
    path.write_text(notebook(), encoding="utf-8")
    run(course, "git", "init", "--quiet")
    run(course, "git", "add", "notebooks")
    run(course, sys.executable, SCRIPT, "--install")
    path.write_text(notebook(png=b"two"), encoding="utf-8")
    _, hunk = run(path.parent, "git", "diff").split("\n@@")
    removed, added = (line for line in hunk.splitlines() if line.startswith(("-", "+")))
    assert removed.endswith("A rising curve")
    assert added.endswith("A rising curve")

    (course / SCRIPT).unlink()  # as on a branch that lacks it
    assert '"image/png"' in run(course, "git", "diff")


@needs_git
def test_a_download_inside_another_repository_leaves_that_alone(course):
    run(course.parent, "git", "init", "--quiet")
    run(course, sys.executable, SCRIPT, "--install")
    assert "textconv" not in run(course.parent, "git", "config", "--list")
