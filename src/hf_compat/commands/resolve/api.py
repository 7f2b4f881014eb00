"""`resolve`: the best verified stack, or else one that is composed for the question."""

import os
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.checklist import applies, checklist
from hf_compat.commands.resolve.avoid_warnings import avoiding_warnings, versions_of
from hf_compat.commands.resolve.best import best_answer, unanswered
from hf_compat.commands.resolve.offer import offer
from hf_compat.commands.resolve.why_not_newer import held_back
from hf_compat.environment import Environment, Target
from hf_compat.errors import UnprobeableError, UsageError
from hf_compat.inputs.questions import parse_question
from hf_compat.question.make_judge import judge_for
from hf_compat.question.model import Subject
from hf_compat.question.named_model import subject_for
from hf_compat.question.options import File, Folder, Request, as_function, several, staleness
from hf_compat.question.own_code import OwnCode, read_own_code, read_pasted_code
from hf_compat.rules import binaries
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.verdict.judge import Judge
from hf_compat.verdict.scope import tasks_without_probes

DEFAULT_BUDGET = 600.0


class _Options(Request, frozen=True, kw_only=True):
    holds: str | Iterable[str] = ()
    requirements: File | Iterable[File] = ()
    cuda: str | None = None
    budget: float = DEFAULT_BUDGET
    project: Folder | None = None
    entries: File | Iterable[File] = ()
    exclude: str | Iterable[str] = ()
    data: str | Iterable[str] = ()


class ResolveRequest(_Options, frozen=True):
    """The best stack for all of `tasks`, by default lora. `holds` is the command's `--with`."""

    model: Folder | None = None  # the one that the code loads, or else llama
    tasks: str | Iterable[str] | None = None


def answer(library: ResultStore, request: ResolveRequest) -> Resolution:
    if not request.sealed and (request.project is not None or several(request.entries)):
        return replace(_for_project(library, request), staleness=staleness(library))
    if several(request.exclude) or several(request.data):
        raise UsageError("--exclude and --data are about a project: give --project DIR.")
    is_pasted = request.script_text or request.sealed
    code = read_pasted_code(request) if is_pasted else read_own_code(request.scripts)
    subject, code = subject_for(library, request, request.model, code)
    question = _question(library, request, subject, code)
    subject = subject.for_tasks(library, question.tasks)
    if not request.sealed:
        listed = checklist(library.catalog, question.model, question.tasks)
        code = code.with_model(subject, listed, request.trust_remote_code)
    known = library.evidence()
    code = avoiding_warnings(code, lambda each: best_answer(judge_for(known, question, code=each)))
    judge = judge_for(known, question, code=code)
    can_run = request.run and not (
        subject.obstacle or tasks_without_probes(library.catalog, question)
    )
    found = best_answer(judge, use_index=not (request.sealed or subject.obstacle))
    if rehearsed := _rehearsed(judge, code):
        found, code, can_run = rehearsed, code._replace(has_run=True), False
    if can_run and (found.stack_verdict == "untested" or (subject.is_own and found.pins)):
        # Its imports would triple a plain resolve's time.
        from hf_compat.commands.resolve.search import Search

        search = Search(library, judge, request.budget, request.progress)
        try:
            found = search.climb(subject.saved_by) if subject.is_own else search.seek(found)
        except UnprobeableError as error:
            subject = subject.hindered(str(error))
    if subject.obstacle:
        found = replace(unanswered(question, subject.obstacle), notes=(subject.obstacle,))
    if request.cuda is not None:
        found = _for_cuda(found, binaries.cuda_named(library.catalog, request.cuda))
    versions = versions_of(found) if code.model or code.scripts else {}
    notes = (*subject.notes, *code.notes(versions), *found.notes)
    limits = (*found.not_covered, *code.not_covered)
    found = replace(found, held_back=held_back(known, code, versions), not_covered=limits)
    found = replace(found, code=code.summary(versions) if versions else None)
    return replace(found, model=subject.label, notes=notes, staleness=staleness(library))


resolve = as_function(ResolveRequest, answer)


def _for_project(library: ResultStore, request: ResolveRequest) -> Resolution:
    from hf_compat.commands.resolve import for_project
    from hf_compat.revive.api import Asked

    if request.cuda is not None or request.scripts:
        raise UsageError("--cuda and --script do not go with --project. Name scripts with --entry.")
    lists = (request.tasks or (), request.holds, request.requirements, request.entries)
    tasks, holds, files, entries = map(several, lists)
    asked = Asked(request.model, tasks, holds, files, entries, several(request.exclude))
    root, data = os.fspath(request.project or os.curdir), several(request.data)
    return for_project.answer(library, request, root, asked, data, request.budget)


def _rehearsed(judge: Judge, code: OwnCode) -> Resolution | None:
    """The versions on which the scripts last passed, if they suit the question."""
    question = judge.question
    for each in code.passes:
        held = question.constraints.items()
        if question.python_is_fixed and each.python != question.python:
            continue
        if all(k in each.versions and e.contains(each.versions[k], True) for k, e in held):
            target = Target(each.python, question.platform)
            judgement = judge.judge(Environment("", target, each.versions, lists_untracked=True))
            if judgement.verdict == "verified" and judgement.is_rehearsed:
                blank = replace(unanswered(question), notes=(each.note,))
                return offer(judge, blank, judgement)
    return None


def _question(
    library: ResultStore, request: ResolveRequest, subject: Subject, code: OwnCode
) -> Question:
    held, python = [*several(request.holds), *code.packages], request.python
    used = [each for each in code.tasks if applies(library.catalog, subject.model, each)]
    implied = (used or "import") if code.scripts else "lora"
    if files := several(request.requirements):
        from hf_compat.inputs.environments import check_options
        from hf_compat.question.user_versions import asked_target, read_files

        catalog = library.catalog
        listing = read_files(library, files, asked_target(request))
        check_options(listing)
        tracked = [each for each in listing.entries if each.name in catalog.packages]
        if built := next((each for each in tracked if each.from_source), None):
            raise UsageError(f"{built.place}: {built.name} is not a release, so it cannot be held.")
        names = {each.name for each in tracked if not each.only_constrains}
        held += [f"{each.name}{each.public_versions}" for each in tracked if each.name in names]
        python = listing.target.python if listing.target.python_is_stated else None
    elif request.extras or request.groups:
        raise UsageError("--extra and --group choose from a project's file: give -r FILE.")
    if request.cuda is not None:
        builds = binaries.torch_range(
            library.catalog, binaries.cuda_named(library.catalog, request.cuda)
        )
        held += [library.catalog.dependencies.backend + builds] if builds else []
    question = parse_question(
        library.catalog,
        {*library.locked_packages, *library.catalog.neighbours} if held else (),
        model=subject.model,
        tasks=several(implied if request.tasks is None else request.tasks),
        variant=subject.variant,
        framework=request.framework,
        holds=held,
        python=python,
        platform=request.platform,
    )
    tasks = code.with_switched(library.catalog, question.model, question.tasks)
    return replace(question, tasks=tasks)


def _for_cuda(found: Resolution, build: str) -> Resolution:
    if found.install is None:
        return found
    before, _, arguments = found.install.rpartition("pip install ")
    install = before.removesuffix("uv ") + binaries.install_command(build, shlex.split(arguments))
    return replace(found, install=install, cuda=build, notes=(*found.notes, binaries.NO_KERNEL_RAN))
