"""`check`: the verdict on a user's own versions."""

import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat.answers import Checked, Question
from hf_compat.catalog.checklist import applies, checklist, trains
from hf_compat.catalog.schema import Catalog
from hf_compat.commands.check import report
from hf_compat.commands.check.request import CheckRequest
from hf_compat.commands.check.run_and_check import RunAndCheck
from hf_compat.environment import Environment
from hf_compat.errors import UnprobeableError, UsageError
from hf_compat.inputs import project
from hf_compat.inputs.questions import ALL, every_library, parse_holds, parse_question
from hf_compat.log import step
from hf_compat.question.make_judge import judge_for
from hf_compat.question.model import Subject
from hf_compat.question.named_model import subject_for
from hf_compat.question.options import as_function, names_in, several, staleness
from hf_compat.question.own_code import OwnCode, read_own_code, read_pasted_code, releases_in
from hf_compat.question.user_versions import (
    asked_target,
    read_given_text,
    read_older,
    read_versions,
)
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.verdict import scope
from hf_compat.versions import in_words

if TYPE_CHECKING:
    from hf_compat.inputs.requirement_files.installed import Interpreter

_MIGRATE = "compat migrate rewrites the code for these versions."


def answer(library: ResultStore, request: CheckRequest) -> Checked:
    if request.smoke_test and not os.path.isfile(request.smoke_test):
        raise UsageError(f"there is no script {request.smoke_test}.")
    catalog, locked = library.catalog, library.locked_packages
    specs = several(request.upgrade)
    upgrades = parse_holds([each for each in specs if each != ALL], catalog, locked, "--upgrade")
    kept = parse_holds(several(request.keep), catalog, locked, "--keep").keys()
    setup, interpreter = _versions(library, request)
    step(f"read {len(setup.versions)} packages from {setup.source}")
    if ALL in specs:
        upgrades = {**every_library(catalog, setup.versions), **upgrades}
    before = _baseline(library, request, setup) or (setup if upgrades else None)
    if upgrades:
        from hf_compat.solver.upgrade import upgraded

        setup, interpreter = upgraded(library.evidence(), setup, upgrades), None

    setup = _with_new_releases_read(library, request, setup)

    subject, code = subject_for(library, request, request.model, _code(request))
    code = code._replace(since=releases_in(before) if before else None)
    question = _question(library, request, setup, subject, code)
    subject = subject.for_tasks(library, question.tasks)
    if not request.sealed:
        listed = scope.checklist_for(library.catalog, question, setup)
        code = code.with_model(subject, listed, request.trust_remote_code)
    were_named = bool(several(request.tasks))
    judge = judge_for(library.evidence(), question, were_named, names_in(request.ignore), code)
    checker = RunAndCheck(
        library, judge, replace(request, run=request.run and not subject.obstacle)
    )
    try:
        judgement = checker.settle(setup, interpreter)
    except UnprobeableError as error:
        subject, judgement = subject.hindered(str(error)), checker.judge.judge(setup)
    if subject.obstacle:
        judgement, before = judgement.withheld(subject.obstacle), None
    judgement = replace(judgement, faults=code.with_edits(judgement.faults, setup))
    rehearsed = code.rehearsed(setup, catalog)
    has_run = rehearsed or (request.smoke_test and request.run and not judgement.not_run)
    code = code._replace(has_run=bool(has_run))
    fix = checker.fix(judgement, {*kept, *upgrades})
    comparison = None
    if before:
        # The old versions are run only to learn whether a finding is new.
        old = checker.settle(before) if judgement.faults else checker.judge.judge(before)
        comparison = report.compared(old, judgement)
    found = report.report(checker.judge, judgement, fix, comparison, request)
    notes = (
        *([rehearsed.note] if rehearsed else []),
        *subject.notes,
        *code.notes(releases_in(setup)),
        *found.notes,
        *([_MIGRATE] if upgrades and any(each.location for each in judgement.faults) else []),
        *report.fix_notes(checker.judge, judgement, fix, kept),
    )
    found = replace(
        found,
        not_covered=(*found.not_covered, *code.not_covered),
        code_read=code.files,
        code=code.summary(releases_in(setup)),
    )
    return replace(found, model=subject.label, notes=notes, staleness=staleness(library))


