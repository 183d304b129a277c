import shutil

import pytest
from course import NOTEBOOKS

from tools import published
from tools.lab import jupyterlab


@pytest.fixture(scope="session")
def course_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("course")


@pytest.fixture(scope="session")
def server(course_folder):
    with jupyterlab(course_folder) as opener:
        yield opener


@pytest.fixture
def open_notebook(server, course_folder):
    """Opens notebooks that no earlier test has saved over."""
    published.copy_diagrams(course_folder)
    for path in NOTEBOOKS:
        shutil.copy(path, course_folder)
    return server
