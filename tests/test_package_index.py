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
