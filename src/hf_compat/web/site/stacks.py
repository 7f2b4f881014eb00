"""A stack's results, grouped as its page shows them."""

from typing import NamedTuple

from hf_compat.answers import Explanation
from hf_compat.catalog.schema import Catalog
from hf_compat.store.records import Observation


class Group(NamedTuple):
    kind: str  # empty, or why a failure matters only to some: hazard or pitfall
    outcome: str
    error: str


def grouped(catalog: Catalog, stack: Explanation) -> list[tuple[Group, list[Observation]]]:
    """Faults, then passes, then what fails only with some script or file."""
    triggers = {probe for each in catalog.pitfalls.values() for probe in each.triggers}
    groups: dict[Group, list[Observation]] = {}
    for each in stack.observations:
        seen, kind = each.observation, ""
        if seen.outcome != "pass" and seen.probe in triggers:
            kind = "pitfall"
        elif seen.outcome != "pass" and catalog.probes[seen.probe].hazard:
            kind = "hazard"
        outcome = "flaky" if each.flaky else seen.outcome
        groups.setdefault(Group(kind, outcome, seen.error), []).append(seen)
    return sorted(groups.items(), key=lambda item: (item[0].kind, item[0].outcome == "pass"))
