"""Time and memory of the command as a whole process."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

REPEATS = 9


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
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment(scratch), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 2:
        raise SystemExit(f"{' '.join(command)} gave no answer")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def typical(scratch: Path, *arguments: object, repeats: int = REPEATS) -> str:
    runs = [once(scratch, *arguments) for _ in range(repeats)]
    seconds, memory = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds:.2f} s, {memory:.0f} MB"
