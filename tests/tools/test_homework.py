import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest
from course import NOTEBOOKS, cells

from tools import published
from tools.homework import COURSE, write_copies


def test_only_the_solutions_are_gone(tmp_path):
    write_copies(tmp_path / "week 1")
    for path in NOTEBOOKS:
        copy = nbformat.read(tmp_path / "week 1" / path.name, as_version=4).cells
        kept = [c for c in cells(path.name[:2]) if "<summary>Solution" not in c.source]
        assert [c for c in copy if "in the course)" not in c.source] == [
            c for c in kept if "](../" not in c.source
        ]
        assert len(copy) < len(cells(path.name[:2]))


def test_nothing_is_overwritten_unasked(tmp_path):
    write_copies(tmp_path)
    with pytest.raises(SystemExit, match="--replace"):
        write_copies(tmp_path)
    with pytest.raises(SystemExit, match="own folder"):
        write_copies(COURSE, replace=True)
    write_copies(tmp_path, hints=False, replace=True)
    for path in NOTEBOOKS:
        copy = nbformat.read(tmp_path / path.name, as_version=4)
        assert not re.search(r"<details>|\bhints?\b", " ".join(c.source for c in copy.cells), re.I)


def test_the_notebooks_are_as_published():
    assert all(published.is_published(nbformat.read(path, as_version=4)) for path in NOTEBOOKS)


@pytest.mark.parametrize("edit", [{"source": "answer = 42"}, {"outputs": []}])
def test_a_lectures_edits_are_never_published(tmp_path, edit, capsys):
    path = Path(shutil.copy(NOTEBOOKS[6], tmp_path))
    clean, lectured = (nbformat.read(path, as_version=4) for _ in range(2))
    next(cell for cell in lectured.cells if cell.get("outputs")).update(edit)
    nbformat.write(lectured, path)
    with pytest.raises(SystemExit, match="make notebooks"):
        published.read(path)

    nbformat.write(clean, path)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in "init -q", "add .", "commit -q -m published":
        subprocess.run([*git, *words.split()], cwd=tmp_path, check=True)
    nbformat.write(lectured, path)
    assert published.read(path) == clean
    assert "last commit" in capsys.readouterr().out
