"""`check`: the verdict on a user's own versions."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat.answers import Checked, Question
from hf_compat.environment import Environment
from hf_compat.errors import UnprobeableError, UnresolvableError, UsageError
from hf_compat.evidence.records import Device
from hf_compat.questions.check import report
from hf_compat.questions.check.upgrade import upgraded
from hf_compat.questions.fix import as_fix, find_fix
from hf_compat.questions.model.subject import identify
from hf_compat.questions.options import (
    File,
    Folder,
    Progress,
    open_library,
    several,
    silent,
    staleness,
)
from hf_compat.questions.user_versions import read_given_text, read_versions, starting_target
from hf_compat.snapshot.library import Library
from hf_compat.sources import project
from hf_compat.sources.questions import parse_holds, parse_question
from hf_compat.verdict import scope
from hf_compat.verdict.judge import Judge, Judgement

if TYPE_CHECKING:
    from hf_compat.sources.listings.installed import Interpreter

MOST_FIXES_RUN = 3


def check(
    requirements: File | Iterable[File] = (),
    *,
    env: File | None = None,
    text: str | None = None,
    model: Folder = "llama",
    tasks: str | Iterable[str] = (),
    variant: str | None = None,
    framework: str | None = None,
    python: str | None = None,
    platform: str | None = None,
    upgrade: str | Iterable[str] = (),
    baseline: File | None = None,
    keep: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    allow_untested: bool = False,
    run: bool = False,
    script: File | None = None,
    trust_remote_code: bool = False,
    sealed: bool = False,
    progress: Progress = silent,
    device: Device = "cpu",
    results: Folder | None = None,
) -> Checked:
    """With no `requirements`, `env` or `text`, it finds the project's lock or environment."""
    if script is not None and not (run and os.path.isfile(script)):
        raise UsageError(f"there is no script {script}." if run else "--script needs --run.")
    library = open_library(results, device, run)
    catalog, locked = library.catalog, library.locked_packages
    upgrades = parse_holds(several(upgrade), catalog, locked, "--upgrade")
    kept = parse_holds(several(keep), catalog, locked, "--keep").keys()
    files, environment = several(requirements), None if env is None else os.fspath(env)
    if text is not None and (files or environment):
        raise UsageError("give only one of requirements, env and text.")
    if not files and environment is None and text is None:
        files, environment = project.default_input()
    if baseline == "-" and "-" in files:
        raise UsageError("only one input can come from stdin.")
    target = starting_target(python, platform)
    if text is None:
        setup, interpreter = read_versions(library, files, environment, target)
    else:
        setup, interpreter = read_given_text(library, text, target, sealed), None
    before = setup if upgrades else None
    if baseline is not None:
        # The old file keeps a Python that it states, unless --python overrules both.
        target = replace(setup.target, python_is_stated=python is not None)
        before = read_versions(library, several(baseline), None, target)[0]
    if upgrades:
        setup, interpreter = upgraded(library.knowledge(()), setup, upgrades), None

    subject = identify(library, os.fspath(model), variant, run, trust_remote_code, sealed)
    question = _question(library, setup, subject.model, several(tasks), subject.variant, framework)
    subject = subject.for_tasks(library, question.tasks)
    ignored = {name.strip() for each in several(ignore) for name in each.split(",")}
    own_script = None if script is None else Path(script).absolute()
    checker = _Checker(
        library,
        question,
        bool(several(tasks)),
        ignored,
        run and not subject.obstacle,
        own_script,
        progress,
    )
    try:
        judgement = checker.settle(setup, interpreter)
    except UnprobeableError as error:
        subject, judgement = subject.hindered(str(error)), checker.judge.judge(setup)
    if subject.obstacle:
        judgement, before = judgement.withheld(subject.obstacle), None
    fix = checker.fix(judgement, [*kept, *upgrades])
    comparison = None
    if before:
        # The old versions are run only to learn whether a finding is new.
        old = checker.settle(before) if judgement.findings else checker.judge.judge(before)
        comparison = report.compared(checker.judge.known, old, judgement)
    known = checker.judge.known
    offered = as_fix(known, setup, fix) if fix else None
    answer = report.report(known, judgement, offered, comparison, ignored, allow_untested)
    return replace(
        answer,
        model=subject.label,
        notes=(*subject.notes, *answer.notes),
        staleness=staleness(library),
    )


def _question(
    library: Library,
    setup: Environment,
    model: str,
    tasks: list[str],
    variant: str | None,
    framework: str | None,
) -> Question:
    catalog = library.catalog
    question = parse_question(
        catalog,
        (),
        model=model,
        tasks=tasks or ["import"],
        variant=variant,
        framework=framework,
        holds=(),
        python=setup.target.python,
        platform=None,
    )
    question = replace(question, platform=setup.target.platform)
    if not any(map(setup.has, catalog.packages)):
        raise UsageError(f"{setup.source} has none of the packages that compat tracks.")
    if not tasks and (possible := scope.possible_tasks(catalog, question.model, setup)):
        question = replace(question, tasks=possible)
    in_use = scope.framework_in_use(catalog, question.model, question.tasks, setup)
    return replace(question, framework=question.framework or in_use)


@dataclass
class _Checker:
    """Judges versions, and with `run` measures them first. Each run adds to what is known."""

    library: Library
    question: Question
    tasks_were_named: bool
    ignored: set[str]
    run: bool
    script: Path | None
    progress: Progress

    def __post_init__(self) -> None:
        known = self.library.knowledge(scope.checks_to_read(self.library.catalog, self.question))
        self.judge = Judge(known, self.question, self.tasks_were_named, self.ignored)

    def settle(self, setup: Environment, python: "Interpreter | None" = None) -> Judgement:
        judgement = self.judge.judge(setup)
        measurable = python or setup.can_be_rebuilt(self.library.catalog.packages)
        if not self.run or setup.refusal or (judgement.chosen and not self.script):
            return judgement
        if not measurable:
            if self.script:
                raise UsageError(
                    f"{setup.source} does not give every version: use --env to run it."
                )
            return judgement
        from hf_compat.questions.check.own_run import (
            OwnRun,  # its imports would triple the time of a plain check
        )

        library = self.library
        own = OwnRun(
            self.judge.known, library.locked_packages, library.own_store, self.script, self.progress
        )
        try:
            script_result = own.measure(judgement, python)
        except UnresolvableError as error:
            return self.judge.judge(replace(setup, refusal=str(error)))
        self.library = library.reopened()
        self.__post_init__()
        judgement = self.judge.judge(setup)
        if script_result:
            judgement.add_script(script_result, self.ignored)
        return judgement

    def fix(self, judgement: Judgement, keep: Iterable[str]) -> Judgement | None:
        """A fix that fails when it is run becomes evidence, and the search starts again."""
        for _ in range(MOST_FIXES_RUN if judgement.faults or judgement.conflicts else 0):
            if (mended := find_fix(self.judge, judgement, set(keep))) is None:
                break
            if self.run:
                self.progress("Proving the fix")
            if not (fixed := self.settle(mended)).findings:
                return fixed
            if not fixed.faults:
                break
        return None
