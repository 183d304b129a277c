"""The static site: the README, the notebooks with their saved outputs, and these pages."""

import json
import shutil
import sys
from pathlib import Path

import nbformat
from docutils.nodes import SkipNode
from latex2mathml.converter import convert

sys.path.insert(0, str(Path(__file__).parents[1]))
from tools import published

project = html_title = "Tabular reinforcement learning"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "rlengine/README.md",
    "docs/*.md",
    "notebooks/*.ipynb",
]
html_theme = "furo"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = False
html_scaled_image_link = False
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
default_role = "code"
html_math_renderer = "mathml"  # which browsers draw themselves, with no script from the network
html_show_search_summary = False  # an excerpt could be of a folded solution

CONTENTS = """
```{toctree}
:hidden:
:glob:
:caption: The course
notebooks/*
```
```{toctree}
:hidden:
:glob:
:caption: Guides
docs/*
rlengine/README
CHANGELOG
```
"""
STILL = {
    "output_type": "display_data",
    "data": {"text/html": "<p><em>A still picture. Run the notebook to use this widget.</em></p>"},
    "metadata": {},
}


def inline_math(translator, node):
    translator.body.append(convert(node.astext()))
    raise SkipNode


def block_math(translator, node):
    formula = convert(node.astext(), display="block")
    translator.body.append(f'<div style="overflow-x: auto; padding: 0.5em 0">{formula}</div>')
    raise SkipNode


def add_contents(app, name, source):
    if name == root_doc:
        source[0] += CONTENTS


def prepare_notebook(app, name, source):
    """Read the published version, label widgets, and put alt text where MyST-NB reads it."""
    if not name.startswith("notebooks/"):
        return
    notebook = json.loads(nbformat.writes(published.read(Path(app.env.doc2path(name)))))
    for cell in notebook["cells"]:
        outputs = cell.get("outputs", [])
        pictures = [output.get("metadata", {}).get("image/png", {}) for output in outputs]
        if alts := [picture["alt"] for picture in pictures if "alt" in picture]:
            cell["metadata"]["mystnb"] = {"image": {"alt": " ".join(alts)}}
            # The hidden descriptions are for JupyterLab. Here they would be read out twice.
            cell["outputs"] = [output for output in outputs if not is_description(output)]
            if alts[-1].startswith("Widget:"):
                cell["outputs"].append(STILL)
    source[0] = json.dumps(notebook)


def is_description(output):
    return 'class="rlkit-alt"' in "".join(output.get("data", {}).get("text/html", ""))


def write_index(app, error):
    if not error:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("source-read", prepare_notebook)
    app.add_html_math_renderer("mathml", (inline_math, None), (block_math, None))
    app.connect("build-finished", write_index)
