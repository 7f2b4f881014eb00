import mimetypes
import shutil
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.question.options import open_store
from hf_compat.web.site.pages import Site

# A page is rendered when it is first asked for, which takes long on a busy machine.
PATIENCE = 45_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def library():
    return open_store(SHIPPED_RESULTS, "cpu")


@pytest.fixture(scope="session")
def site(library):
    return Site(library)


@pytest.fixture(scope="session")
def file_of(site):
    return cache(lambda name: site.files[name]())


@pytest.fixture(scope="session")
def static(site, file_of):
    """The site below a path, as a static host has it. Writing all of it would take minutes."""
    file_of("symbols/aa.js")  # the first of these compiles them all

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            name = unquote(self.path).removeprefix("/compat/") or "index.html"
            status, name = (200, name) if name in site.files else (404, "404.html")
            content = file_of(name)
            self.send_response(status)
            self.send_header("Content-Type", mimetypes.guess_type(name)[0])
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Host, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/compat/"
        server.shutdown()


@pytest.fixture(params=["static", "service"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def tab():
    """One for all tests, since opening another takes longer than most of them."""
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*quiet, "--disable-gpu"])
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def page(tab):
    """Fails on a script's error, and on any request that leaves the folder or the service."""
    trouble, local = [], ("file:", "data:", "http://127.0.0.1:")
    listeners = {
        "pageerror": lambda each: trouble.append(each),
        "request": lambda each: each.url.startswith(local) or trouble.append(each.url),
    }
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 900, "height": 600})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []
