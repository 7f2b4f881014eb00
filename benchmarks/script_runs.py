"""Real runs of scripts on stacks. Each is remembered, so that scoring again costs nothing."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from benchmarks.processes import DISK_BUDGET
from hf_compat import locations
from hf_compat.runner.disk import downloads
from hf_compat.runner.environments import install_reusing, spare
from hf_compat.store.records import Stack

DRIVER = Path(__file__).with_name("script_driver.py")
_SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "TRITON_INTERPRET": "1",
}


class Ending(msgspec.Struct):
    error: str  # empty for a pass
    frames: list[tuple[str, int, str]]  # file, line, function


@contextmanager
def _installed(stack: Stack) -> Iterator[Path]:
    with spare() as place, downloads(stack.versions["torch"], DISK_BUDGET) as cache:
        yield install_reusing(stack, place, cache)


def errors(stack: Stack, programs: Sequence[str]) -> list[str]:
    """The last line that each leaves on stderr, or nothing if it passes."""
    if not programs:
        return []
    with _installed(stack) as python, tempfile.TemporaryDirectory() as work:
        settings = {**os.environ, **_SETTINGS}
        runs = [
            subprocess.run(
                [python, "-c", e], cwd=work, env=settings, capture_output=True, text=True
            )
            for e in programs
        ]
    return [e.stderr.strip().rpartition("\n")[2] if e.returncode else "" for e in runs]


def endings(stack: Stack, scripts: Sequence[Path]) -> dict[Path, Ending]:
    folder, bytecode = locations.cache() / "script-runs", locations.cache() / "bytecode"
    for each in (folder, bytecode):
        each.mkdir(parents=True, exist_ok=True)
    records = {
        script: folder / f"{stack.id}-{hashlib.sha256(script.read_bytes()).hexdigest()[:16]}.json"
        for script in scripts
    }
    if missing := [script for script, record in records.items() if not record.exists()]:
        with _installed(stack) as python, tempfile.TemporaryDirectory() as work:
            done = subprocess.run(
                [python, DRIVER, bytecode, *missing],
                cwd=work,
                env={**os.environ, **_SETTINGS, "HF_HOME": work},
                capture_output=True,
                check=True,
            )
        for script, ending in msgspec.json.decode(done.stdout, type=dict[str, Ending]).items():
            records[Path(script)].write_bytes(msgspec.json.encode(ending))
    return {
        e: msgspec.json.decode(record.read_bytes(), type=Ending) for e, record in records.items()
    }
