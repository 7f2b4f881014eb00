"""The real client, against a Hub on this machine that can be made to fail."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hf_compat.inputs import hub

OLD, NEW = "a" * 40, "b" * 40
OPEN = """
from hf_compat.inputs.checkpoints import open_checkpoint
found = open_checkpoint(__import__("os").environ.get("ASKED", "some/model"))
print(found.revision, found.config["commit"], found.is_listed_by_hub)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        commit = self.server.commit
        document = {"commit": "text" if "/text/" in self.path else commit}
        if self.path.startswith("/api/"):
            files = [{"rfilename": "config.json"}, {"rfilename": "text/config.json"}]
            document = {"id": "some/model", "sha": commit, "siblings": files}
        body = json.dumps(document).encode()
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(b"blob %d\0%s" % (len(body), body)).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def test_a_model_that_was_read_once_works_offline_and_during_an_outage(tmp_path):
    def opened(commit, status=200, **more):
        server.commit, server.status = commit, status
        url = f"http://127.0.0.1:{server.server_port}"
        env = {**os.environ, "HF_ENDPOINT": url, "HF_HOME": str(tmp_path), **more}
        done = subprocess.run([sys.executable, "-c", OPEN], env=env, capture_output=True, text=True)
        return done.stdout.split() or done.stderr

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert "HTTP 503" in opened(OLD, 503)
        assert opened(OLD) == [OLD, OLD, "True"]
        assert opened(OLD, 503) == [OLD, OLD, "False"]
        # The ref stays with the snapshot that may hold the user's weights.
        assert opened(NEW) == [NEW, NEW, "True"]
        assert opened(NEW, HF_HUB_OFFLINE="1") == [OLD, OLD, "False"]
        assert opened(NEW, ASKED="some/model/text") == [NEW, "text", "True"]
        server.shutdown()


def test_an_error_with_no_response_is_explained(monkeypatch):
    class HfHubHTTPError(OSError):
        response = None

    def fail(*arguments, **options):
        raise HfHubHTTPError("no answer")

    monkeypatch.setattr("huggingface_hub.model_info", fail)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with pytest.raises(hub.ToolError, match="cannot be reached: no answer"):
        hub.snapshot("some/uncached-model", None, "", bool)
