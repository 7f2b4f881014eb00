"""`--run`: installs a lock, rehearses the entry point, and moves on from a failure."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from hf_compat.answers import Move
from hf_compat.catalog.reviving import distributions_of, modules_of
from hf_compat.errors import ToolError, UnresolvableError
from hf_compat.inputs.requirement_files.entries import canonical
from hf_compat.rehearsal import environments
from hf_compat.rehearsal.api import DEFAULT_MEMORY, Rehearsal, Rehearsing
from hf_compat.rehearsal.environments import Ready
from hf_compat.rehearsal.run import Stage
from hf_compat.revive.entry_points import EntryPoint
from hf_compat.revive.lock import Locker
from hf_compat.revive.moving import settled
from hf_compat.verdict.judge import Judge, Judgement

_STEPS_BACK = (45, 180, 365)  # days; authors seldom upgrade on the day that they commit
_OWN_FAULT = re.compile(
    r"\n +(raise|assert) |No module named '\w+'|attempted relative import|\nNameError"
    r"|unrecognized arguments"
)
_MOST_TRIES, _MOST_REPEATS = 8, 4


def proven(
    judge: Judge,
    locker: Locker,
    judgement: Judgement,
    entry: EntryPoint,
    stand_ins: tuple[Mapping[str, str], Mapping[str, str]],
    end: float,
    progress: Callable[[str], None],
) -> tuple[Judgement, Rehearsal]:
    """The first that passes, or else the last try that only added packages."""
    steps, unrun = iter(_STEPS_BACK), set[str]()
    kept: tuple[Judgement, Rehearsal, list[Move]] | None = None
    first_day, first_moved, errors = locker.day, dict(locker.moved), list[str]()
    sources = [*locker.needs.sources, *([os.curdir] if locker.needs.is_package else [])]
    for _ in range(_MOST_TRIES):
        setup, parts = judgement.setup, locker.library.catalog.dependencies
        pins = {k: e for k, e in setup.versions.items() if not parts.comes_with_torch(k)}
        pins = {name: each for name, each in pins.items() if name not in unrun}
        try:
            ready = environments.install(pins, setup.target.python, progress)
        except ToolError as error:
            failed = re.search(r"Failed to (?:download and )?build `([\w.-]+)", str(error))
            if not failed or failed[1] in unrun:
                raise
            unrun.add(failed[1])
            continue
        ready = ready._replace(left_out=(*locker.built, *sorted(unrun)))
        with tempfile.TemporaryDirectory(prefix="compat-") as folder:
            ready = environments.with_sources(ready, sources, Path(folder), progress)
            left = max(end - time.monotonic(), 60)
            places = Path.cwd(), Path(folder).resolve()
            stage = Stage([entry.command], *places, *stand_ins, left, DEFAULT_MEMORY, progress)
            rehearsing = Rehearsing(locker.library, stage)
            found = rehearsing.answer(ready, None)
        if found.verdict == "verified":
            return judgement, found
        found = _unless_incomplete(
            found, entry, [e for e in locker.needs.sources if e in ready.left_out]
        )
        if (locker.day, locker.moved) == (first_day, first_moved):
            kept = judgement, found, list(locker.moves)
        error_text = found.findings[0].error if found.findings else found.obstacle
        progress(f"It did not pass: {' '.join(error_text.split())[:200]}")
        errors.append(error_text)
        if time.monotonic() > end or errors.count(error_text) == _MOST_REPEATS:
            break
        if (name := _missing(error_text)) and name not in {*setup.versions, *locker.names}:
            locker.needs.added[name] = "the rehearsal needed it"
        elif "deepspeed" in pins and _is_in_deepspeed(found):
            unrun.add("deepspeed")  # many of its releases do not even import without a GPU
            continue
        elif errors.count(error_text) == 1 and _follow_diagnosis(locker, rehearsing, ready, found):
            pass
        elif may_be_the_versions(found) and (days := next(steps, None)):
            locker.day -= timedelta(days=days)
            locker.moves = [e for e in locker.moves if not (e.new and e.package in locker.moved)]
            locker.moved.clear()  # they would hold the lock at their own days
            reason = f"the rest is as of {locker.day}, since a rehearsal failed: {error_text[:200]}"
            locker.moves.append(Move("", None, None, reason))
        else:
            break
        try:
            judgement = settled(judge, locker)
        except (UnresolvableError, ToolError):
            break
    if kept is None:
        raise ToolError(f"the lock does not install: {', '.join(sorted(unrun))} failed to build.")
    locker.day, locker.moves = first_day, kept[2]
    return kept[0], kept[1]


def _follow_diagnosis(
    locker: Locker, rehearsing: Rehearsing, ready: Ready, found: Rehearsal
) -> bool:
    """Whether the error has a known way out, which the lock then takes."""
    error = found.record.error if found.verdict == "broken" else None
    match = rehearsing.diagnosed(ready, error.traceback) if error else None
    pins = dict(re.findall(r"([\w.-]+)==([\w.]+)", match.install)) if match else {}
    pins = {name: e for name, e in pins.items() if ready.versions.get(name, e) != e}
    if not (match and pins) or pins.keys() & locker.question.constraints.keys():
        return False
    if locker.lock_with(pins, locker.day) is None:
        return False
    reason = f"a rehearsal failed: {match.summary}"
    locker.moves += [Move(name, ready.versions[name], e, reason) for name, e in pins.items()]
    return True


def _unless_incomplete(found: Rehearsal, entry: EntryPoint, lacking: Sequence[str]) -> Rehearsal:
    """A failure is no fault of the lock if a blank in the command, or a source, may explain it."""
    error = found.findings[0].error if found.findings else ""
    if blank := next((each for each in entry.blanks if each in error), None):
        obstacle = f"{error}. Fill in {blank}, and run compat rehearse on the command."
    elif lacking and "No module named" in error and not _missing(error):
        obstacle = f"{error}. It may be in {', '.join(lacking)}, which could not be installed."
    else:
        return found
    return replace(found, verdict="untested", findings=(), obstacle=obstacle)


def _missing(error: str) -> str | None:
    """Only a package whose modules are known. A message may name any."""
    if module := re.search(r"No module named '(\w+)", error):
        return next(iter(distributions_of(module[1])), None)
    advised = re.search(
        r"pip install (?:-U )?['\"]?([\w.-]*\w)|metadata was found for (\S+)", error
    )
    name = canonical(advised[1] or advised[2]) if advised else ""
    return name if name in modules_of() else None


def may_be_the_versions(found: Rehearsal) -> bool:
    """Not what the project's own code raises on purpose, or an import that no release brings."""
    if found.verdict != "broken":
        return False
    error = found.record.error
    last_frame = error.traceback.rpartition('  File "')[2] if error else ""
    if error and "/lib/python" in last_frame.partition("\n")[0]:
        return True
    return not _OWN_FAULT.search(last_frame or found.findings[0].error)


def _is_in_deepspeed(found: Rehearsal) -> bool:
    record = found.record
    text = record.error.traceback if record.error else record.output
    return "-packages/deepspeed/" in text or record.obstacle.startswith("deepspeed")
