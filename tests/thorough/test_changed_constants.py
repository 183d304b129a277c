"""The two notebooks that invite changes survive them."""

import re

import matplotlib.pyplot as plt
import pytest
from course import cells

CHANGES = [
    ("04", "START, GOAL = 30, 37", "START, GOAL = 30, 59"),
    ("04", '"left": (0, -1)}', '"left": (0, -1), "stay": (0, 0)}'),
    ("04", "WIND = 0, 0, 0, 1, 1, 1, 2, 2, 1, 0", "WIND = 0, 1, 1, 0, 0, 0, 0, 1, 1, 0"),
    ("11", "= 10, 6, 6, 0.4", "= 15, 6, 6, 0.4"),
    ("11", "= 10, 6, 6, 0.4", "= 10, 8, 6, 0.4"),
    ("11", "= 5, 2, 4, 0.3", "= 5, 2, 20, 0.3"),
    ("11", "= 5, 2, 4, 0.3", "= 1, 2, 4, 0.3"),
]


@pytest.mark.filterwarnings("ignore:.*render")  # Gymnasium's checker, on a second registration
@pytest.mark.parametrize(("number", "old", "new"), CHANGES)
def test_a_changed_constant(number, old, new, capsys):
    code = "\n".join(cell.source for cell in cells(number) if cell.cell_type == "code")
    assert code.count(old) == 1
    code = re.sub(r"^(widgets\..*)$", r"assert not \1.error", code.replace(old, new), flags=re.M)
    names = {"__name__": "__main__"}
    exec(code, names)
    plt.close("all")
    printed = capsys.readouterr().out
    assert not re.search(r"\b(nan|inf)\b|slower", re.sub(r"'image/png': '\S+", "", printed))
    if number == "04":
        assert f"what it learned: {names['best'].V[names['START']]}" in printed
