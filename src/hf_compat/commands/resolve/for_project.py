"""A whole project's lock as an answer."""

import os
import time
from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Finding, Resolution
from hf_compat.commands.resolve.best import unanswered
from hf_compat.commands.resolve.offer import offer
from hf_compat.errors import NoSuchReleaseError, ToolError, UnresolvableError, UsageError
from hf_compat.question.options import Request
from hf_compat.revive.api import Asked, Project
from hf_compat.revive.moving import is_binding, settled
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.verdict.judge import Judgement
from hf_compat.verdict.outlook import Doubt

_MOST_REHEARSED = 3  # entry points


def answer(
    library: ResultStore,
    request: Request,
    root: str,
    asked: Asked,
    data: Sequence[str],
    budget: float,
) -> Resolution:
    """Paths in the answer are relative to the project."""
    if not os.path.isdir(root := os.path.expanduser(root)):
        raise UsageError(f"--project: there is no folder {root}.")

    def inside(path: str) -> str:
        is_from_here = os.path.exists(path) and not os.path.exists(os.path.join(root, path))
        return os.path.relpath(path, root) if is_from_here or os.path.isabs(path) else path

    model = None if asked.model is None else os.fspath(asked.model)
    model = os.path.abspath(model) if model and os.path.exists(model) else model
    asked = asked._replace(
        model=model,
        requirements=[os.path.abspath(each) for each in asked.requirements],
        entries=list(map(inside, asked.entries)),
    )
    stand_ins: tuple[dict[str, str], dict[str, str]] = {}, {}
    if request.run:
        from hf_compat.rehearsal.api import stand_ins_from

        stand_ins = {"": model} if model and "/" in model else {}, stand_ins_from(data, "--data")
    here = os.getcwd()
    os.chdir(root)
    try:
        return _first_rehearsed(library, request, asked, stand_ins, time.monotonic() + budget)
    finally:
        os.chdir(here)


def _first_rehearsed(
    library: ResultStore,
    request: Request,
    asked: Asked,
    stand_ins: tuple[dict[str, str], dict[str, str]],
    end: float,
) -> Resolution:
    """A command that stops on any versions says nothing of its lock, so the next is tried."""
    passed_over: dict[str, str] = {}
    project = Project(library, request, asked, passed_over)
    first, obstacle = _revived(project, request, stand_ins, end)
    most = 1 if asked.entries else min(len(project.entries), _MOST_REHEARSED)
    while obstacle and len(passed_over) + 1 < most and time.monotonic() < end:
        passed_over[project.entries[0].command] = obstacle
        project = Project(library, request, asked, passed_over)
        request.progress(f"Trying the next entry point, at {project.entries[0].place.file}")
        try:
            found, obstacle = _revived(project, request, stand_ins, end)
        except ToolError:
            break
        if found.verdict == "verified":
            note = "The project's first command did not pass, so the lock is for another."
            return replace(found, notes=(note, *found.notes))
    return first


def _revived(
    project: Project,
    request: Request,
    stand_ins: tuple[dict[str, str], dict[str, str]],
    end: float,
) -> tuple[Resolution, str]:
    """With what stopped its rehearsal, if other versions would not help."""
    judge, locker, rehearsal, obstacle = project.judge, project.locker, None, ""
    blank = replace(unanswered(judge.question), model=project.subject.label)
    try:
        judgement = settled(judge, locker)
    except (UnresolvableError, NoSuchReleaseError) as error:
        conflict = Finding("no-lock", (), str(error), "declared", "the project's requirements")
        return replace(blank, verdict="broken", outlook=None, findings=(conflict,)), ""
    if request.run:
        from hf_compat.revive.proving import may_be_the_versions, proven

        entry = project.entries[0]
        judgement, rehearsal = proven(
            judge, locker, judgement, entry, stand_ins, end, request.progress
        )
        if rehearsal.verdict != "verified" and not may_be_the_versions(rehearsal):
            obstacle = rehearsal.obstacle or rehearsal.findings[0].error
    judgement = _only_binding(judgement, project)
    ids = {each.rule.id for each in judgement.lesser if each.certain}
    found = offer(judge, blank, replace(judgement, chosen=None), locker.names)
    notes = [
        *project.notes(judgement.setup.versions),
        *project.code.notes(judgement.setup.versions),
    ]
    found = replace(
        found,
        verdict=judgement.verdict,
        stack_verdict=judgement.stack_verdict,
        outlook=judgement.outlook,
        findings=tuple(judgement.findings),
        warnings=tuple(e for e in found.warnings if e.location or e.concerns_code or e.id in ids),
        install=project.install(found.lock, found.python),
        project=project.summary(judgement),
        code=project.code._replace(has_run=judgement.is_rehearsed).summary(
            judgement.setup.versions
        ),
    )
    if rehearsal and rehearsal.verdict == "verified":
        absent = [each.what for each in rehearsal.replaced if "not installed" in each.by]
        notes += [f"The rehearsal passed without {', '.join(absent)}."] if absent else []
        code = found.code and replace(found.code, ran=True)
        found = replace(found, verdict="verified", outlook=None, outlook_reason="", code=code)
        found = replace(found, findings=())
    elif rehearsal and rehearsal.findings:
        found = replace(found, verdict="broken", outlook=None, findings=rehearsal.findings)
    elif rehearsal:
        notes.append(f"It could not be rehearsed. {rehearsal.obstacle}")
    return replace(found, notes=tuple(notes)), obstacle


def _only_binding(judgement: Judgement, project: Project) -> Judgement:
    """The others still warn, and leave the outlook unknown."""
    binding = [each for each in judgement.faults if is_binding(each, project.locker)]
    others = [e for e in judgement.faults if not (e in binding or e.rule.is_predating)]
    doubts = [*(Doubt(each.rule.summary) for each in others), *judgement.doubts]
    return replace(judgement, faults=binding, lesser=[*others, *judgement.lesser], doubts=doubts)
