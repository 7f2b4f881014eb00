"""How one stack fared against one checklist. `verified` is decided here and nowhere else."""

from collections.abc import Iterable

from msgspec import Struct

from hf_compat.answers import EvidenceRow
from hf_compat.catalog.checklist import Checklist, ProbeCase, needs, workarounds
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.records import Observation
from hf_compat.evidence.results import StackResults


class Assessment(Struct, frozen=True):
    measured: StackResults
    passes: tuple[Observation, ...]
    failures: tuple[Observation, ...]  # every outcome but a pass, `needs-gpu` included
    not_run: tuple[ProbeCase, ...]
    worked_around: tuple[str, ...]  # the probes that passed in place of a required one

    @property
    def verified(self) -> bool:
        return bool(self.passes) and not self.failures and not self.not_run


def assess(catalog: Catalog, listed: Checklist, measured: StackResults) -> Assessment:
    passes, failures, not_run, worked_around = [], [], [], []
    for check in (*listed.required, *installed(catalog, listed.if_installed, measured)):
        result = measured.results.get(check)
        if result is None:
            not_run.append(check)
        elif result.outcome == "pass":
            passes.append(result)
        elif other := next(filter(measured.passed, workarounds(catalog, check)), None):
            passes.append(measured.results[other])
            worked_around.append(other.probe)
        else:
            failures.append(result)
    return Assessment(
        measured,
        tuple(passes),
        tuple(failures),
        tuple(not_run),
        tuple(dict.fromkeys(worked_around)),
    )


def installed(
    catalog: Catalog, checks: tuple[ProbeCase, ...], measured: StackResults
) -> list[ProbeCase]:
    """The checks that concern this stack, because it has their packages."""
    return [check for check in checks if needs(catalog, check) <= measured.versions.keys()]


def evidence_rows(measured: StackResults, seen: Iterable[Observation]) -> tuple[EvidenceRow, ...]:
    return tuple(
        EvidenceRow(measured.id, *each.check, each.outcome, each.device, each.time.date())
        for each in seen
    )
