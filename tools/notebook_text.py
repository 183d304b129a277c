"""Print a notebook as plain text, for `git diff`: its cells, its outputs, and a line per picture.

Usage: python tools/notebook_text.py notebook.ipynb
       python tools/notebook_text.py --install     (have this checkout's git use it)

It needs only the standard library, so it runs with any Python.
"""

import contextlib
import hashlib
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
SCRIPT = "tools/notebook_text.py"
EMBEDDED_PICTURE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")
TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def joined(text: str | list[str]) -> str:
    """A notebook stores text either whole or as a list of lines."""
    return "".join(text)


def digest(content: object) -> str:
    """A few characters that change whenever the content does."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def picture_line(kind: str, content: str | list[str], metadata: Json) -> str:
    width = f", {metadata['width']} wide" if "width" in metadata else ""
    alt = metadata.get("alt", "no alt text")
    return f"[{kind} {digest(joined(content).strip())}{width}] {alt}"


def output_text(output: Json) -> str:
    if output["output_type"] == "stream":
        return joined(output["text"])
    if output["output_type"] == "error":
        return TERMINAL_COLOUR.sub("", f"{output['ename']}: {output['evalue']}")

    data = output["data"]
    if pictures := [kind for kind in data if kind.startswith("image/")]:
        metadata = output.get("metadata", {})
        return "\n".join(
            picture_line(kind, data[kind], metadata.get(kind, {})) for kind in pictures
        )
    if 'class="rlkit-alt"' in joined(data.get("text/html", "")):
        return ""  # it repeats the alt text of the picture that follows
    if "text/plain" in data:
        return joined(data["text/plain"])
    return "\n".join(f"[{kind} {digest(content)}]" for kind, content in data.items())


def cell_lines(cell: Json) -> Iterator[str]:
    """A cell, without its id and its execution count, which tell a reviewer nothing."""
    metadata = f" {json.dumps(cell['metadata'], sort_keys=True)}" if cell["metadata"] else ""
    yield f"# %% {cell['cell_type']}{metadata}"
    yield from joined(cell["source"]).splitlines()
    for name, attachment in cell.get("attachments", {}).items():
        yield f"[attachment {digest(attachment)}] {name}"
    for output in cell.get("outputs", []):
        marker = "#! " if output.get("name") == "stderr" else "#> "
        for line in output_text(output).splitlines():
            yield marker + line
    yield ""


def as_text(content: str) -> str:
    """A notebook file's content as text. One that is broken, as in a merge, stays as it is."""
    try:
        notebook = json.loads(content)
        lines = [line for cell in notebook["cells"] for line in cell_lines(cell)]
        lines.append("# %% metadata")
        lines.append(json.dumps(notebook["metadata"], indent=1, sort_keys=True))
    except (ValueError, KeyError, TypeError, AttributeError):
        return content
    text = "\n".join(lines) + "\n"
    return EMBEDDED_PICTURE.sub(lambda match: f"[picture {digest(match[0])}]", text)


def install() -> None:
    """Define the diff driver that .gitattributes names, if the course is a git checkout."""
    if not (ROOT / ".git").exists():
        return  # a download, perhaps unpacked inside someone else's repository
    # Git runs the command at the top of the checkout. The interpreter is the one behind the
    # virtual environment, so that diffs outlive it. A commit without this script gets the raw file.
    python = shlex.quote(Path(sys.executable).resolve().as_posix())
    command = f'f() {{ if [ -f {SCRIPT} ]; then {python} {SCRIPT} "$1"; else cat "$1"; fi; }}; f'
    with contextlib.suppress(FileNotFoundError):  # git itself is missing
        subprocess.run(["git", "config", "--local", "diff.notebook.textconv", command], cwd=ROOT)


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise SystemExit(__doc__)
    if arguments == ["--install"]:
        install()
        return
    content = Path(arguments[0]).read_text(encoding="utf-8", errors="replace")
    sys.stdout.buffer.write(as_text(content).encode("utf-8", errors="replace"))


if __name__ == "__main__":
    main(sys.argv[1:])
