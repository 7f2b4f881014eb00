"""The observations that count, by stack."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from hf_compat.catalog.checklist import ProbeCase, revisions
from hf_compat.catalog.schema import OWN_PREFIX, Catalog
from hf_compat.store.records import Device, Observation, Run, Stack


class StackResults(Struct, frozen=True):
    """A stack and, for each check, the observation that speaks for it."""

    id: str
    stack: Stack  # as its first run has it, so that later runs do not rename it
    versions: dict[str, str]
    results: dict[ProbeCase, Observation]
    flaky: set[ProbeCase]  # both passed and failed; `results` holds the failure
    names: set[str]  # several plans may come to the same lock

    def passed(self, check: ProbeCase) -> bool:
        result = self.results.get(check)
        return result is not None and result.outcome == "pass"


def measurements(
    catalog: Catalog,
    runs: Iterable[Run],
    device: Device,
    earlier: Mapping[str, StackResults] | None = None,
) -> dict[str, StackResults]:
    """Leaves out errors, other devices, and results that a newer revision has retired.

    A stack that is also in `earlier` starts from the results that it has there.
    """
    stacks: dict[str, StackResults] = {}
    current: dict[ProbeCase, tuple[int, int] | None] = {}
    for run in sorted(runs, key=lambda each: [seen.time for seen in each.observations[:1]]):
        stack_id = run.stack.id
        if stack_id not in stacks:
            blank = StackResults(stack_id, run.stack, run.stack.versions, {}, set(), set())
            had = earlier.get(stack_id, blank) if earlier else blank
            stacks[stack_id] = replace(
                had, results=dict(had.results), flaky=set(had.flaky), names=set(had.names)
            )
        stacks[stack_id].names.update(filter(None, [run.stack.name]))
        for observation in run.observations:
            check = observation.check
            if check not in current:
                current[check] = revisions(catalog, check) if _declared(catalog, check) else None
            if (
                observation.outcome != "error"
                and observation.device == device
                and (observation.revision, observation.fixture_revision) == current[check]
            ):
                _add(stacks[stack_id], check, observation)
    return {stack_id: measured for stack_id, measured in stacks.items() if measured.results}


def _declared(catalog: Catalog, check: ProbeCase) -> bool:
    model = check.model
    known_model = not model or model in catalog.models or model.startswith(OWN_PREFIX)
    return check.probe in catalog.probes and known_model


def _add(measured: StackResults, check: ProbeCase, observation: Observation) -> None:
    earlier = measured.results.setdefault(check, observation)
    if earlier is observation:
        return
    if (earlier.outcome == "pass") != (observation.outcome == "pass"):
        measured.flaky.add(check)
    measured.results[check] = max(
        earlier, observation, key=lambda each: (each.outcome != "pass", each.time, each.error)
    )