check = as_function(CheckRequest, answer)


def _code(request: CheckRequest) -> OwnCode:
    if request.script_text or request.sealed:
        return read_pasted_code(request)
    is_bare = not several(request.requirements) and request.env is None and request.text is None
    root = request.project or (project.root() if is_bare else None)
    if root is not None and os.path.realpath(root) in (
        os.path.realpath(os.path.expanduser("~")),
        os.sep,
    ):
        root = None  # no project, though it may hold many
    return read_own_code(request.scripts, None if root is None else os.fspath(root))


def _versions(
    library: ResultStore, request: CheckRequest
) -> tuple[Environment, "Interpreter | None"]:
    files, env = several(request.requirements), request.env
    environment = None if env is None else os.fspath(env)
    target = asked_target(request)
    if request.text is not None:
        if files or environment:
            raise UsageError("give only one of requirements, env and text.")
        return read_given_text(library, request.text, target, request.sealed), None
    if not files and environment is None:
        files, environment = project.default_input(bool(target.extras or target.groups))
    if request.baseline == "-" and "-" in files:
        raise UsageError("only one input can come from stdin.")
    return read_versions(library, files, environment, target)


def _with_new_releases_read(
    library: ResultStore, request: CheckRequest, setup: Environment
) -> Environment:
    source = library.evidence().source
    if (unread := source.unread(setup.versions)) and not request.sealed:
        request.progress(f"Reading the source of {in_words(unread)}")
        for package, reason in source.read_on_demand(setup.versions).items():
            step(f"{package} was not read: {reason}")
        unread = source.unread(setup.versions)
    note = f"Newer than compat's index, and not read, which needs the network: {in_words(unread)}."
    return replace(setup, notes=(*setup.notes, note)) if unread else setup


def _baseline(
    library: ResultStore, request: CheckRequest, setup: Environment
) -> Environment | None:
    if request.baseline is None:
        return None
    # The old file keeps a Python that it states, unless --python overrules both.
    target = replace(setup.target, python_is_stated=request.python is not None)
    return read_older(library, os.fspath(request.baseline), target)


def _question(
    library: ResultStore,
    request: CheckRequest,
    setup: Environment,
    subject: Subject,
    code: OwnCode,
) -> Question:
    catalog, tasks = library.catalog, several(request.tasks)
    question = parse_question(
        catalog,
        (),
        model=subject.model,
        tasks=tasks or ["import"],
        variant=subject.variant,
        framework=request.framework,
        holds=(),
        python=setup.target.python,
        platform=None,
    )
    question = replace(question, platform=setup.target.platform)
    if not any(map(setup.has, catalog.packages)):
        raise UsageError(f"{setup.source} has none of the packages that compat tracks.")
    if not tasks and (possible := scope.possible_tasks(catalog, question.model, setup)):
        used = tuple(e for e in code.tasks if _is_meant(catalog, question.model, e, setup, code))
        # Code that only loads or generates may do its training through a library's own command.
        is_all = code.scripts or trains(catalog, used)
        question = replace(question, tasks=used if used and is_all else possible)
    question = replace(question, tasks=code.with_switched(catalog, question.model, question.tasks))
    in_use = scope.framework_in_use(catalog, question.model, question.tasks, setup)
    return replace(question, framework=question.framework or in_use)


def _is_meant(catalog: Catalog, model: str, task: str, setup: Environment, code: OwnCode) -> bool:
    """Not if it needs a package that the user lacks and that their code can do without."""
    if not applies(catalog, model, task):
        return False
    lacking = scope.lacking(catalog, setup, checklist(catalog, model, [task]).required)
    libraries = {each for each in lacking if catalog.packages[each].role == "axis"}
    return not libraries or not libraries.isdisjoint(code.packages)
