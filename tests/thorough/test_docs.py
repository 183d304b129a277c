"""The examples in the docs run, and their assertions hold."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["rlkit", "environments", "approximation"])
def test_examples(page):
    text = Path(__file__).parents[2].joinpath("docs", f"{page}.md").read_text(encoding="utf-8")
    examples = re.findall("```python\n(.*?)```", text, re.S)
    assert any("assert" in example for example in examples)
    names = {"__name__": "__main__"}
    for example in examples:
        if "distributed.Client" not in example:  # test_sweep.py starts a cluster
            exec(example, names)
