"""The reference path, which nox takes: a fresh environment, and a fresh process for each probe."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from hf_compat.lab import environments, runner
from hf_compat.model.catalog import Catalog
from hf_compat.model.checklist import Check
from hf_compat.model.evidence import Device, Observation, Stack
from hf_compat.store import locations
from hf_compat.store.results import RunWriter


def run_stack(
    catalog: Catalog, stack: Stack, checks: Iterable[Check], store: Path, device: Device
) -> Iterator[Observation]:
    """Yields each observation once it is saved."""
    # In the cache folder, so that uv can link files from its own instead of copying gigabytes.
    locations.cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=locations.cache(), prefix="fresh-") as folder:
        python = environments.install_fresh(stack, Path(folder, "env"))
        writer = RunWriter(store, stack)
        for observation in runner.observe(catalog, python, checks, device):
            writer.add(observation)
            yield observation
