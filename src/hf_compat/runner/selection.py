"""Which checks to run on a stack."""

from collections.abc import Sequence

from hf_compat.catalog.checklist import (
    ProbeCase,
    applies,
    checklist,
    needs,
    runs_unasked,
    workarounds,
)
from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.schema import Catalog
from hf_compat.store.records import Stack


def checks_for(catalog: Catalog, spec: StackSpec, stack: Stack) -> list[ProbeCase]:
    """Every check of the declared models and tasks whose packages the stack has."""
    found: list[ProbeCase] = []
    for model in _models(catalog, spec.models):
        for task in spec.tasks or _usual_tasks(catalog, spec, model):
            framework = spec.framework if applies(catalog, model, task, spec.framework) else None
            if applies(catalog, model, task):
                listed = checklist(catalog, model, [task], framework)
                found += (*listed.required, *listed.if_installed)
                found += () if spec.required_only else (*listed.warns, *listed.triggers)
    if stack.overrides:  # without them, no version gate has anything to refuse
        found += [other for check in found for other in workarounds(catalog, check)]
    installed = stack.versions.keys()
    return [
        check
        for check in dict.fromkeys(found)
        if needs(catalog, check) <= installed and check.probe in (spec.probes or catalog.probes)
    ]


def _usual_tasks(catalog: Catalog, spec: StackSpec, model: str) -> list[str]:
    """A probe that is named may belong to any task."""
    return [each for each in catalog.task_ids if spec.probes or runs_unasked(catalog, model, each)]


def _models(catalog: Catalog, declared: Sequence[str]) -> Sequence[str]:
    if "architectures" in declared:
        return [name for name, model in catalog.models.items() if model.from_defaults]
    return catalog.families if "all" in declared else declared
