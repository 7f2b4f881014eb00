"""A mirror that serves only HTML, with no upload times."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import requests

from hf_compat.package_index import project_files

PAGE = """<a href="../a_b-1.0.tar.gz#sha256=00" data-yanked="">a_b-1.0.tar.gz</a>
<a href="/a_b-2.0-py3-none-any.whl" data-requires-python="&gt;=3.9" data-core-metadata="true">x</a>
<a href="a_b-0.1-py2.7.egg">a_b-0.1-py2.7.egg</a>"""


def test_a_plain_mirror_is_read(tmp_path, monkeypatch):
    (tmp_path / "a-b").mkdir()
    (tmp_path / "a-b/index.html").write_text(PAGE)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("UV_DEFAULT_INDEX", url)
        old, new, egg = project_files("A_b", 10)
        with pytest.raises(requests.RequestException, match="404"):
            project_files("other", 10)
        server.shutdown()
    assert (old.url, old.version, old.is_yanked) == (f"{url}/a_b-1.0.tar.gz", "1.0", True)
    assert (new.requires_python, new.has_metadata, new.upload_time) == (">=3.9", True, None)
    assert egg.version is None


@pytest.mark.parametrize("form", ["{}", "file://{}", "own={}", "in uv.toml"])
def test_an_index_may_be_a_folder(tmp_path, monkeypatch, form):
    (tmp_path / "a-b").mkdir()
    (tmp_path / "a-b/index.html").write_text(PAGE)
    (tmp_path / "uv.toml").write_text("[[index]]\nurl = '.'\ndefault = true\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", form.format(tmp_path) if "{}" in form else "")
    monkeypatch.delenv("UV_INDEX_URL", raising=False)
    assert [each.version for each in project_files("a-b", 10)] == ["1.0", "2.0", None]
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(requests.RequestException, match="offline"):
        project_files("a-b", 10)


def test_a_busy_index_is_asked_again(tmp_path, monkeypatch):
    (tmp_path / "a-b").mkdir()
    (tmp_path / "a-b/index.html").write_text(PAGE)
    refusals = [429, 503]

    class Busy(SimpleHTTPRequestHandler):
        def do_GET(self):
            return self.send_error(refusals.pop()) if refusals else super().do_GET()

    with HTTPServer(("127.0.0.1", 0), partial(Busy, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}")
        assert (len(project_files("a-b", 10)), refusals) == (3, [])
        server.shutdown()
