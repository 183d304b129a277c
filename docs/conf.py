"""The static site: the README, the notebooks with their saved outputs, and these pages."""

import json
import shutil

project = html_title = "Tabular reinforcement learning"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb"]
html_theme = "furo"
html_show_copyright = False
html_scaled_image_link = False
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
default_role = "code"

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
CHANGELOG
```
"""


def add_contents(app, name, source):
    if name == root_doc:
        source[0] += CONTENTS


def add_alt_text(app, name, source):
    """Put each picture's alt text where MyST-NB reads it, which is in the cell's metadata."""
    if not name.startswith("notebooks/"):
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        outputs = cell.get("outputs", [])
        pictures = [output.get("metadata", {}).get("image/png", {}) for output in outputs]
        if alts := [picture["alt"] for picture in pictures if "alt" in picture]:
            cell["metadata"]["mystnb"] = {"image": {"alt": " ".join(alts)}}
            # The hidden descriptions are for JupyterLab. Here they would be read out twice.
            cell["outputs"] = [output for output in outputs if not is_description(output)]
    source[0] = json.dumps(notebook)


def is_description(output):
    return 'class="rlkit-alt"' in "".join(output.get("data", {}).get("text/html", ""))


def write_index(app, error):
    if not error:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("source-read", add_alt_text)
    app.connect("build-finished", write_index)
