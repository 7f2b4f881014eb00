"""Which probes a question needs. The runner and the resolver both take them from here."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from hf_compat.catalog.schema import EACH_MODEL, Catalog, Task, TooOld

PLAINEST_MODEL = "llama"


class ProbeCase(NamedTuple):
    """One probe on one model variant. Both are empty where the probe takes no model."""

    probe: str
    model: str = ""
    variant: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether it concerns anyone, and not only the users of one model."""
        return self.model in ("", PLAINEST_MODEL)

    def __str__(self) -> str:
        subject = " ".join(filter(None, (self.model, self.variant)))
        return f"{self.probe} ({subject})" if subject else self.probe


class Checklist(Struct, frozen=True):
    required: tuple[ProbeCase, ...]
    if_installed: tuple[ProbeCase, ...]
    warns: tuple[ProbeCase, ...]
    triggers: tuple[ProbeCase, ...]
    pitfalls: tuple[str, ...]
    not_covered: tuple[str, ...]


def applies(catalog: Catalog, model_id: str, task_id: str, framework: str | None = None) -> bool:
    """Whether there are probes for this task on this model."""
    probed = catalog.probed_as(model_id)
    model, task = catalog.models[probed], catalog.tasks[task_id]
    if not task.kinds:
        return True
    if framework:
        declared = catalog.frameworks[framework]
        if probed not in declared.models or task_id not in declared.tasks:
            return False
    return model.kind in task.kinds and task_id in (model.only_tasks or (task_id,))


def runs_unasked(catalog: Catalog, model_id: str, task_id: str) -> bool:
    """Whether the task concerns someone who has its libraries and names no task."""
    kind = catalog.models[catalog.probed_as(model_id)].kind
    return applies(catalog, model_id, task_id) and kind not in catalog.tasks[task_id].only_if_named


def checklist(
    catalog: Catalog,
    model_id: str,
    task_ids: Sequence[str],
    framework: str | None = None,
    variant: str | None = None,
) -> Checklist:
    model_id = catalog.probed_as(model_id)
    model = catalog.models[model_id]
    variants = [variant] if variant else list(model.variants) or [""]
    tasks = [task for task_id in task_ids for task in _with_includes(catalog, task_id)]
    frameworks = [catalog.frameworks[framework]] if framework else []
    pitfalls = {
        name: pitfall
        for name, pitfall in catalog.pitfalls.items()
        if framework in pitfall.frameworks
        or (set(task_ids) & set(pitfall.tasks) and model_id in (pitfall.models or (model_id,)))
    }

    def checks(*groups: Iterable[Iterable[str]]) -> tuple[ProbeCase, ...]:
        found = []
        for probe in (probe for group in groups for probes in group for probe in probes):
            subject = catalog.probes[probe].model
            if model.kind not in (catalog.probes[probe].kinds or (model.kind,)):
                continue
            if subject == EACH_MODEL:
                found += [ProbeCase(probe, model_id, each) for each in variants]
            else:
                found.append(ProbeCase(probe, subject))
        return tuple(dict.fromkeys(found))

    required = checks(
        (task.probes for task in tasks),
        (task.vision_probes for task in tasks if model.kind == "vision"),
        (each.probes for each in frameworks),
        (pitfall.remedies for pitfall in pitfalls.values()),
    )
    if_installed = checks(task.if_installed for task in tasks)
    # A library in the answer that does not even import is worth a warning on any task.
    warns = checks((task.warns for task in tasks), [catalog.tasks["import"].if_installed])
    notes = [note for task in tasks for note in task.not_covered]
    notes += [note for each in frameworks for note in each.not_covered]
    return Checklist(
        required=required,
        if_installed=tuple(check for check in if_installed if check not in required),
        warns=tuple(check for check in warns if check not in required + if_installed),
        triggers=checks(pitfall.triggers for pitfall in pitfalls.values()),
        pitfalls=tuple(pitfalls),
        not_covered=tuple(dict.fromkeys(notes)),
    )


def trains(catalog: Catalog, task_ids: Iterable[str]) -> bool:
    return any(catalog.tasks["training"] in _with_includes(catalog, each) for each in task_ids)


def _with_includes(catalog: Catalog, task_id: str) -> Iterator[Task]:
    for included in catalog.tasks[task_id].includes:
        yield from _with_includes(catalog, included)
    yield catalog.tasks[task_id]


def needs(catalog: Catalog, check: ProbeCase) -> set[str]:
    """The packages without which the check cannot run."""
    model_needs = catalog.model(check.model).needs if check.model else ()
    return {*catalog.probes[check.probe].needs, *model_needs}


def revisions(catalog: Catalog, check: ProbeCase) -> tuple[int, int]:
    """The probe's and the fixture's. A result counts only while both are current."""
    fixture = catalog.model(check.model).revision if check.model else 0
    return catalog.probes[check.probe].revision, fixture


def workarounds(catalog: Catalog, check: ProbeCase) -> list[ProbeCase]:
    """Checks that run the same operation with a setting that the user would have to copy."""
    return [
        check._replace(probe=name)
        for name, probe in catalog.probes.items()
        if probe.works_around == check.probe
    ]


def too_old_rules(catalog: Catalog, check: ProbeCase) -> dict[str, TooOld]:
    """By the model or probe that a release may predate, the errors that say so."""
    rules = {}
    if rule := catalog.probes[check.probe].too_old:
        rules[check.probe] = rule
    if check.model:
        model = catalog.model(check.model)
        name = model.fixture["config"]["model_type"]
        unknown = (
            f"{name}` but Transformers does not recognize",
            f"KeyError: '{name}'",
        )
        rules[check.model] = TooOld(catalog.dependencies.leader, (*unknown, *model.too_old))
    return rules
