"""Listings of what is declared and what was run."""

from collections import Counter

from hf_compat.advisor.knowledge import Knowledge
from hf_compat.advisor.measurements import Measured
from hf_compat.model.answers import ModelItem, StackItem, TaskItem
from hf_compat.model.catalog import Catalog
from hf_compat.model.checklist import applies
from hf_compat.model.versions import in_words, parse_version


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


def stacks(known: Knowledge) -> list[StackItem]:
    return [stack_item(known, measured) for measured in oldest_first(known)]


def oldest_first(known: Knowledge) -> list[Measured]:
    return sorted(
        known.stacks.values(),
        key=lambda each: (parse_version(each.versions.get("transformers", "0")), each.id),
    )


def stack_item(known: Knowledge, measured: Measured) -> StackItem:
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
