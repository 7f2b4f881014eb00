"""A package index on this machine, which serves small wheels and sdists by range."""

import io
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.fetched, self.failing = {}, set(), set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def wheel(self, package, version, files, requires=()):
        stem, buffer = f"{package.replace('-', '_')}-{version}", io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, text in files.items():
                archive.writestr(path, dedent(text))
            lines = "".join(f"Requires-Dist: {each}\n" for each in requires)
            archive.writestr(f"{stem}.dist-info/METADATA", lines)
        self.files[f"/{package}/{stem}-py3-none-any.whl"] = buffer.getvalue()

    def sdist(self, package, version, files):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(f"{package}-{version}/{path}")
                member.size = len(body := dedent(text).encode())
                archive.addfile(member, io.BytesIO(body))
        self.files[f"/{package}/{package}-{version}.tar.gz"] = buffer.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, status, headers = self.server, 200, {"Content-Type": "text/html"}
        links = [f'<a href="{e}">x</a>' for e in mirror.files if e.startswith(self.path)]
        if not links or self.path in mirror.failing:
            self.send_error(404)
            return
        body = mirror.files.get(self.path, "".join(links).encode())
        if self.path in mirror.files:
            mirror.fetched.add(self.path.rpartition("/")[2])
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, last = int(span[1]), min(int(span[2] or len(body)), len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
