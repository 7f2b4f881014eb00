"""`resolve --project`: what the authors had, with only what breaks moved."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import EntryVerdict, Question, Revival
from hf_compat.catalog.checklist import applies
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.inputs.questions import parse_question
from hf_compat.question.make_judge import judge_for
from hf_compat.question.model import Subject
from hf_compat.question.named_model import subject_for
from hf_compat.question.options import Folder, Request
from hf_compat.question.own_code import OwnCode, releases_in
from hf_compat.question.user_versions import asked_target
from hf_compat.revive import entry_points, needs
from hf_compat.revive.entry_points import EntryPoint
from hf_compat.revive.lock import Locker
from hf_compat.scripts.api import read_launches
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.passes import passes_of
from hf_compat.verdict.judge import Judge, Judgement


class Asked(NamedTuple):
    model: Folder | None
    tasks: Sequence[str]
    holds: Sequence[str]
    requirements: Sequence[str]
    entries: Sequence[str]
    excluded: Sequence[str]


class Project:
    """The one in the current folder. Its first entry point decides, or all that were named."""

    def __init__(
        self, library: ResultStore, request: Request, asked: Asked, passed_over: Mapping[str, str]
    ) -> None:
        """`passed_over` says, by their commands, why some entry points did not pass."""
        self._reaches, self._passed_over = Reaches(os.curdir, Index().roots), passed_over
        self.entries = entry_points.find(asked.entries, asked.excluded, self._reaches)
        if not self.entries:
            raise UsageError(f"{os.getcwd()} holds no Python script or notebook.")
        self.entries.sort(key=lambda each: each.command in passed_over)
        deciding = self.entries if asked.entries else self.entries[:1]
        launches = [each.launch for each in deciding]
        passes = list(passes_of(each.script for each in launches))
        passes = [e for e in passes if len(deciding) == 1 and e.command == (deciding[0].command,)]
        code = OwnCode(scripts=read_launches(launches), passes=passes)
        self.subject, self.code = subject_for(library, request, asked.model, code)
        found = needs.declared(
            library, asked_target(request), launches[0].script, asked.requirements
        )
        needs.add_undeclared(found, deciding, self._reaches)
        question = _question(library, request, asked, self.subject, self.code)
        self.committed = needs.last_change(found, deciding, self._reaches)
        # Code cannot be checked against a release that the evidence does not know yet.
        newest = (each[-1].date for each in library.releases.values() if each)
        day = self.committed or max(newest, default=date.today())
        self.locker = Locker(library, found, question, day)
        self.judge: Judge = judge_for(library.evidence(), question, code=self.code)

    def install(self, lock: Sequence[str], python: str) -> str:
        found, locker = self.locker.needs, self.locker
        steps = [["uv", "venv", "--python", python], ["uv", "pip", "install", *lock]]
        own = [*found.sources, *(["-e", "."] if found.is_package else [])]
        steps += [["uv", "pip", "install", "--no-deps", *own]] if own else []
        if built := [locker.built_line(each) for each in locker.built]:
            steps.append(["uv", "pip", "install", "--no-build-isolation", *built])
        return " && ".join(map(shlex.join, steps))

    def notes(self, versions: Mapping[str, str]) -> Iterator[str]:
        found, parts = self.locker.needs, self.locker.library.catalog.dependencies
        if not self.committed:
            yield "The project has no git history to date it, so it gets the newest known releases."
        yield from found.notes
        if built := self.locker.built:
            yield (
                f"The last step builds {', '.join(built)}, which needs a compiler and, for GPU "
                "kernels, the CUDA toolkit. Everything else is installed by then."
            )
        lacking = (e for e in found.unmapped if parts.package_of(e.lower()) not in versions)
        if listed := ", ".join(f"{each} ({found.unmapped[each]})" for each in lacking):
            yield f"No package is known to have these modules, so none was added: {listed}."

    def summary(self, judgement: Judgement) -> Revival:
        locker, versions = self.locker, judgement.setup.versions
        moves = (replace(e, new=e.new or versions.get(e.package)) for e in locker.moves)
        added = {k: e for k, e in locker.needs.added.items() if k in versions or k in locker.built}
        verdicts = self._verdicts(judgement)
        return Revival(locker.day, tuple(verdicts), tuple(moves), added, tuple(locker.built))

    def _verdicts(self, judgement: Judgement) -> Iterator[EntryVerdict]:
        code = read_launches([each.launch for each in self.entries])
        failing = [e for e in code.findings(releases_in(judgement.setup)) if e.certain]
        for entry in self.entries:
            own = (e for e in failing if self._is_within(entry, e.file, e.line))
            reasons = [f"{e.file}:{e.line}: {e.rule.summary}" for e in own]
            if entry.command in self._passed_over:
                reasons.insert(0, f"its rehearsal did not pass. {self._passed_over[entry.command]}")
            lacking = needs.Needs(self.locker.needs.target)
            needs.add_undeclared(lacking, [entry], self._reaches)
            have = {*judgement.setup.versions, *self.locker.names}
            if absent := [
                k for k, e in lacking.added.items() if k not in have and "import" in e[:6]
            ]:
                reasons.append(f"it also needs {', '.join(absent)}")
            where = f"{entry.place.file}:{entry.place.line}"
            yield EntryVerdict(entry.command, where, not reasons, next(iter(reasons), ""))

    def _is_within(self, entry: EntryPoint, file: str, line: int) -> bool:
        launch = entry.launch
        flags = {(each.file, each.line) for each in launch.flags().keys.values()}
        is_reached = os.path.abspath(file) in self._reaches.of(launch.script).texts
        return is_reached or file in launch.configs or (file, line) in flags


def _question(
    library: ResultStore, request: Request, asked: Asked, subject: Subject, code: OwnCode
) -> Question:
    catalog = library.catalog
    # Data is often loaded by a function that is looked up by its name.
    loading = {"datasets"}.intersection(code.scripts.possible_tasks if code.scripts else ())
    used = [each for each in (*code.tasks, *loading) if applies(catalog, subject.model, each)]
    return parse_question(
        catalog,
        {*library.locked_packages, *catalog.neighbours} if asked.holds else (),
        model=subject.model,
        tasks=asked.tasks or used or ["import"],
        variant=subject.variant,
        framework=request.framework,
        holds=asked.holds,
        python=request.python,
        platform=request.platform,
    )
