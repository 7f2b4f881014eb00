"""Resolves a second from `compat serve`, with one worker and one connection."""

import http.client
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import hf_compat
from benchmarks.processes import environment

REQUESTS = 5000


def measure() -> Iterator[str]:
    paths = [f"/v1/resolve?model={each.model}&task={each.task}" for each in hf_compat.table()]
    command = [sys.executable, "-m", "hf_compat", "serve", "--port=0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, env=environment(Path(folder)), stderr=subprocess.PIPE) as server,
    ):
        assert server.stderr
        try:
            port = int(server.stderr.readline().rpartition(b":")[2].strip(b"/\n"))
            connection = http.client.HTTPConnection("127.0.0.1", port)
            for name, count in {"asked for the first time": len(paths), "again": REQUESTS}.items():
                started = time.perf_counter()
                for path in itertools.islice(itertools.cycle(paths), count):
                    connection.request("GET", path)
                    if not (response := connection.getresponse()).read() or response.status != 200:
                        raise SystemExit(f"{path} gave {response.status}")
                rate = count / (time.perf_counter() - started)
                yield f"{len(paths)} questions, {name}: {rate:.0f} a second"
        finally:
            server.terminate()
