"""Runs a stack's checks and turns each into an observation."""

import shutil
import tempfile
import time
from collections.abc import Collection, Generator, Iterable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase, revisions, too_old_rules
from hf_compat.catalog.tables import OWN_PREFIX, Catalog
from hf_compat.errors import UnprobeableError
from hf_compat.evidence.records import Device, Observation, Runner
from hf_compat.runner import assets, outcomes
from hf_compat.runner.processes import Ending, Launcher

ROOM_FOR_A_PROBE = 200_000_000  # bytes


def observe(
    catalog: Catalog,
    python: Path,
    checks: Iterable[ProbeCase],
    device: Device = "cpu",
    runner: Runner = "fresh",
    probes: Path = locations.PROBES,
    variables: Mapping[str, str] | None = None,
) -> Generator[Observation, None, None]:
    variables = dict(variables or {})
    checks = list(checks)
    preloads = _preloads(catalog, checks) if runner == "forked" else {}
    if runner == "forked":
        checks.sort(key=lambda check: preloads.get(check, ()))
        bytecode = locations.cache() / "bytecode"
        bytecode.mkdir(parents=True, exist_ok=True)
        variables["COMPAT_BYTECODE"] = str(bytecode)
    with tempfile.TemporaryDirectory(prefix="compat-") as work:
        launcher = Launcher(python, probes, Path(work).resolve(), device, variables)
        try:
            for check in checks:
                yield _observe(catalog, launcher, check, preloads.get(check, ()))
        finally:
            launcher.close()


def _preloads(catalog: Catalog, checks: Iterable[ProbeCase]) -> dict[ProbeCase, tuple[str, ...]]:
    """What to import before forking: the probe's list, and then its own script."""
    return {
        check: (*catalog.preloads[probe.preload], f"probes.{_entry(catalog, check).split(':')[0]}")
        for check in checks
        if (probe := catalog.probes[check.probe]).preload and not probe.env and probe.ranks == 1
    }


def _observe(
    catalog: Catalog, launcher: Launcher, check: ProbeCase, preload: tuple[str, ...]
) -> Observation:
    probe, request = catalog.probes[check.probe], _request(catalog, check)
    too_old = too_old_rules(catalog, check).values()
    started = time.monotonic()

    def fresh() -> Ending:
        return launcher.fresh(request, probe.timeout, probe.env, probe.ranks)

    runner: Runner = "forked"
    ending = launcher.forked(request, probe.timeout, preload) if preload else None
    if (
        ending is None
        or outcomes.judge(ending, too_old, probe.wants_gpu, launcher.device)[0] == "error"
    ):
        runner, ending = "fresh", fresh()
    outcome, error = outcomes.judge(ending, too_old, probe.wants_gpu, launcher.device)
    if error.startswith("CannotShrink: "):
        if check.model.startswith(OWN_PREFIX):
            raise UnprobeableError(outcomes.signature(outcomes.scrub(error, {})).partition(": ")[2])
        outcome = "error"  # the fixture's fault, which no second try would mend
    elif outcome == "error":
        first, ending = ending, fresh()
        outcome, error = outcomes.judge(ending, too_old, probe.wants_gpu, launcher.device)
        if outcomes.repeatable(first, ending):
            outcome = "fail"
    # Writers word a full disk in many ways, and some not at all.
    if outcome != "pass" and shutil.disk_usage(launcher.work).free < ROOM_FOR_A_PROBE:
        outcome, error = "error", f"The disk is nearly full. {error}"

    folders = {
        str(launcher.python.parents[1]): "<env>",
        str(launcher.work): "<work>",
        str(launcher.probes): "probes",
        str(locations.cache()): "<cache>",
    }
    report = ending.report
    revision, fixture_revision = revisions(catalog, check)
    return Observation(
        probe=check.probe,
        model=check.model,
        variant=check.variant,
        outcome=outcome,
        revision=revision,
        fixture_revision=fixture_revision,
        device=launcher.device,
        runner=runner,
        time=datetime.now(timezone.utc).replace(microsecond=0),
        seconds=round(time.monotonic() - started, 1),
        # A process that left no report may have touched anything.
        touched=" ".join(_tracked(catalog, report.looked_for) if report else catalog.packages),
        stage=report.stage if report else "run",
        error=outcomes.signature(outcomes.scrub(error, folders)),
        traceback=outcomes.tail(outcomes.scrub(report.traceback, folders)) if report else "",
    )


def _entry(catalog: Catalog, check: ProbeCase) -> str:
    return catalog.probes[check.probe].entry_for(catalog.model(check.model).kind)


def _request(catalog: Catalog, check: ProbeCase) -> dict[str, Any]:
    request = {"entry": _entry(catalog, check), "kind": catalog.model(check.model).kind}
    if not check.model:
        return {**request, "fixture": {}, "assets": {}}
    model = catalog.models[check.model]
    variant = model.variants[check.variant].fixture if check.variant else {}
    folders = {name: str(assets.unpacked(catalog.assets[name])) for name in model.assets}
    return {**request, "fixture": {**model.fixture, **variant}, "assets": folders}


def _tracked(catalog: Catalog, looked_for: Collection[str]) -> list[str]:
    names = {canonicalize_name(name) for name in looked_for}
    return [
        name
        for name, package in catalog.packages.items()
        if names & {canonicalize_name(each) for each in (name, *package.modules)}
    ]
