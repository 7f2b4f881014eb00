"""Repeats a random sample of stored results on the reference path."""

import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hf_compat.advisor.measurements import Measured
from hf_compat.inputs.host import current_platform
from hf_compat.lab.reference import run_stack
from hf_compat.model.catalog import Catalog
from hf_compat.model.checklist import Check
from hf_compat.model.errors import UsageError
from hf_compat.model.evidence import Device, Observation
from hf_compat.model.names import look_up


def sample(
    stacks: Mapping[str, Measured], stack_count: int, check_count: int, seed: int | None
) -> Iterator[tuple[Measured, list[Check]]]:
    """Only forked results: a fresh process is what they are audited against."""
    source = random.Random(seed)
    forked = {
        stack_id: sorted(check for check, seen in each.results.items() if seen.runner == "forked")
        for stack_id, each in stacks.items()
        if each.stack.platform == current_platform()
    }
    ids = sorted(stack_id for stack_id, checks in forked.items() if checks)
    if not ids:
        raise UsageError(
            f"no sweep's results from {current_platform()} are stored, so none to audit."
        )
    for stack_id in source.sample(ids, min(stack_count, len(ids))):
        checks = forked[stack_id]
        yield stacks[stack_id], source.sample(checks, min(check_count, len(checks)))


def whole_stack(stacks: Mapping[str, Measured], name: str) -> tuple[Measured, list[Check]]:
    ids = {spelling: each.id for each in stacks.values() for spelling in (each.stack.name, each.id)}
    measured = stacks[look_up("stack", name, ids, "`compat list stacks` shows them.")]
    if measured.stack.platform != current_platform():
        raise UsageError(
            f"{name} ran on {measured.stack.platform}, and can be repeated only there."
        )
    return measured, sorted(measured.results)


def repeat(
    catalog: Catalog, measured: Measured, checks: Sequence[Check], store: Path, device: Device
) -> Iterator[tuple[Observation, Observation]]:
    """Each stored result with its repeat. Repeats are stored too, so a flip makes a check flaky."""
    for observation in run_stack(catalog, measured.stack, checks, store, device):
        yield measured.results[observation.check], observation
