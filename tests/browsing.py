"""Chromium and a JupyterLab on loopback, for the tests that need a browser."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
SCREEN = {"width": 1280, "height": 720}
PATIENCE = 120  # seconds: only a failing test waits this long


@contextlib.contextmanager
def chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not found:
        give_up = pytest.fail if os.environ.get("COURSEKIT_REQUIRE_BROWSER") else pytest.skip
        give_up("this test needs a browser, and there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


def new_page(browser, *, allowed):
    """A page that can load only addresses that start with `allowed`. It lists the rest."""
    page = browser.new_page(viewport=SCREEN)
    page.set_default_timeout(PATIENCE * 1000)
    page.refused = []

    def refuse(route):
        page.refused.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(allowed), refuse)
    return page


@contextlib.contextmanager
def jupyterlab(browser, command, home):
    """Run a command that starts JupyterLab, with its settings in `home`, and open its page."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("JUPYTER")}
    for name in ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]:
        env[name] = str(home / name)
    env["JUPYTER_TOKEN"] = secrets.token_hex()
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    options = ["--no-browser", "--port=0", "--expose-app-in-browser"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    log = home / "jupyter.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, *command, *options], cwd=home, env=env, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + PATIENCE
        # Jupyter writes this page after the file that holds its address.
        while not list((home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*-open.html")):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        (details,) = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        address = json.loads(details.read_bytes())["url"]
        page = new_page(browser, allowed=address)
        page.goto(f"{address}?token={env['JUPYTER_TOKEN']}")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")
        yield page
        page.close()
    finally:
        server.terminate()
        server.wait(PATIENCE)
