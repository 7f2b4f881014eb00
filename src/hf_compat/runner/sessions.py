"""What the nox sessions do. noxfile.py only names them."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from hf_compat import locations
from hf_compat.catalog.loading import load_catalog
from hf_compat.errors import ToolError, UsageError
from hf_compat.evidence.records import Device
from hf_compat.evidence.releases import read_releases
from hf_compat.names import look_up
from hf_compat.planner.schedule import all_stacks
from hf_compat.runner import index, locking, reference
from hf_compat.runner.selection import checks_for

Log = Callable[[str], None]


def declared_tags() -> dict[str, tuple[str, ...]]:
    specs = all_stacks(load_catalog(), read_releases([locations.SHIPPED_RESULTS]))
    return {name: spec.tags for name, spec in specs.items()}


def probe(name: str, arguments: Sequence[str], log: Log) -> None:
    """A failed probe is a result. Only trouble that leaves a check unmeasured fails the session."""
    parser = ArgumentParser(prog="nox -s probe --", allow_abbrev=False)
    parser.add_argument("--model", action="append", help="instead of the stack's declared models")
    parser.add_argument("--task", action="append", help="instead of its declared tasks")
    parser.add_argument("--probe", action="append", help="only these of the tasks' probes")
    parser.add_argument("--device", choices=get_args(Device), default="cpu")
    parser.add_argument("--results", type=Path, default=locations.SHIPPED_RESULTS, metavar="DIR")
    options = parser.parse_args(arguments)

    catalog, releases = load_catalog(), read_releases([locations.SHIPPED_RESULTS])
    spec = all_stacks(catalog, releases)[name]
    ids = {each: each for each in catalog.probes}
    spec = replace(
        spec,
        models=tuple(map(catalog.model_id, options.model or ())) or spec.models,
        tasks=tuple(map(catalog.task_id, options.task or ())) or spec.tasks,
        probes=tuple(look_up("probe", each, ids) for each in options.probe or ()) or spec.probes,
    )
    stack = locking.lock(name, spec, catalog, releases)
    checks = checks_for(catalog, spec, stack)
    if not checks:
        raise UsageError(f"{name} has no check that matches these options.")

    log(f"stack {stack.id}: {len(stack.lock)} packages, {len(checks)} checks")
    errors = 0
    for seen in reference.run_stack(catalog, stack, checks, options.results, options.device):
        log(f"{seen.outcome:11} {seen.check} {seen.error}".rstrip())
        errors += seen.outcome == "error"
    if errors:
        raise ToolError(f"{errors} checks ended in an error, which is no evidence. Run them again.")


def refresh_releases(log: Log) -> None:
    index.refresh(load_catalog(), locations.SHIPPED_RESULTS, log)
