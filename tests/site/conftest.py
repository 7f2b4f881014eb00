import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def _serving(*options, **environment):
    command = [sys.executable, "-m", "hf_compat", "serve", "--port=0", *map(str, options)]
    env = {**os.environ, "VIRTUAL_ENV": "", "CONDA_PREFIX": "", **environment}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            line = server.stderr.readline()
            assert line.startswith("Serving on http://127.0.0.1:"), line
            yield line.split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def serving():
    return _serving


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with _serving(COMPAT_HOME=str(tmp_path_factory.mktemp("home"))) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def page(browser):
    """Fails on a script's error, and on any request that leaves the folder or the service."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, trouble = context.new_page(), []
    page.on("pageerror", trouble.append)
    local = ("file:", "data:", "http://127.0.0.1:")
    page.on("request", lambda each: each.url.startswith(local) or trouble.append(each.url))
    yield page
    context.close()
    assert trouble == []
