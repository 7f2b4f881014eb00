"""Which tasks and checks concern a user's versions."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Question
from hf_compat.catalog.checklist import (
    PLAINEST_MODEL,
    Checklist,
    ProbeCase,
    applies,
    checklist,
    needs,
    runs_unasked,
)
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment


def tasks_without_probes(catalog: Catalog, question: Question) -> str:
    def covered(task: str) -> bool:
        return applies(catalog, question.model, task, question.framework)

    missing = [task for task in question.tasks if not covered(task)]
    if not missing:
        return ""
    subject = question.model + (f" under {question.framework}" if question.framework else "")
    others = ", ".join(filter(covered, catalog.task_ids))
    return f"No probe covers {', '.join(missing)} for {subject}. There are probes for: {others}."


def lacking(catalog: Catalog, setup: Environment, checks: Sequence[ProbeCase]) -> list[str]:
    """The tracked packages that the checks need, and that are known to be absent."""
    needed = {name for check in checks for name in needs(catalog, check)}
    return [e for e in catalog.packages if e in needed and not (setup.has(e) or e in setup.unknown)]


def possible_tasks(catalog: Catalog, model: str, setup: Environment) -> tuple[str, ...]:
    """Those whose libraries are present, but for the ones that other tasks already warn of."""
    warned = {probe for task in catalog.tasks.values() for probe in task.warns}
    found = []
    for task in catalog.task_ids:
        required = checklist(catalog, model, [task]).required
        libraries = {name for check in required for name in needs(catalog, check)}
        main = (
            e for e in libraries if e in catalog.packages and catalog.packages[e].role == "axis"
        )
        # The backend goes without saying, and an installer brings it along.
        implied = setup.unknown & {catalog.dependencies.backend}
        present = all(setup.has(name) or name in implied for name in main)
        if present and task not in warned and runs_unasked(catalog, model, task):
            found.append(task)
    return tuple(found)


def framework_in_use(
    catalog: Catalog, model: str, tasks: Sequence[str], setup: Environment
) -> str | None:
    present = filter(setup.has, catalog.frameworks)
    return next((e for e in present if _framework_applies(catalog, e, model, tasks)), None)


def _framework_applies(catalog: Catalog, name: str, model: str, tasks: Sequence[str]) -> bool:
    framework = catalog.frameworks[name]
    return catalog.probed_as(model) in framework.models and bool({*tasks} & {*framework.tasks})


def gap(catalog: Catalog, question: Question) -> str:
    """What the question asks and no probe covers. A framework need not cover every task."""
    tasks, name = question.tasks, question.framework
    if name and not _framework_applies(catalog, name, question.model, tasks):
        return f"No probe covers {', '.join(tasks)} for {question.model} under {name}."
    return tasks_without_probes(catalog, replace(question, framework=None))


def checklist_for(catalog: Catalog, question: Question, setup: Environment) -> Checklist:
    """A check that hangs on a package is required unless that package is known to be absent."""
    model, name = question.model, question.framework
    tasks = [task for task in question.tasks if applies(catalog, model, task)]
    framework = name if name and _framework_applies(catalog, name, model, tasks) else None
    listed = checklist(catalog, model, tasks, framework, question.variant)
    conditional = (e for e in listed.if_installed if not lacking(catalog, setup, [e]))
    return replace(
        listed,
        required=(*listed.required, *conditional),
        if_installed=(),
        warns=tuple(each for each in listed.warns if not lacking(catalog, setup, [each])),
    )


def question_about(catalog: Catalog, check: ProbeCase | None, setup: Environment) -> Question:
    """The smallest question that the check bears on."""
    check = check or ProbeCase("")
    model = check.model if check.model in catalog.models else PLAINEST_MODEL
    framework = next(
        (e for e, one in catalog.frameworks.items() if check.probe in one.probes), None
    )
    lists = {
        task: checklist(catalog, model, [task], framework)
        for task in catalog.task_ids
        if applies(catalog, model, task, framework)
        and (not framework or task in catalog.frameworks[framework].tasks)
    }

    def fit(task: str) -> tuple[bool, bool, int]:
        required = (*lists[task].required, *lists[task].if_installed)
        return check not in required, check not in lists[task].warns, len(required)

    target, task = setup.target, min(lists, key=fit)
    variant = check.variant or None
    return Question(model, (task,), variant, framework, {}, target.python, True, target.platform)
