"""Observed failures, grouped by their cause."""

from collections.abc import Iterable, Sequence

from hf_compat.answers import Finding
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.evidence.records import Observation
from hf_compat.evidence.results import StackResults
from hf_compat.rules.identity import cause_id, cause_of
from hf_compat.snapshot.evidence import Evidence
from hf_compat.versions import in_words


def observed(known: Evidence, seen: Iterable[tuple[StackResults, Observation]]) -> list[Finding]:
    """One finding for each cause, in the order first seen."""
    groups: dict[str, list[tuple[StackResults, Observation]]] = {}
    for measured, observation in seen:
        groups.setdefault(cause_of(observation.error), []).append((measured, observation))
    return [_finding(known, group) for group in groups.values()]


def _finding(known: Evidence, group: list[tuple[StackResults, Observation]]) -> Finding:
    measured, first = group[0]
    error = first.error
    checks = [observation.check for stack, observation in group if stack is measured]
    stacks = tuple(dict.fromkeys(stack.id for stack, _ in group))
    packages = involved(known, measured, first)
    versions = in_words({name: measured.versions[name] for name in packages})
    where = f"{checks_in_words(checks)} with {versions}"
    if len(stacks) > 1:
        where += f", and on {len(stacks) - 1} more"
    if first.check in measured.flaky:
        where += "; flaky, as it has also passed there"
    if first.outcome == "needs-gpu":
        where += "; it needs a GPU, so this proves nothing"
    return Finding(cause_id(cause_of(error)), packages, error, "observed", where, stacks)


def checks_in_words(checks: Sequence[ProbeCase]) -> str:
    probes = ", ".join(dict.fromkeys(check.probe for check in checks))
    variants = ", ".join(sorted({check.variant for check in checks if check.variant}))
    return f"{probes} (variant {variants})" if variants else probes


def involved(known: Evidence, measured: StackResults, observation: Observation) -> tuple[str, ...]:
    """The tracked packages that the probe drives or the traceback passes through. No verdict."""
    needed = known.catalog.probes[observation.probe].needs
    return tuple(
        name
        for name in known.tracked(measured)
        if name in needed or f'"{name.replace("-", "_")}/' in observation.traceback
    )
