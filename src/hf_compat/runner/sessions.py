"""What the nox sessions do. noxfile.py only names them."""

import subprocess
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hf_compat import locations
from hf_compat.answers import Resolution
from hf_compat.catalog.loading import load_catalog
from hf_compat.errors import ToolError, UnresolvableError, UsageError
from hf_compat.names import look_up
from hf_compat.plans.schedule import all_stacks
from hf_compat.runner import audit, release_lists, stack_lock, uv
from hf_compat.runner.selection import checks_for
from hf_compat.store.files import read_releases
from hf_compat.store.records import Device

Log = Callable[[str], None]


def with_pip(answer: Resolution, log: Callable[[str], None]) -> None:
    """pip must accept every pin, and add nothing but the packages that were left to torch."""
    if not answer.lock or answer.overrides:
        raise UsageError(f"the answer ({answer.verdict}) has no lock that pip could install.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # pip resolves only for the Python that runs it.
        uv.run("venv", "--no-project", f"--python={uv.interpreter(answer.python)}", folder / "env")
        python = folder / "env" / "bin" / "python"
        uv.run("pip", "install", "pip-tools", f"--python={python}")
        (folder / "lock.in").write_text("\n".join(answer.lock), encoding="utf-8")
        log(f"pip-compile: {len(answer.lock)} pins of stack {answer.stack}, Python {answer.python}")
        options = ["--quiet", "--allow-unsafe", "--strip-extras", "--no-header", "--no-annotate"]
        done = subprocess.run(
            [python, "-m", "piptools", "compile", *options, "lock.in"],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise ToolError(f"pip-compile failed:\n{done.stderr.strip()[-3000:]}")
        lines = (folder / "lock.txt").read_text(encoding="utf-8").splitlines()

    pinned = [Requirement(line) for line in lines if line[:1].isalnum()]
    found = {canonicalize_name(each.name) for each in pinned}
    ours = {pin.partition("==")[0] for pin in (*answer.lock, *answer.left_to_torch)}
    if found != ours:
        raise UnresolvableError(f"pip and uv disagree about {', '.join(sorted(found ^ ours))}.")
    log(f"pip accepts them, and locks the same {len(found)} packages")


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
    stack = stack_lock.lock(name, spec, catalog, releases)
    checks = checks_for(catalog, spec, stack)
    if not checks:
        raise UsageError(f"{name} has no check that matches these options.")

    log(f"stack {stack.id}: {len(stack.lock)} packages, {len(checks)} checks")
    errors = 0
    for seen in audit.run_stack(catalog, stack, checks, options.results, options.device):
        log(f"{seen.outcome:11} {seen.check} {seen.error}".rstrip())
        errors += seen.outcome == "error"
    if errors:
        raise ToolError(f"{errors} checks ended in an error, which is no evidence. Run them again.")


def refresh_releases(log: Log) -> None:
    release_lists.refresh(load_catalog(), locations.SHIPPED_RESULTS, log)
