"""Answers a second from `compat serve`, with one worker and one connection.

No question is asked twice, but for the last line. The server's own CPU time is read from /proc, so
that the figure also holds on a busy machine.
"""

import http.client
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.processes import environment
from hf_compat.commands.browse import listings
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.question.options import open_store
from hf_compat.snapshot.evidence import Evidence

EACH = 300
WARM_UP = 100  # other questions of the same kind, which bring the evidence into memory
Request = tuple[str, dict[str, object] | None]


def _questions(known: Evidence) -> dict[str, list[Request]]:
    catalog, leader = known.catalog, known.catalog.dependencies.leader
    pairs = [(model.id, task) for model in listings.models(catalog) for task in model.tasks]
    since = catalog.plans.release_day.since
    pins = [f"{leader}=={each.version}" for each in known.releases[leader] if each.date >= since]
    common = ("lora", "sft", "dpo")
    held = [(m, t, pin) for m, t in pairs if m in catalog.families and t in common for pin in pins]
    stacks = [each for each in known.stacks.values() if leader in each.versions]
    logs = {one.traceback for each in stacks for one in each.results.values()} - {""}
    return {
        "resolve, any model and task": [
            (f"/v1/resolve?{urlencode({'model': m, 'task': t})}", None) for m, t in pairs
        ],
        f"resolve, with a {leader} pin": [
            (f"/v1/resolve?{urlencode({'model': m, 'task': t, 'with': e})}", None)
            for m, t, e in held
        ],
        "check, a stored lock for lora": [
            ("/v1/check", {"requirements": "\n".join(each.stack.lock), "tasks": ["lora"]})
            for each in stacks
        ],
        "diagnose, a stored traceback": [("/v1/diagnose", {"log": each}) for each in sorted(logs)],
    }


def _cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _rates(connection: http.client.HTTPConnection, server: int, asked: list[Request]) -> str:
    started, used = time.perf_counter(), _cpu_seconds(server)
    for path, body in asked:
        headers = {"Content-Type": "application/json"}
        method, sent = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, path, sent, headers)
        if not (response := connection.getresponse()).read() or response.status != 200:
            raise SystemExit(f"{path} gave {response.status}")
    wall, cpu = time.perf_counter() - started, _cpu_seconds(server) - used
    return f"{len(asked) / cpu:.0f} a CPU second, {len(asked) / wall:.0f} a second by the clock"


def measure() -> Iterator[str]:
    questions = _questions(open_store(SHIPPED_RESULTS, "cpu").evidence())
    command = [sys.executable, "-m", "hf_compat", "serve", "--port=0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, env=environment(Path(folder)), stderr=subprocess.PIPE) as server,
    ):
        assert server.stderr
        try:
            port = int(server.stderr.readline().rpartition(b":")[2].strip(b"/\n"))
            connection = http.client.HTTPConnection("127.0.0.1", port)
            for kind, every in questions.items():
                asked = random.Random(1).sample(every, min(len(every), WARM_UP + EACH))
                _rates(connection, server.pid, asked[:WARM_UP])
                yield f"{kind}: {_rates(connection, server.pid, asked[WARM_UP:])}"
            again = next(iter(questions.values()))[:1] * 1000
            yield f"one resolve, asked again: {_rates(connection, server.pid, again)}"
        finally:
            server.terminate()
