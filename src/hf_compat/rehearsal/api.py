"""`rehearse`: runs the user's own command on a tiny model, on one set of versions or on two."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from hf_compat.answers import EXIT_CODES, Finding, Match, Verdict
from hf_compat.diagnosis import api as diagnosis
from hf_compat.environment import Environment
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.inputs import project
from hf_compat.inputs.host import folders_upward
from hf_compat.inputs.questions import ALL, every_library, parse_holds
from hf_compat.question.options import File, Folder, Progress, open_store, several, silent
from hf_compat.question.user_versions import read_versions, starting_target
from hf_compat.rehearsal import environments
from hf_compat.rehearsal.bisect import first_with_change
from hf_compat.rehearsal.compare import Difference, compare
from hf_compat.rehearsal.environments import Ready
from hf_compat.rehearsal.outcome import (
    Outcome,
    last_words,
    may_be_the_batches,
    may_be_the_ranks,
    may_be_the_sample,
    may_be_the_size,
    outcome_of,
)
from hf_compat.rehearsal.record import LEFT_OUT, Record, Replaced
from hf_compat.rehearsal.run import MORE_ROWS, WIDER, Size, Stage, run
from hf_compat.rehearsal.sandbox import has_layers
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.solver.upgrade import relocked, upgraded
from hf_compat.store import passes

DEFAULT_TIMEOUT, DEFAULT_MEMORY = 600.0, 8 * 10**9
_COPIED = (
    "This system gives no scratch layer, so the command ran in a copy of the project. Python's "
    "writes elsewhere were refused, but those of other programs could not be."
)
_SAME_REWARDS = "The tiny model's answers all earned the same reward, so no weight was trained."


class Rehearsal(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    exit_code: int
    command: tuple[str, ...]
    findings: tuple[Finding, ...]
    obstacle: str  # why it could not be rehearsed
    replaced: tuple[Replaced, ...]
    record: Record
    baseline: Record | None
    changes: tuple[Difference, ...]
    brought_by: tuple[str, ...]  # under `bisect`: the release, or those among which it is
    notes: tuple[str, ...]


def rehearse(
    command: str | Sequence[str],
    *,
    requirements: File | Iterable[File] = (),
    env: File | None = None,
    python: str | None = None,
    baseline: File | None = None,
    upgrade: str | Iterable[str] = (),
    model: str | Iterable[str] = (),
    data: str | Iterable[str] = (),
    bisect: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress = silent,
    results: Folder | None = None,
) -> Rehearsal:
    """Executes the command. `model` and `data` take a stand-in, or `NAME=STAND-IN`."""
    words = [command] if isinstance(command, str) else list(command)
    if not words:
        raise UsageError("give the command to rehearse after --, as in: -- python train.py")
    if (baseline and several(upgrade)) or (bisect and not (baseline or several(upgrade))):
        raise UsageError("give one of --baseline and --upgrade. --bisect needs one of them.")
    library = open_store(results, "cpu", for_a_run=True)
    models, rows = stand_ins_from(model, "--model"), stand_ins_from(data, "--data")
    new = ready(library, several(requirements), env, python, progress)
    old = None
    if baseline:
        is_environment = os.path.isdir(baseline) or os.access(baseline, os.X_OK)
        files, folder = ([], baseline) if is_environment else ([os.fspath(baseline)], None)
        old = ready(library, files, folder, None if folder else python or new.python, progress)
    elif several(upgrade):
        old, new = new, upgraded_environment(library, new, several(upgrade), progress)
    with tempfile.TemporaryDirectory(prefix="compat-") as stand_ins:
        stage = Stage(
            words, root(), Path(stand_ins).resolve(), models, rows, timeout, memory, progress
        )
        return Rehearsing(library, stage).answer(new, old, bisect)


def root() -> Path:
    """The repository's top, or else the folder that lists the project's packages."""
    tops = (each for each in folders_upward(Path()) if (each / ".git").exists())
    return next(tops, project.root()).resolve()


def stand_ins_from(given: str | Iterable[str], flag: str) -> dict[str, str]:
    found = {}
    for name, _, other in (each.rpartition("=") for each in several(given)):
        if os.path.exists(path := os.path.expanduser(other)):
            other = os.path.abspath(path)
        elif (flag == "--data" and Path(other).suffix) or other.startswith((".", "/", "~")):
            raise UsageError(f"{flag}: there is no file or folder {other}.")
        found[name] = other
    return found


def ready(
    library: ResultStore,
    files: Sequence[str],
    env: File | None,
    python: str | None,
    progress: Progress,
) -> Ready:
    folder = None if env is None else os.fspath(env)
    if not files and folder is None:
        folder = project.own_environment()
        files, folder = ([], folder) if folder else project.default_input()
    setup, interpreter = read_versions(library, files, folder, starting_target(python, None))
    if interpreter:
        return environments.as_it_is(interpreter.path)
    if setup.refusal:
        raise UsageError(f"{setup.source} cannot be installed: {setup.refusal}")
    return environments.for_versions(library.catalog, setup, progress)


def upgraded_environment(
    library: ResultStore, old: Ready, specs: Sequence[str], progress: Progress
) -> Ready:
    catalog, target = library.catalog, starting_target(old.python, None)
    named = [each for each in specs if each != ALL]
    wanted = every_library(catalog, old.versions) if ALL in specs else {}
    wanted |= parse_holds(named, catalog, library.locked_packages, "--upgrade")
    moved = upgraded(library.evidence(), Environment("", target, old.versions), wanted).versions
    return environments.install(relocked(catalog, moved, wanted, old.python), old.python, progress)


class Rehearsing:
    def __init__(self, library: ResultStore, stage: Stage) -> None:
        self._library, self._stage = library, stage
        self._size = Size()  # the first run settles it for those that follow

    def _run(self, on: Ready, follows: bool) -> Record:
        record = run(self._stage, on, self._size, follows=follows)
        if may_be_the_batches(record) and not (follows or self._size.cuts_batches):
            self._stage.progress("It took too much memory, so it runs again with smaller batches")
            self._size = self._size._replace(cuts_batches=True)
            record = run(self._stage, on, self._size, follows=follows)
        return record

    def once(self, on: Ready, follows: bool = False) -> tuple[Record, Outcome]:
        stage, packages = self._stage, self._library.catalog.packages
        main = (e for e in packages if packages[e].role == "axis" and e in on.versions)
        stage.progress(
            f"Executing your command with {', '.join(f'{e} {on.versions[e]}' for e in main)}"
        )
        record = self._run(on, follows)
        if may_be_the_ranks(record) and not follows:
            stage.progress("Two ranks did not work on this CPU, so it runs again with one")
            error = record.stopped or (record.error.error if record.error else last_words(record))
            self._size = self._size._replace(ranks=1)
            record = self._run(on, follows)
            record.replaced.append(Replaced(f"two ranks, which failed ({error[:200]})", "one"))
        if may_be_the_sample(record) and not follows:
            stage.progress(f"It may need more rows, so it runs again with up to {MORE_ROWS:,}")
            self._size = self._size._replace(rows=MORE_ROWS)
            record = self._run(on, follows)
        if may_be_the_size(record) and not follows:
            stage.progress("The model may be too small, so it runs again with a larger one")
            is_shallow = bool(record.error and record.error.error.startswith("IndexError"))
            widening = 1 if is_shallow else WIDER
            self._size = self._size._replace(widening=widening, keeps_depth=is_shallow)
            larger = self._run(on, follows)
            record = record if larger.stopped else larger
        record.replaced += [Replaced(each, LEFT_OUT) for each in on.left_out]
        return record, outcome_of(record, partial(self._cause, on))

    def _count(self, record: Record, verdict: Verdict) -> None:
        """For `check` and `resolve`. A run that trains differently is no pass."""
        words = self._stage.words
        if verdict == "verified" and not record.substituted:
            files = [*record.files, *(e for each in words for e in (each, *each.split()))]
            passes.remember(words, self._stage.project, files, record.python, record.versions)
        elif verdict == "broken":
            passes.forget(words, record.python, record.versions)

    def answer(self, new: Ready, old: Ready | None, bisect: bool = False) -> Rehearsal:
        before, earlier = self.once(old) if old else (None, None)
        if before and earlier:
            self._count(before, earlier.verdict)
        record, outcome = self.once(new, follows=old is not None)
        verdict, obstacle, changes = outcome.verdict, outcome.obstacle, []
        notes = [] if has_layers() else [_COPIED]
        if before and earlier and verdict == "verified":
            if earlier.verdict == "verified":
                changes = compare(before, record)
                verdict = "broken" if any(each.matters for each in changes) else verdict
            else:
                reason = earlier.obstacle or earlier.findings[0].error
                verdict = "untested"
                obstacle = f"It trains, but on the old versions it does not: {reason}"
        elif earlier and earlier.verdict == verdict == "broken":
            notes.append(f"It fails on the old versions too: {earlier.findings[0].error}")
        if not self._stage.edited:  # or else it ran other code than the files hold
            self._count(record, verdict)
        if outcome.verdict == "verified" and not any(each.gradient for each in record.steps):
            notes.append(_SAME_REWARDS)
        if record.substituted and outcome.verdict == "verified":
            notes.append("Another model's files stood in, so this pass does not count for check.")
        elif outcome.findings and (record.substituted or self._stage.data):
            notes.append("If what you gave as --model or --data differs in kind, it may be why.")
        brought_by: list[str] = []
        if (
            bisect
            and old
            and before
            and earlier
            and (earlier.verdict, verdict) == ("verified", "broken")
        ):
            brought_by = self._bisect(old, new, before, outcome, changes)
        return Rehearsal(
            verdict=verdict,
            exit_code=EXIT_CODES[verdict],
            command=tuple(self._stage.words),
            findings=outcome.findings,
            obstacle=obstacle,
            replaced=tuple(record.replaced),
            record=record,
            baseline=before,
            changes=tuple(changes),
            brought_by=tuple(brought_by),
            notes=tuple(notes),
        )

    def _bisect(
        self, old: Ready, new: Ready, before: Record, last: Outcome, changes: Sequence[Difference]
    ) -> list[str]:
        """For the failure, or else for the first change that matters."""

        def has_change(versions: Mapping[str, str]) -> bool | None:
            between = environments.install(versions, new.python, self._stage.progress)
            record, outcome = self.once(between, follows=True)
            if last.findings:
                is_same = [e.error for e in outcome.findings] == [e.error for e in last.findings]
                return is_same or (False if outcome.verdict == "verified" else None)
            if outcome.verdict != "verified":
                return None
            return any(e.matters and e.kind == changes[0].kind for e in compare(before, record))

        known = self._library.evidence()
        found = first_with_change(known, old.versions, new.versions, new.python, has_change)
        return [f"{each.package} {each.version}" for each in found]

    def diagnosed(self, on: Ready, log: str) -> Match | None:
        setup = Environment("", starting_target(on.python, None), on.versions, is_installed=True)
        return next(iter(diagnosis.answer(self._library, Index(), log, setup=setup).matches), None)

    def _cause(self, on: Ready, log: str) -> tuple[str, tuple[str, ...]]:
        match = self.diagnosed(on, log)
        return (f"{match.summary}. {match.fix}", match.packages) if match else ("", ())
