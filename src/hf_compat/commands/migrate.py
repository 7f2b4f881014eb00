"""`migrate`: rewrites a project for newer libraries, and can prove that it trains the same."""

import os
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from hf_compat.answers import Change, Edit, Left, Location, Question
from hf_compat.catalog.checklist import PLAINEST_MODEL, applies
from hf_compat.commands.resolve.best import best_answer
from hf_compat.environment import Environment
from hf_compat.errors import ToolError, UnresolvableError, UsageError
from hf_compat.files import write_atomically
from hf_compat.inputs import project
from hf_compat.inputs.questions import parse_holds, parse_question
from hf_compat.migration import passes, pins, texts
from hf_compat.question.make_judge import judge_for
from hf_compat.question.options import File, Folder, Progress, Request, open_store, several, silent
from hf_compat.question.own_code import releases_in
from hf_compat.question.user_versions import (
    asked_target,
    read_given_text,
    read_versions,
    starting_target,
)
from hf_compat.rehearsal import api as rehearsal
from hf_compat.rehearsal.api import Rehearsal
from hf_compat.rules.rule import Rule
from hf_compat.scripts.api import Code, read_script_text
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.solver.upgrade import relocked, upgraded
from hf_compat.verdict import remedies
from hf_compat.verdict.declared import CONFLICT
from hf_compat.versions import parse_version


class Migration(Struct, frozen=True, kw_only=True):
    exit_code: int
    pins: dict[str, str]  # the tracked packages, after the move
    changes: dict[str, Change]
    install: str
    edits: tuple[Edit, ...]
    left: tuple[Left, ...]
    written: tuple[str, ...]
    notes: tuple[str, ...]
    rehearsal: Rehearsal | None


def migrate(
    paths: File | Iterable[File] = (),
    *,
    requirements: File | Iterable[File] = (),
    env: File | None = None,
    to: str | Iterable[str] = (),
    python: str | None = None,
    write: bool = False,
    unsafe: bool = False,
    run: Sequence[str] = (),
    model: str | Iterable[str] = (),
    data: str | Iterable[str] = (),
    progress: Progress = silent,
    results: Folder | None = None,
) -> Migration:
    """`run` is a command to rehearse, before and after. Only `write` changes any file."""
    library, files = open_store(results, "cpu", bool(run)), several(requirements)
    named = [
        os.path.relpath(os.path.expanduser(e)) for e in several(paths) or [str(project.root())]
    ]
    command = run[0] if len(run) == 1 else shlex.join(run)
    code = passes.read(named, command)
    old, notes = _todays(library, named, files, env, python)
    new = _target(library, old, code, several(to), python)
    if old.lists_untracked and _faults(library, new, code):
        with suppress(UnresolvableError, ToolError):  # what conflicts is then listed as left
            new = new.moved(
                relocked(library.catalog, new.versions, library.catalog.packages, new.target)
            )
    found = passes.rewritten(code, named, releases_in(old), releases_in(new), unsafe, command)
    moved = {k: e for k, e in new.versions.items() if old.versions.get(k) != e}
    contents, left = dict(found.contents), [*found.left, *_of_the_versions(library, new, code)]
    if new_command := contents.pop(passes.COMMAND, b"").decode():
        notes.append(f"The command becomes: {new_command}")
    for file in _own_lists(named):
        if edits := list(pins.edits_in(file, moved)):
            before = contents.get(file) or Path(file).read_bytes()
            try:
                contents[file] = texts.edited(before, file, edits)
            except UsageError as error:
                place = Location(file, 1)
                left.append(Left("not-rewritten", f"it was left whole: {error}", place, (place,)))
    edits = [
        e for k in sorted(contents) for e in texts.differences(k, Path(k).read_bytes(), contents[k])
    ]
    proof = None
    if run:
        stand_ins = (
            rehearsal.stand_ins_from(model, "--model"),
            rehearsal.stand_ins_from(data, "--data"),
        )
        commands = run, [new_command] if new_command else run
        proof = _rehearsed(library, commands, old, env, new, contents, stand_ins, progress)
    for file, content in contents.items() if write else ():
        write_atomically(Path(file).resolve(), content)
    remains = left or (edits and not write) or (proof and proof.exit_code == 1)
    return replace(
        _as_answer(library, old, new, edits, left, [*notes, *found.notes]),
        exit_code=1 if remains else proof.exit_code if proof else 0,
        written=tuple(sorted(contents)) if write else (),
        rehearsal=proof,
    )


def of_text(library: ResultStore, text: str, name: str, versions: str, asked: Request) -> Migration:
    """For pasted code and versions. No file is opened."""
    old = read_given_text(library, versions, asked_target(asked), sealed=True)
    code = read_script_text(text, name)
    new = _target(library, old, code, [], asked.python)
    found = passes.rewritten_text(text, name, releases_in(old), releases_in(new))
    edits = texts.differences(name, text.encode(), found.contents.get(name, text.encode()))
    return _as_answer(library, old, new, list(edits), found.left, found.notes)


def _as_answer(
    library: ResultStore,
    old: Environment,
    new: Environment,
    edits: Sequence[Edit],
    left: Sequence[Left],
    notes: Sequence[str],
) -> Migration:
    tracked = {e: new.versions[e] for e in library.catalog.packages if e in new.versions}
    comes_along = library.catalog.dependencies.comes_with_torch
    asked = [
        f"{k}=={e}"
        for k, e in new.versions.items()
        if old.versions.get(k) != e and not comes_along(k)
    ]
    return Migration(
        exit_code=1 if edits or left else 0,
        pins=tracked,
        changes=remedies.changes(library.catalog, old, new),
        install=shlex.join(["pip", "install", *asked]) if asked else "",
        edits=tuple(edits),
        left=tuple(left),
        written=(),
        notes=tuple(notes),
        rehearsal=None,
    )


