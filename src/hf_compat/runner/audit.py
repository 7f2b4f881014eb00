"""The reference path, with a fresh environment and process for each check, and audits on it."""

import random
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.schema import Catalog
from hf_compat.errors import UsageError
from hf_compat.inputs.host import current_platform
from hf_compat.names import look_up
from hf_compat.runner import environments, observe
from hf_compat.store.files import RunWriter
from hf_compat.store.records import Device, Observation, Stack
from hf_compat.store.results import StackResults


def run_stack(
    catalog: Catalog, stack: Stack, checks: Iterable[ProbeCase], store: Path, device: Device
) -> Iterator[Observation]:
    """Yields each observation once it is saved."""
    # In the cache folder, so that uv can link files from its own instead of copying gigabytes.
    locations.cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=locations.cache(), prefix="fresh-") as folder:
        python = environments.install_fresh(stack, Path(folder, "env"))
        writer = RunWriter(store, stack)
        for observation in observe.observe(catalog, python, checks, device):
            writer.add(observation)
            yield observation


def sample(
    stacks: Mapping[str, StackResults], stack_count: int, check_count: int, seed: int | None
) -> Iterator[tuple[StackResults, list[ProbeCase]]]:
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


def whole_stack(
    stacks: Mapping[str, StackResults], name: str
) -> tuple[StackResults, list[ProbeCase]]:
    ids = {spelling: each.id for each in stacks.values() for spelling in (*each.names, each.id)}
    measured = stacks[look_up("stack", name, ids, "`compat list stacks` shows them.")]
    if measured.stack.platform != current_platform():
        raise UsageError(
            f"{name} ran on {measured.stack.platform}, and can be repeated only there."
        )
    return measured, sorted(measured.results)


def repeat(
    catalog: Catalog,
    measured: StackResults,
    checks: Sequence[ProbeCase],
    store: Path,
    device: Device,
) -> Iterator[tuple[Observation, Observation]]:
    """Each stored result with its repeat. Repeats are stored too, so a flip makes a check flaky."""
    for observation in run_stack(catalog, measured.stack, checks, store, device):
        yield measured.results[observation.check], observation
