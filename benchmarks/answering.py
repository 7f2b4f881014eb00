"""Time and memory of `compat resolve` as a whole process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hf_compat.store.locations import SHIPPED_RESULTS
from hf_compat.store.results import RunWriter, read_run, run_files

QUESTIONS = (
    "--model internlm2 --task lora",
    "--task lora --task sft",
    "--model qwen3 --task sft --with trl==0.8.6",
)
REPEATS = 9
COPIES = 10


def _resolve(question: str, store: Path, scratch: Path) -> tuple[float, float]:
    """Seconds and megabytes. Bytecode is kept, as it is in an installed copy."""
    env = {
        **os.environ,
        "COMPAT_CACHE": str(scratch / "cache"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }
    command = [sys.executable, "-m", "hf_compat", "resolve", *question.split(), "--results", store]
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 2:
        raise SystemExit(f"compat resolve {question} gave no answer")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def _enlarged(folder: Path) -> Path:
    """Each copy of a stack differs by a made-up pin, so that it counts as another stack."""
    for run in map(read_run, run_files(SHIPPED_RESULTS)):
        for copy in range(COPIES):
            stack = replace(run.stack, lock=(*run.stack.lock, f"zz-synthetic=={copy}"))
            RunWriter(folder, stack).add(*run.observations)
    return folder


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "empty" / "runs").mkdir(parents=True)
        _resolve(QUESTIONS[0], scratch / "empty", scratch)
        stores = {"shipped": SHIPPED_RESULTS, f"{COPIES} times as large": _enlarged(scratch / "x")}
        for name, store in stores.items():
            first = [_resolve(question, store, scratch) for question in QUESTIONS]
            seconds, memory = map(max, zip(*first, strict=True))
            yield f"{name}, building the index: {seconds:.2f} s, {memory:.0f} MB"
            for question in QUESTIONS:
                runs = [_resolve(question, store, scratch) for _ in range(REPEATS)]
                seconds, memory = map(statistics.median, zip(*runs, strict=True))
                yield f"{name}, {question}: {seconds:.2f} s, {memory:.0f} MB"
