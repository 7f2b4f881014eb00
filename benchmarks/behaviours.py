"""Ordinary uses on four stacks a year apart: what reading finds, and what migrate mends."""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import pairwise
from pathlib import Path

from hf_compat.migration import passes
from hf_compat.rehearsal import environments
from hf_compat.rehearsal.environments import Ready
from hf_compat.runner import uv
from hf_compat.runner.uv_lock import resolve
from hf_compat.scripts.api import read_script_text

USES = Path(__file__).with_name("uses")
_DAYS = {
    date(2024, 1, 15): "2.1.2",
    date(2025, 1, 31): "2.6.0",
    date(2026, 1, 15): "2.8.0",
    date(2026, 12, 20): "2.8.0",
}
_PREAMBLE = (USES / "preamble.txt").read_text()
_FIRST_LINE = _PREAMBLE.count("\n") + 1
Outcomes = dict[str, dict[str, str]]


def scripts_of(draw: str) -> dict[str, str]:
    parts = re.split(r"(?m)^## (\S+)\n", (USES / f"{draw}.txt").read_text())[1:]
    return {name: _PREAMBLE + code for name, code in zip(parts[::2], parts[1::2], strict=True)}


def stacks() -> list[Ready]:
    names = ["transformers", "trl", "peft", "datasets", "accelerate", "rich"]
    locks = (resolve([*names, f"torch=={e}"], "3.11", until=day) for day, e in _DAYS.items())
    return [environments.install(each, "3.11", lambda _: None) for each in locks]


def run(scripts: Mapping[str, str], stack: Ready, scratch: Path) -> Outcomes:
    folder = _laid_out(scripts, scratch)
    settings = {"MODEL": str(scratch / "model"), "HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    command = [stack.interpreter, "-I", str(Path(__file__).with_name("use_driver.py")), str(folder)]
    variables = {**os.environ, **settings, "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=variables, capture_output=True, check=True)
    return {name: json.loads((folder / f"{name}.json").read_text()) for name in scripts}


def _laid_out(scripts: Mapping[str, str], scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for name, text in scripts.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def _flagged_by_ty(scripts: Mapping[str, str], stack: Ready, scratch: Path) -> set[str]:
    """Those with an error in the use's own lines."""
    folder = _laid_out(scripts, scratch)
    options = ["--python", stack.interpreter, "--output-format=concise", "--exit-zero"]
    printed = uv.run("tool", "run", "ty", "check", *options, folder)
    errors = re.findall(r"([\w-]+)\.py:(\d+):\d+: error", printed)
    return {name for name, line in errors if int(line) >= _FIRST_LINE}


def _reading(
    scripts: Mapping[str, str], ready: list[Ready], ran: list[Outcomes], scratch: Path
) -> Iterator[str]:
    counts, codes = Counter[str](), {name: read_script_text(e) for name, e in scripts.items()}
    for stack, outcomes in zip(ready, ran, strict=True):
        by_ty = _flagged_by_ty(scripts, stack, scratch)
        for name, code in codes.items():
            kind = "crash" if "error" in outcomes[name] else "run"
            is_found = any(each.certain for each in code.findings(stack.versions))
            counts.update([kind, *[f"{kind} read"][:is_found], *[f"{kind} ty"][: name in by_ty]])
            if is_found != (kind == "crash"):
                yield f"  wrong on {stack.versions['transformers']}: {name}, {outcomes[name]}"
    for (old, before), (new, after) in pairwise(zip(ready, ran, strict=True)):
        for name in (e for e in codes if "result" in before[e] and "result" in after[e]):
            kind = "same" if before[name] == after[name] else "silent"
            met = codes[name].silent_changes(old.versions, new.versions)
            is_found = any(each.line >= _FIRST_LINE for each in met)
            counts.update([kind, *[f"{kind} read"][:is_found]])
            if is_found != (kind == "silent"):
                values = f"{before[name]['result']} then {after[name]['result']}"
                yield f"  wrong up to {new.versions['transformers']}: {name}, {values}"
    yield f"crashes found: {counts['crash read']} of {counts['crash']}; by ty {counts['crash ty']}"
    yield f"runs flagged: {counts['run read']} of {counts['run']}; by ty {counts['run ty']}"
    yield f"silent changes found: {counts['silent read']} of {counts['silent']}"
    yield f"unchanged uses flagged as changed: {counts['same read']} of {counts['same']}"


def _migrating(
    scripts: Mapping[str, str], ready: list[Ready], ran: list[Outcomes], scratch: Path
) -> Iterator[str]:
    """To the newest stack, from the second if the use runs there, and else from the first."""
    starts = {e: next((at for at in (1, 0, 2) if "result" in ran[at][e]), None) for e in scripts}
    migrated, listed, counts, here = {}, set(), Counter[str](), os.getcwd()
    os.chdir(_laid_out(scripts, scratch))
    for name, start in ((name, at) for name, at in starts.items() if at is not None):
        file, versions = f"{name}.py", (ready[start].versions, ready[-1].versions)
        found = passes.rewritten(passes.read([file]), [file], *versions, unsafe=False)
        migrated[name] = found.contents.get(file, scripts[name].encode()).decode()
        listed |= {name} if found.left else set()
    os.chdir(here)
    for name, now in run(migrated, ready[-1], scratch).items():
        before = ran[starts[name] or 0][name]
        has_changed = before != ran[-1][name]
        kind = "same" if now == before else "listed" if name in listed else "unsaid"
        kind = "harmed" if kind == "unsaid" and now != ran[-1][name] and "result" in now else kind
        counts[kind if has_changed or now != before else "unchanged"] += 1
        if kind != "same":
            yield f"  {kind}: {name}, {before} then {now}"
    changed = counts.total() - counts["unchanged"]
    yield f"of {changed} that change, migrate mends {counts['same']} and lists {counts['listed']}"
    yield f"it says nothing of {counts['unsaid']}, and gives another result for {counts['harmed']}"


def measure() -> Iterator[str]:
    ready = stacks()
    yield f"transformers {', '.join(each.versions['transformers'] for each in ready)}"
    for draw in os.environ.get("DRAWS", "tuned unseen").split():
        scripts = scripts_of(draw)
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
            run({}, ready[0], scratch := Path(folder))  # the oldest stack writes the model
            ran = list(pool.map(run, [scripts] * len(ready), ready, [scratch] * len(ready)))
            yield f"the {draw} draw, of {len(scripts)} uses"
            yield from _reading(scripts, ready, ran, scratch)
            yield from _migrating(scripts, ready, ran, scratch)
