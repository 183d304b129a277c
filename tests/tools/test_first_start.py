"""A student's first five minutes: what is compiled ahead, and how the rest is announced."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from course import cells
from jupyter_client.manager import start_new_kernel

TOOLS = Path(__file__).parents[2] / "tools"


def test_warming_leaves_the_first_notebook_nothing_to_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    subprocess.run([sys.executable, TOOLS / "warm.py"], check=True)
    warmed = set(tmp_path.rglob("*.nbc"))
    assert warmed
    code = "\n".join(cell.source for cell in cells("00") if cell.cell_type == "code")
    subprocess.run([sys.executable, "-c", code], check=True)
    assert set(tmp_path.rglob("*.nbc")) == warmed


def test_the_server_is_private_and_has_the_whole_course(tmp_path, monkeypatch):
    pytest.importorskip("jupyterlab")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    for name in "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("JUPYTER_TOKEN", raising=False)
    options = "--no-browser", f"--port={port}", "--port-retries=0"
    server = psutil.Popen([sys.executable, TOOLS / "start.py", *options], cwd=tmp_path)

    def get(path):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as response:
            return response.url

    try:
        for _ in range(600):
            try:
                get("/api")
                break
            except URLError:
                time.sleep(0.1)
        (file,) = tmp_path.glob("jpserver-*.json")
        details = json.loads(file.read_text(encoding="utf-8"))
        assert details["hostname"] == "127.0.0.1"
        token = f"?token={details['token']}"
        assert "notebooks/00_start_here.ipynb" in get(f"/{token}").replace("%2F", "/")
        get(f"/api/contents/docs/install.md{token}")
        with pytest.raises(HTTPError, match="403") as refusal:
            get("/api/contents/docs/install.md")
        refusal.value.close()
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


SET_UP = """
import ipywidgets, numba, numpy as np, time
from concurrent.futures import ThreadPoolExecutor
from rlengine.support.kernels import kernel

def same(x):
    return x

@numba.extending.overload(same)
def slow_to_compile(x):  # since nothing is said about a short wait
    time.sleep(0.5)
    return lambda x: x

@kernel
def inner(x):
    return same(x) + 1

@kernel
def outer(x):
    return 2 * inner(x)

def in_a_thread(x):
    return ThreadPoolExecutor().submit(outer, x).result()
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # Numba keeps a cell's functions in IPython's cache, which either of the last two may place.
    places = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "IPYTHONDIR"
    environment = os.environ | dict.fromkeys(places, str(tmp_path_factory.mktemp("cache")))
    manager, client = start_new_kernel(env=environment, cwd=TOOLS.parent)
    client.execute_interactive(SET_UP)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def shown(client, request):
    """All that the kernel displays or prints in answer to a request, in order."""
    texts = []
    while True:
        message = client.get_iopub_msg(timeout=60)
        content = message["content"]
        if message["parent_header"].get("msg_id") != request:
            continue
        if content.get("execution_state") == "idle":
            return texts
        if message["msg_type"].endswith("display_data"):
            texts.append(content["data"]["text/html"])
        elif message["msg_type"] == "stream":
            texts.append(content["text"])


@pytest.mark.parametrize("call", ["outer(1)", "in_a_thread(1.0)"])
def test_compiling_is_announced_once_and_then_wiped(client, call):
    blank, notice, last = shown(client, client.execute(call))
    assert "Compiling" in notice
    assert blank == last == ""


def test_a_cell_has_one_line_however_much_it_compiles(client):
    texts = shown(client, client.execute("outer(np.uint8(1)); outer(np.int8(1))"))
    assert [bool(text) for text in texts] == [False, True, False, True, False]


def test_nothing_is_said_about_compiled_code_or_about_other_peoples(client):
    shown(client, client.execute("outer(True)"))
    code = "print(outer(True), numba.njit(lambda: 5)(), end='')"
    assert shown(client, client.execute(code)) == ["4 5"]


def test_nothing_is_said_while_a_widget_works(client):
    code = """
button = ipywidgets.Button()
button.on_click(lambda _: print(in_a_thread(1j), end=""))
print(button.model_id, end="")
"""
    (button,) = shown(client, client.execute(code))
    click = {"comm_id": button, "data": {"method": "custom", "content": {"event": "click"}}}
    message = client.session.msg("comm_msg", click)
    client.shell_channel.send(message)
    assert shown(client, message["header"]["msg_id"]) == ["(2+2j)"]
