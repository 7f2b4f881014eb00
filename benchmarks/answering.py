"""`resolve` and `check` on the shipped store, and on one ten times as large."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

import hf_compat
from benchmarks.processes import REPEATS, median, once, uv_compile
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.store.files import RunWriter, read_run, run_files

QUESTIONS = (
    "--model internlm2 --task lora",
    "--task lora --task sft",
    "--model qwen3 --task sft --with trl==0.8.6",
)
LIBRARIES = ("transformers", "trl", "peft", "accelerate", "datasets", "torch")
COPIES = 10


def _enlarged(folder: Path) -> Path:
    """Each copy of a stack differs by a made-up pin, so that it counts as another stack."""
    for run in map(read_run, run_files(SHIPPED_RESULTS)):
        for copy in range(COPIES):
            stack = replace(run.stack, lock=(*run.stack.lock, f"zz-synthetic=={copy}"))
            RunWriter(folder, stack).add(*run.observations)
    return folder


def _pins(path: Path, *changed: str) -> Path:
    """A verified lock, filled up to 300 lines."""
    lock = hf_compat.resolve(tasks="lora,sft", holds="transformers==4.48.3").lock
    pins = dict(each.split("==") for each in (*lock, *changed))
    pins |= {f"package-{number}": "1.0" for number in range(300 - len(pins))}
    path.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
    return path


def measure() -> Iterator[str]:
    uv = statistics.median(uv_compile(LIBRARIES, "3.11") for _ in range(REPEATS))
    yield f"uv pip compile, uncached: {uv:.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        commands = {f"resolve {each}": ["resolve", *each.split()] for each in QUESTIONS}
        locks = {"a verified lock": (), "a lock that needs a fix": ("trl==0.12.1",)}
        for name, changed in locks.items():
            commands[f"check, {name}"] = ["check", "-r", str(_pins(scratch / name, *changed))]
        larger = ("--results", _enlarged(scratch / "larger"))
        for name, store in {"the shipped store": (), "the larger store": larger}.items():
            seconds, memory = once(scratch, "resolve", *store)
            yield f"compiling {name}: {seconds:.1f} s, {memory:.0f} MB"
        for name, command in commands.items():
            seconds, memory = median(scratch, *command)
            slower, more = median(scratch, *command, *larger)
            yield (
                f"{name}: {seconds:.2f} s, {seconds / uv:.2f} of uv's time, {memory:.0f} MB; with "
                f"{COPIES} times the evidence, {slower / seconds:.2f} times as long, {more:.0f} MB"
            )
