"""Time and memory of the command as a whole process."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

REPEATS = 9
DISK_BUDGET = 20 * 10**9  # random stacks bring dozens of torch builds
# A child's peak memory starts at its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def environment(scratch: Path) -> dict[str, str]:
    """Bytecode is kept, as it is in an installed copy."""
    return {
        **os.environ,
        "COMPAT_HOME": str(scratch / "home"),
        "COMPAT_CACHE": str(scratch / "cache"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        "UV_OFFLINE": "1",
    }


def once(scratch: Path, *arguments: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "hf_compat", *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, *command],
        env=environment(scratch),
        stdout=subprocess.PIPE,
        check=True,
    )
    status, seconds, kilobytes = map(float, done.stdout.split())
    if status == 2:
        raise SystemExit(f"{' '.join(command)} gave no answer")
    return seconds, kilobytes / 1024


def median(scratch: Path, *arguments: object, repeats: int = REPEATS) -> tuple[float, float]:
    runs = [once(scratch, *arguments) for _ in range(repeats)]
    seconds, memory = map(statistics.median, zip(*runs, strict=True))
    return seconds, memory


def typical(scratch: Path, *arguments: object, repeats: int = REPEATS) -> str:
    return "{:.2f} s, {:.0f} MB".format(*median(scratch, *arguments, repeats=repeats))


def uv_compile(requirements: Sequence[str], python: str) -> float:
    """Seconds for `uv pip compile` with an empty cache."""
    command = [find_uv_bin(), "pip", "compile", "-", "--no-cache", f"--python-version={python}"]
    started = time.perf_counter()
    subprocess.run(command, input="\n".join(requirements).encode(), capture_output=True, check=True)
    return time.perf_counter() - started