def _todays(
    library: ResultStore, paths: list[str], files: list[str], env: File | None, python: str | None
) -> tuple[Environment, list[str]]:
    """Where a list leaves the versions open, the code was written for those of its own day."""
    folder, here = None if env is None else os.fspath(env), os.getcwd()
    top = paths[0] if os.path.isdir(paths[0]) else project.root()
    files = [each if each == "-" else os.path.abspath(each) for each in files]
    folder = os.path.abspath(folder) if folder and os.path.exists(folder) else folder
    os.chdir(top)
    try:
        if not files and folder is None:
            folder = project.own_environment()
        leader = library.catalog.dependencies.leader
        if files or folder:
            setup = read_versions(library, files, folder, starting_target(python, None))[0]
            if folder or leader in setup.pinned or leader not in setup.versions:
                return setup, []
        from hf_compat.revive.api import Asked, Project
        from hf_compat.revive.moving import settled

        revived = Project(library, Request(python=python), Asked(None, (), (), files, (), ()), {})
        setup = settled(revived.judge, revived.locker).setup
        return setup, [
            f"The old versions are those that resolve --project gives: {revived.locker.day}."
        ]
    finally:
        os.chdir(here)


def _target(
    library: ResultStore, old: Environment, code: Code, to: list[str], python: str | None
) -> Environment:
    """By default the newest that passed the code's tasks together. torch stays if it can."""
    catalog, known = library.catalog, library.evidence()
    if files := [each for each in to if os.path.isfile(each)]:
        old = read_versions(
            library, files, None, starting_target(python or old.target.python, None)
        )[0]
    if specs := [each for each in to if each not in files]:
        return upgraded(known, old, parse_holds(specs, catalog, library.locked_packages, "--to"))
    if files:
        return old
    axes = [name for name, each in catalog.packages.items() if each.role == "axis"]
    used = [each for each in axes if each in code.packages]
    newest = best_answer(judge_for(known, _question(library, code, python, used))).pins
    later = {
        name: SpecifierSet(f"=={version}")
        for name, version in newest.items()
        if parse_version(version) > parse_version(old.versions.get(name, version))
    }
    backend = catalog.dependencies.backend
    libraries = {k: e for k, e in later.items() if k in axes and k != backend}
    least = upgraded(known, old, libraries)
    if not _faults(library, least, code):
        return least
    faults = _faults(library, upgraded(known, old, later), code)
    # The project's other packages may be too old for a new NumPy, and declare no bound.
    sparing = {k: e for k, e in later.items() if k != catalog.binaries.numpy.package}
    spared = _faults(library, upgraded(known, old, sparing), code)
    if {each.id for each in spared} <= {each.id for each in faults}:
        later, faults = sparing, spared
    blamed = [e for rule in faults for e in rule.packages]
    # Libraries import what they find installed, so nothing may be left years behind a new torch.
    blamed += catalog.packages if backend in later else ()
    behind = {
        e: SpecifierSet()
        for e in blamed
        if e in catalog.packages and e not in newest and old.has(e)
    }
    return upgraded(known, old, later | behind)


def _question(
    library: ResultStore, code: Code, python: str | None, holds: Sequence[str] = ()
) -> Question:
    tasks = [each for each in code.tasks if applies(library.catalog, PLAINEST_MODEL, each)]
    return parse_question(
        library.catalog,
        (),
        model=PLAINEST_MODEL,
        tasks=tasks or ["import"],
        variant=None,
        framework=None,
        holds=holds,
        python=python,
        platform=None,
    )


def _faults(library: ResultStore, setup: Environment, code: Code) -> list[Rule]:
    """What is known to fail there, whatever the code does."""
    question = _question(library, code, setup.target.python)
    return [each.rule for each in judge_for(library.evidence(), question).judge(setup).faults]


def _of_the_versions(library: ResultStore, setup: Environment, code: Code) -> Iterator[Left]:
    rules = _faults(library, setup, code)
    texts = {each.error if each.id == CONFLICT else each.summary: each.id for each in rules}
    return (Left(name, f"on the new versions, {text}.", None, ()) for text, name in texts.items())


def _own_lists(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        names = sorted(os.listdir(path)) if os.path.isdir(path) else []
        files = (
            os.path.normpath(os.path.join(path, e)) for e in names if pins.OWN_FILES.fullmatch(e)
        )
        yield from filter(os.path.isfile, files)


def _rehearsed(
    library: ResultStore,
    commands: tuple[Sequence[str], Sequence[str]],
    old: Environment,
    env: File | None,
    new: Environment,
    contents: Mapping[str, bytes],
    stand_ins: tuple[dict[str, str], dict[str, str]],
    progress: Progress,
) -> Rehearsal:
    from hf_compat.rehearsal import environments
    from hf_compat.rehearsal.run import Stage

    if env is None:
        before = environments.for_versions(library.catalog, old, progress)
    else:
        before = rehearsal.ready(library, (), env, None, progress)
    moved = [
        f"{k}=={e}"
        for k, e in new.versions.items()
        if k in library.catalog.packages and before.versions.get(k, e) != e
    ]
    after = rehearsal.upgraded_environment(library, before, moved, progress) if moved else before
    with tempfile.TemporaryDirectory(prefix="compat-") as folder:
        limits = rehearsal.DEFAULT_TIMEOUT, rehearsal.DEFAULT_MEMORY
        edited = {os.path.realpath(file): content for file, content in contents.items()}
        places = rehearsal.root(), Path(folder).resolve()
        stage = Stage(commands[0], *places, *stand_ins, *limits, progress, edited, commands[1])
        return rehearsal.Rehearsing(library, stage).answer(after, before)
