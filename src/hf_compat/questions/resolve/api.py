"""`resolve`: the best verified stack, from stored results or from a search."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from hf_compat.answers import Resolution
from hf_compat.errors import UnprobeableError, UsageError
from hf_compat.evidence.records import Device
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
from hf_compat.questions.resolve.stored import resolve as resolve_question
from hf_compat.questions.resolve.stored import unanswered
from hf_compat.questions.user_versions import read_files, starting_target
from hf_compat.sources.questions import parse_question
from hf_compat.verdict.scope import checks_of, tasks_without_probes

DEFAULT_BUDGET = 600.0


def resolve(
    model: Folder = "llama",
    tasks: str | Iterable[str] = "lora",
    *,
    holds: str | Iterable[str] = (),
    requirements: File | Iterable[File] = (),
    variant: str | None = None,
    framework: str | None = None,
    python: str | None = None,
    platform: str | None = None,
    run: bool = False,
    trust_remote_code: bool = False,
    budget: float = DEFAULT_BUDGET,
    sealed: bool = False,
    progress: Progress = silent,
    device: Device = "cpu",
    results: Folder | None = None,
) -> Resolution:
    """The best verified stack for all of `tasks`. `holds` is the command's `--with`."""
    library = open_library(results, device, run)
    held = several(holds)
    if files := several(requirements):
        listing = read_files(library, files, starting_target(python, platform))
        tracked = [each for each in listing.entries if each.name in library.catalog.packages]
        if built := next((each for each in tracked if each.from_source), None):
            raise UsageError(f"{built.place}: {built.name} is not a release, so it cannot be held.")
        names = {each.name for each in tracked if not each.only_constrains}
        held += [f"{each.name}{each.public_versions}" for each in tracked if each.name in names]
        python = listing.target.python if listing.target.python_is_stated else None
    subject = identify(library, os.fspath(model), variant, run, trust_remote_code, sealed)
    question = parse_question(
        library.catalog,
        library.locked_packages,
        model=subject.model,
        tasks=several(tasks),
        variant=subject.variant,
        framework=framework,
        holds=held,
        python=python,
        platform=platform,
    )
    subject = subject.for_tasks(library, question.tasks)
    answer = resolve_question(library.knowledge(checks_of(library.catalog, question)), question)
    is_open = answer.verdict == "untested" and not answer.pins
    can_run = not (subject.obstacle or tasks_without_probes(library.catalog, question))
    if run and can_run and (is_open or (subject.is_own and answer.pins)):
        from hf_compat.questions.resolve.search import (
            Search,
        )  # its imports would triple a plain resolve's time

        search = Search(library, question, budget, progress)
        is_vision = library.catalog.models[question.model].kind == "vision"
        similar = "llava" if is_vision else "llama"
        try:
            answer = search.climb(similar, subject.saved_by) if subject.is_own else search.seek()
        except UnprobeableError as error:
            subject = subject.hindered(str(error))
    if subject.obstacle:
        return replace(unanswered(question), model=subject.label, notes=(subject.obstacle,))
    return replace(
        answer,
        model=subject.label,
        notes=(*subject.notes, *answer.notes),
        staleness=staleness(library),
    )
