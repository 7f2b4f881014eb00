"""`compat resolve` on the shipped store, and on one ten times as large."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from benchmarks.processes import once, typical
from hf_compat.evidence.runs import RunWriter, read_run, run_files
from hf_compat.locations import SHIPPED_RESULTS

QUESTIONS = (
    "--model internlm2 --task lora",
    "--task lora --task sft",
    "--model qwen3 --task sft --with trl==0.8.6",
)
COPIES = 10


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
        once(scratch, "resolve", "--results", scratch / "empty")
        stores = {"shipped": SHIPPED_RESULTS, f"{COPIES} times as large": _enlarged(scratch / "x")}
        for name, store in stores.items():
            commands = {each: ("resolve", *each.split(), "--results", store) for each in QUESTIONS}
            first = [once(scratch, *each) for each in commands.values()]
            seconds, memory = map(max, zip(*first, strict=True))
            yield f"{name}, building the index: {seconds:.2f} s, {memory:.0f} MB"
            for question, command in commands.items():
                yield f"{name}, {question}: {typical(scratch, *command)}"
