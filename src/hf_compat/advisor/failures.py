"""Observed failures, grouped by their error."""

from collections.abc import Iterable, Sequence

from hf_compat.advisor.knowledge import Knowledge
from hf_compat.advisor.measurements import Measured
from hf_compat.model.answers import Finding
from hf_compat.model.checklist import Check
from hf_compat.model.evidence import Observation
from hf_compat.model.names import failure_id
from hf_compat.model.versions import in_words


def observed(known: Knowledge, seen: Iterable[tuple[Measured, Observation]]) -> list[Finding]:
    """One finding for each distinct error, in the order first seen."""
    groups: dict[str, list[tuple[Measured, Observation]]] = {}
    for measured, observation in seen:
        groups.setdefault(observation.error, []).append((measured, observation))
    return [_finding(known, error, group) for error, group in groups.items()]


def _finding(known: Knowledge, error: str, group: list[tuple[Measured, Observation]]) -> Finding:
    measured, first = group[0]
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
    return Finding(failure_id(error), packages, error, "observed", where, stacks)


def checks_in_words(checks: Sequence[Check]) -> str:
    probes = ", ".join(dict.fromkeys(check.probe for check in checks))
    variants = ", ".join(sorted({check.variant for check in checks if check.variant}))
    return f"{probes} (variant {variants})" if variants else probes


def involved(known: Knowledge, measured: Measured, observation: Observation) -> tuple[str, ...]:
    """The tracked packages that the probe drives or the traceback passes through. No verdict."""
    needed = known.catalog.probes[observation.probe].needs
    return tuple(
        name
        for name in known.tracked(measured)
        if name in needed or f'"{name.replace("-", "_")}/' in observation.traceback
    )
