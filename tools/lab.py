"""Driving a real JupyterLab, on loopback, from headless Chromium."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright


@contextmanager
def jupyterlab(folder: Path) -> Iterator[Callable[[str], AbstractContextManager[Page]]]:
    """Serve a folder, and yield a function that opens one of its notebooks in a new page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token, private = secrets.token_hex(), Path(folder, ".jupyter")
    places = "JUPYTER_DATA_DIR", "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"
    environment = os.environ | {name: str(private / name) for name in places}
    options = "--no-browser --allow-root --expose-app-in-browser --ip=127.0.0.1 --log-level=50"
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", f"--port={port}", *options.split()],
        cwd=folder,
        env=environment | {"JUPYTER_TOKEN": token},
    )
    try:
        wait_for(port)
        with sync_playwright() as playwright:
            # With no Chromium on the PATH, Playwright looks for the one that it installs.
            path = os.environ.get("CHROMIUM") or shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=path)

            @contextmanager
            def open_notebook(name: str) -> Iterator[Page]:
                # JupyterLab would remember the last page's theme.
                shutil.rmtree(private / "JUPYTERLAB_SETTINGS_DIR", ignore_errors=True)
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.set_default_timeout(30_000)
                page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset")
                page.wait_for_function(f"window.jupyterapp && {KERNEL}?.status === 'idle'")
                try:
                    yield page
                finally:
                    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
                    page.close()

            yield open_notebook
    finally:
        server.terminate()
        server.wait()


KERNEL = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"


def wait_for(port: int) -> None:
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start.")


def command(page: Page, name: str, **arguments: object) -> None:
    page.evaluate(
        "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
    )


def run_all(page: Page) -> None:
    command(page, "notebook:run-all-cells")
    page.wait_for_function(f"{KERNEL}.status === 'idle'")
    page.wait_for_timeout(1_000)  # JupyterLab scrolls to the last cell and focuses it


@contextmanager
def picture_changes(panel: Locator) -> Iterator[None]:
    """Wait, after the block, until the panel shows a new picture and is no longer busy."""
    image = panel.locator("img").element_handle()
    before = image.get_attribute("src")
    yield
    panel.page.wait_for_function(
        "([i, old]) => i.src !== old && i.complete && i.naturalWidth && !i.closest('.rlkit-busy')",
        arg=[image, before],
    )
