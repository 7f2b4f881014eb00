"""`resolve`: the best verified stack, from stored results or from a search."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from hf_compat.advisor.resolve import checks_of
from hf_compat.advisor.resolve import resolve as resolve_question
from hf_compat.api.options import File, Folder, Progress, open_library, several, silent
from hf_compat.api.reading import read_files, starting_target
from hf_compat.inputs.questions import parse_question
from hf_compat.library import Library
from hf_compat.model.answers import Question, Resolution
from hf_compat.model.checklist import applies
from hf_compat.model.errors import ToolError, UsageError
from hf_compat.model.evidence import Device

DEFAULT_BUDGET = 600.0


def resolve(
    model: str = "llama",
    tasks: str | Iterable[str] = "lora",
    *,
    holds: str | Iterable[str] = (),
    requirements: File | Iterable[File] = (),
    variant: str | None = None,
    framework: str | None = None,
    python: str | None = None,
    platform: str | None = None,
    run: bool = False,
    budget: float = DEFAULT_BUDGET,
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
    question = parse_question(
        library.catalog,
        library.locked_packages,
        model=model,
        tasks=several(tasks),
        variant=variant,
        framework=framework,
        holds=held,
        python=python,
        platform=platform,
    )
    answer = _answer(library, question)
    covered = (
        applies(library.catalog, question.model, e, question.framework) for e in question.tasks
    )
    if run and answer.verdict == "untested" and not answer.pins and all(covered):
        return _search(library, question, time.monotonic() + budget, progress)
    return answer


def _answer(library: Library, question: Question) -> Resolution:
    return resolve_question(library.knowledge(checks_of(library.catalog, question)), question)


def _search(library: Library, question: Question, end: float, progress: Progress) -> Resolution:
    """Each failure may make a breakage, which then rules out the stacks like it."""
    from hf_compat.inputs.host import current_platform
    from hf_compat.lab.plans.seeking import proposals
    from hf_compat.lab.sweep import Sweep, Visit

    if question.platform != current_platform():
        raise UsageError(f"--run needs a {question.platform} machine.")
    tried: list[dict[str, str]] = []
    visits: list[Visit] = []
    answer = _answer(library, question)
    while answer.verdict == "untested" and not answer.pins and time.monotonic() < end:
        known = library.knowledge(checks_of(library.catalog, question))
        spec = next((each for each in proposals(known, question) if each.pins not in tried), None)
        if spec is None:
            break
        tried.append(spec.pins)
        axes = (e for e in spec.pins if library.catalog.packages[e].role != "support")
        progress(f"Trying {', '.join(f'{name} {spec.pins[name]}' for name in axes)}")
        Sweep(known, library.own_store, end).run({"": spec}, 1, visits.append)
        for visit in visits[len(tried) - 1 :]:
            progress(visit.problem or ", ".join(f"{n} {e}" for e, n in visit.outcomes.items()))
            if visit.problem and not visit.unresolvable and not any(e.outcomes for e in visits):
                raise ToolError(visit.problem)
        library = library.reopened()
        answer = _answer(library, question)
    if answer.verdict != "untested" or answer.pins:
        return answer
    why = "its --budget was spent" if time.monotonic() >= end else "it had no more ideas"
    return replace(
        answer, notes=(f"The search tried {len(tried)} stacks, until {why}.", *answer.notes)
    )
