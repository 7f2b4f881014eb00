"""Runs a command once, within its limits, and reads what it recorded."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hf_compat import locations
from hf_compat.answers import Location
from hf_compat.errors import UsageError
from hf_compat.rehearsal.command import Command, as_started, write_shims
from hf_compat.rehearsal.environments import Ready
from hf_compat.rehearsal.record import Record, Replaced, read_journal
from hf_compat.rehearsal.sandbox import Sandbox, sandbox

STEPS, ROWS, MORE_ROWS, WIDER = 3, 32, 1024, 8
_OUTPUT_KEPT = 12_000
_SITE = locations.PROBES / "rehearsal/site"
_SETTINGS = {
    "CUDA_VISIBLE_DEVICES": "",
    "DS_ACCELERATOR": "cpu",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "MPLBACKEND": "agg",
    **dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK", "TORCHDYNAMO_DISABLE"), "1"),
    "HYDRA_FULL_ERROR": "1",
    **dict.fromkeys(("WANDB_MODE", "COMET_MODE", "SWANLAB_MODE"), "disabled"),
    "NEPTUNE_MODE": "debug",
    "CLEARML_OFFLINE_MODE": "1",
}
_NETWORK = ("HF_ENDPOINT", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
_DROPPED = ("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "RANK", "LOCAL_RANK", "WORLD_SIZE")


@dataclass(frozen=True)
class Stage:
    """What the runs of one rehearsal share. The first builds the stand-ins that the others load."""

    words: Sequence[str]
    project: Path
    stand_ins: Path
    models: Mapping[str, str]  # by the name that each replaces; "" for any that cannot be had
    data: Mapping[str, str]
    timeout: float
    memory: int
    progress: Callable[[str], None]
    edited: Mapping[str, bytes] = field(default_factory=dict)  # files, for a run that follows
    edited_words: Sequence[str] = ()


class Size(NamedTuple):
    ranks: int = 2
    rows: int = ROWS
    cuts_batches: bool = False  # in a loop of the user's own, whose code may rely on their size
    widening: int = 1  # of the stand-ins
    keeps_depth: bool = False  # for code that picks layers by their numbers


def run(stage: Stage, ready: Ready, size: Size, *, follows: bool) -> Record:
    """One that `follows` another starts from that one's weights."""
    with tempfile.TemporaryDirectory(prefix="compat-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        journal, output = scratch / "journal.jsonl", scratch / "output.log"
        journal.touch()
        kept = [stage.stand_ins, _bytecode(), _hub_cache()]
        box = sandbox(stage.project, scratch, kept)
        request = {
            "journal": str(journal),
            "stand_ins": str(stage.stand_ins),
            "writable": list(map(str, box.writable)),
            "started": time.time(),
            "network": {each: os.environ.get(each, "") for each in _NETWORK},
            "steps": STEPS,
            **size._asdict(),
            "follows": follows,
            "models": stage.models,
            "data": stage.data,
        }
        (scratch / "request.json").write_text(json.dumps(request), encoding="utf-8")
        variables = _variables(scratch, ready, box)
        words = stage.edited_words if follows and stage.edited_words else stage.words
        command = as_started(words, scratch, variables["PATH"], stage.edited if follows else {})
        copying = _copying(stage.edited if follows else {}, scratch, box)
        record = Record(ready.versions, ready.python)
        with output.open("wb") as log:
            process = subprocess.Popen(
                [*box.prefix, *copying, *map(box.path_in, command.words)],
                cwd=box.path_in(os.getcwd()),
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        _watch(process, stage, record, journal)
        read_journal(journal, record, lambda *place: _shown(box, command, scratch, *place))
        record.files = [box.path_out(each) for each in record.files]
        with output.open("rb") as log:
            log.seek(max(output.stat().st_size - _OUTPUT_KEPT, 0))
            record.output = box.path_out(log.read().decode(errors="replace"))
    if command.notebook:
        record.replaced.append(Replaced("the notebook's magics and ! lines", "nothing"))
    return record


def _copying(edited: Mapping[str, bytes], scratch: Path, box: Sandbox) -> list[str]:
    """Words that put the edited files in place, inside the sandbox, and then run what follows."""
    steps = []
    for number, (path, content) in enumerate(edited.items()):
        if not Path(path).is_relative_to(box.project):
            raise UsageError(f"{path} is outside the project, so its edits cannot be rehearsed.")
        (copy := scratch / f"edited-{number}").write_bytes(content)
        steps.append(shlex.join(["cp", str(copy), box.path_in(path)]))
    return ["sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"] if steps else []


def _bytecode() -> Path:
    """Kept, since compiling torch anew would take longer than the rest."""
    folder = locations.cache() / "bytecode"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _hub_cache() -> Path:
    from huggingface_hub.constants import HUGGINGFACE_HUB_CACHE

    Path(HUGGINGFACE_HUB_CACHE).mkdir(parents=True, exist_ok=True)
    return Path(HUGGINGFACE_HUB_CACHE).resolve()


def _variables(scratch: Path, ready: Ready, box: Sandbox) -> dict[str, str]:
    write_shims(scratch / "bin", ready.interpreter)
    found = {name: box.path_in(e) for name, e in os.environ.items() if name not in _DROPPED}
    # A project that is meant to be installed is imported from where it lies.
    own = [box.seen_as / "src", box.seen_as] if ready.lacks_project else []
    built = [ready.own_packages] if ready.own_packages else []
    programs = [*(each / "bin" for each in built), Path(ready.interpreter).parent]
    paths = {
        "PATH": [scratch / "bin", *programs, found.get("PATH")],
        "PYTHONPATH": [_SITE, found.get("PYTHONPATH"), *own, *built],
    }
    caches = ("HF_DATASETS_CACHE", "HF_MODULES_CACHE", "TRITON_CACHE_DIR", "MPLCONFIGDIR", "TMPDIR")
    for each in caches:
        (scratch / each).mkdir()
    return {
        **found,
        **_SETTINGS,
        **{name: os.pathsep.join(map(str, filter(None, each))) for name, each in paths.items()},
        **{each: str(scratch / each) for each in caches},
        "MLFLOW_TRACKING_URI": (scratch / "mlflow").as_uri(),
        "PYTHONPYCACHEPREFIX": str(_bytecode()),
        "COMPAT_REHEARSAL": str(scratch / "request.json"),
    }


def _watch(process: subprocess.Popen[bytes], stage: Stage, record: Record, journal: Path) -> None:
    start, told = time.monotonic(), 0
    try:
        while record.exit_code is None and not record.stopped:
            with contextlib.suppress(subprocess.TimeoutExpired):
                record.exit_code = process.wait(0.5)
            record.seconds = round(time.monotonic() - start, 1)
            record.memory = max(record.memory, _memory_of(process.pid))
            if (steps := journal.read_bytes().count(b'{"type": "step"')) > told:
                stage.progress(f"  step {(told := steps)} after {record.seconds:.0f} s")
            if record.exit_code is None and record.seconds > stage.timeout:
                record.stopped = f"it took more than {stage.timeout:.0f} s. Raise --timeout"
            elif record.exit_code is None and record.memory > stage.memory:
                record.stopped = f"it took more than {stage.memory / 1e9:.1f} GB. Raise --memory"
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _memory_of(group: int) -> int:
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,rss="], capture_output=True, text=True)
    rows = (each.split() for each in listed.stdout.splitlines())
    return sum(int(size) * 1024 for member, size in rows if int(member) == group)


def _shown(box: Sandbox, command: Command, scratch: Path, file: str, line: int) -> Location:
    if command.notebook and Path(file).parent == scratch and 0 < line <= len(command.lines):
        cell, within = command.lines[line - 1]
        return Location(command.notebook, within, cell)
    path = Path(box.path_out(file))
    return Location(os.path.relpath(path) if path.is_relative_to(box.project) else str(path), line)
