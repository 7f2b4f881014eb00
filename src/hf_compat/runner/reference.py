"""The reference path, which nox takes: a fresh environment, and a fresh process for each probe."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.records import Device, Observation, Stack
from hf_compat.evidence.runs import RunWriter
from hf_compat.runner import environments, observing


def run_stack(
    catalog: Catalog, stack: Stack, checks: Iterable[ProbeCase], store: Path, device: Device
) -> Iterator[Observation]:
    """Yields each observation once it is saved."""
    # In the cache folder, so that uv can link files from its own instead of copying gigabytes.
    locations.cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=locations.cache(), prefix="fresh-") as folder:
        python = environments.install_fresh(stack, Path(folder, "env"))
        writer = RunWriter(store, stack)
        for observation in observing.observe(catalog, python, checks, device):
            writer.add(observation)
            yield observation
