"""Which stacks passed a checklist, and how one of them fared."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from hf_compat.answers import EvidenceRow
from hf_compat.catalog.checklist import PLAINEST_MODEL, Checklist, ProbeCase, needs, workarounds
from hf_compat.catalog.schema import Catalog
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.store.records import Observation
from hf_compat.store.results import StackResults


def passing(
    known: Evidence, listed: Checklist, alike: Callable[[ProbeCase], int] = lambda _: -1
) -> int:
    """The stacks on which every required case passed. `alike` says whose runs may count."""
    matrix = known.stacks
    mask = matrix.everything if listed.required else 0
    for case in (*listed.required, *listed.if_installed):
        if not mask:
            break
        passed = (matrix.column(case).passed | worked_around(known, case)) & alike(case)
        mask &= passed if case in listed.required else passed | ~able(known, case)
    return mask


def worked_around(known: Evidence, case: ProbeCase) -> int:
    """The stacks on which it did not pass, but did with a setting."""
    if case.probe not in known.worked_around:
        return 0
    others = (known.stacks.column(each).passed for each in workarounds(known.catalog, case))
    return known.stacks.column(case).unmet & union(others)


def able(known: Evidence, case: ProbeCase) -> int:
    """The stacks that hold every package which the case needs."""
    return known.stacks.inside(dict.fromkeys(needs(known.catalog, case), ""))


def plain(case: ProbeCase) -> ProbeCase:
    """The same probe on the model that most stacks ran."""
    return ProbeCase(case.probe, PLAINEST_MODEL) if case.model else case


class Assessment(Struct, frozen=True):
    measured: StackResults
    passes: tuple[Observation, ...]
    failures: tuple[Observation, ...]  # every outcome but a pass, `needs-gpu` included
    worked_around: tuple[str, ...]  # the probes that passed in place of a required one


def assess(catalog: Catalog, listed: Checklist, measured: StackResults) -> Assessment:
    passes, failures, substitutes = [], [], []
    installed = (e for e in listed.if_installed if needs(catalog, e) <= measured.versions.keys())
    for case in (*listed.required, *installed):
        if (result := measured.results.get(case)) is None:
            continue
        if result.outcome == "pass":
            passes.append(result)
        elif other := next(filter(measured.passed, workarounds(catalog, case)), None):
            passes.append(measured.results[other])
            substitutes.append(other.probe)
        else:
            failures.append(result)
    return Assessment(measured, tuple(passes), tuple(failures), tuple(dict.fromkeys(substitutes)))


def evidence_rows(measured: StackResults, seen: Iterable[Observation]) -> tuple[EvidenceRow, ...]:
    return tuple(
        EvidenceRow(measured.id, *each.check, each.outcome, each.device, each.time.date())
        for each in seen
    )
