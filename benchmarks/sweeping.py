"""The sweep against the nox path: the same stacks, one at a time, with no bytecode to start."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from hf_compat.store.files import read_runs

STACKS = [f"release-day-transformers-4.44.{patch}" for patch in (0, 1)]


def _seconds(scratch: Path, store: str, *arguments: str) -> float:
    env = {**os.environ, "COMPAT_CACHE": str(scratch / f"{store}-cache")}
    command = [sys.executable, "-m", *arguments, "--results", str(scratch / store)]
    started = time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True)
    return time.perf_counter() - started


def _outcomes(store: Path) -> dict[object, str]:
    runs = read_runs([store])
    return {(run.stack.id, each.check): each.outcome for run in runs for each in run.observations}


def measure() -> Iterator[str]:
    nox = ["nox", "-s", *(f"probe({name})" for name in STACKS), "--"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        _seconds(scratch, "downloads", *nox, "--probe=import-torch")  # neither path pays for them
        fast = _seconds(scratch, "sweep", "hf_compat", "sweep", *(f"--plan={e}" for e in STACKS))
        slow = _seconds(scratch, "nox", *nox)
        swept, reference = _outcomes(scratch / "sweep"), _outcomes(scratch / "nox")
    differ = sum(swept.get(key) != reference.get(key) for key in {*swept, *reference})
    yield f"{len(STACKS)} stacks, {len(reference)} checks, {differ} outcomes differ"
    yield f"nox {slow:.0f} s, sweep {fast:.0f} s: {slow / fast:.1f} times as fast"
