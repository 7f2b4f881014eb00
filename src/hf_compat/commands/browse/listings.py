"""Listings of what is declared and what was run."""

from collections import Counter

from hf_compat.answers import ModelItem, StackItem, TaskItem
from hf_compat.catalog.checklist import applies
from hf_compat.catalog.schema import Catalog
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.results import StackResults
from hf_compat.versions import in_words, parse_version


def models(catalog: Catalog) -> list[ModelItem]:
    return [
        ModelItem(
            id=name,
            summary=model.summary,
            aliases=model.aliases,
            variants=tuple(model.variants),
            tasks=tuple(task for task in catalog.task_ids if applies(catalog, name, task)),
        )
        for name, model in catalog.models.items()
    ]


def tasks(catalog: Catalog) -> list[TaskItem]:
    return [TaskItem(name, catalog.tasks[name].summary) for name in catalog.task_ids]


def stacks(known: Evidence) -> list[StackItem]:
    return [stack_item(known, measured) for measured in oldest_first(known)]


def oldest_first(known: Evidence) -> list[StackResults]:
    leader = known.catalog.dependencies.leader
    return sorted(
        known.stacks.values(),
        key=lambda each: (parse_version(each.versions.get(leader, "0")), each.id),
    )


def stack_item(known: Evidence, measured: StackResults) -> StackItem:
    stack = measured.stack
    main = {**known.tracked(measured, "framework"), **known.tracked(measured, "axis")}
    return StackItem(
        id=measured.id,
        summary=f"Python {stack.python}, {in_words(main)}",
        name=stack.name,
        python=stack.python,
        platform=stack.platform,
        pins=known.tracked(measured),
        outcomes=dict(Counter(result.outcome for result in measured.results.values())),
    )
