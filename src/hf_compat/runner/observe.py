"""Runs a stack's checks and turns each into an observation."""

import re
import shutil
import signal
import tempfile
import time
from collections.abc import Collection, Generator, Iterable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase, revisions, too_old_rules
from hf_compat.catalog.schema import OWN_PREFIX, Catalog, TooOld
from hf_compat.errors import UnprobeableError
from hf_compat.runner import assets
from hf_compat.runner.processes import Ending, Launcher
from hf_compat.store.records import Device, Observation, Outcome, Runner

_MACHINE_TROUBLE = re.compile(
    r"MemoryError|out of memory|[Cc]an(not|'t) allocate memory|can't start new thread"
    r"|No space left on device|Not enough disk space|Disk quota exceeded|Too many open files"
    r"|Resource temporarily unavailable|Input/output error|File too large|AF_UNIX path too long"
    r"|ConnectionError|OfflineModeIsEnabled|Temporary failure in name resolution"
    r"|Connection (reset|closed) by peer"
    r"|No such file or directory: '(numactl|ninja|lscpu|which|gcc|cc|c\+\+|g\+\+)'"
    r"|Ninja is required|Failed to find C compiler|which', 'c\+\+"
)
_WANTS_GPU = re.compile(
    r"0 active drivers|Found no NVIDIA driver|No CUDA GPUs are available|libcuda\.so"
    r"|not compiled with CUDA|CUDA driver version is insufficient|invalid device ordinal"
    r"|doesn't support bf16/gpu|'torch\.cpu' has no attribute|CUDA_HOME does not exist"
    r"|CUDA Setup failed|cannot be accessed from Triton|CPU_Accelerator requires intel"
    r"|with arguments from the 'CPU' backend|'Stream' object has no attribute"
)
# Raised by a line of the probe itself, these are slips of ours and not a library's answer.
_PROBE_SLIP = re.compile(
    r"(NameError|UnboundLocalError|SyntaxError|KeyError|IndexError|StopIteration)\b"
    r"|ModuleNotFoundError: No module named '\w+'"
)
_CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGFPE}
LONGEST_ERROR = 400
LONGEST_TRACEBACK = 2000
ROOM_FOR_A_PROBE = 200_000_000  # bytes


def judge(
    ending: Ending, too_old: Iterable[TooOld], wants_gpu: Iterable[str], device: Device
) -> tuple[Outcome, str]:
    """The outcome and the whole error. A hang or a crash is an `error` until it repeats."""
    report = ending.report
    if report is None:
        if ending.exit_code is None:
            return "error", "Hang: the probe did not finish in time"
        return "error", f"Crash: the probe's process ended with exit code {ending.exit_code}"
    if not report.error:
        return "pass", ""
    if _MACHINE_TROUBLE.search(report.traceback):
        return "error", report.error
    if _WANTS_GPU.search(report.error) or any(text in report.error for text in wants_gpu):
        return ("needs-gpu" if device == "cpu" else "error"), report.error
    if any(rule.matches(report.error) for rule in too_old):
        return "unsupported", report.error
    if report.raised_in_probe and _PROBE_SLIP.match(report.error):
        return "error", report.error
    return "fail", report.error


def repeatable(first: Ending, second: Ending) -> bool:
    """The same hang or crash twice. Other signals come from outside, as the OOM killer's does."""
    return (
        first.report is None
        and second.report is None
        and first.exit_code == second.exit_code
        and (second.exit_code is None or second.exit_code in _CRASHES)
        and not _MACHINE_TROUBLE.search(second.output)
    )


def scrub(text: str, folders: Mapping[str, str]) -> str:
    """Stored text names no path or address of the machine that ran it."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(folder, folders[folder])
    text = re.sub(r"<env>/lib(64)?/python[\d.]+/site-packages/", "", text)
    text = re.sub(r"(?<![\w>/.:])/[^\s\"'()]*/lib/python[\d.]+/", "<python>/", text)
    text = re.sub(r"(?<![\w>/.:\])])/(?:[\w.@+-]+/)+", "<path>/", text)
    text = re.sub(r"https?://(?!(huggingface\.co|github\.com)/)[^\s\"')]+", "<url>", text)
    return re.sub(r"0x[0-9a-f]{8,}", "0x...", text)


def signature(error: str) -> str:
    """The error's first line with any text in it."""
    return error.strip().partition("\n")[0].strip()[:LONGEST_ERROR]


def tail(traceback: str) -> str:
    lines = [line[:LONGEST_ERROR] for line in traceback.splitlines() if line.strip(" ^~")]
    return "\n".join(lines)[-LONGEST_TRACEBACK:]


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
    if ending is None or judge(ending, too_old, probe.wants_gpu, launcher.device)[0] == "error":
        runner, ending = "fresh", fresh()
    outcome, error = judge(ending, too_old, probe.wants_gpu, launcher.device)
    if error.startswith("CannotShrink: "):
        if check.model.startswith(OWN_PREFIX):
            raise UnprobeableError(signature(scrub(error, {})).partition(": ")[2])
        outcome = "error"  # the fixture's fault, which no second try would mend
    elif outcome == "error":
        first, ending = ending, fresh()
        outcome, error = judge(ending, too_old, probe.wants_gpu, launcher.device)
        if repeatable(first, ending):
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
        error=signature(scrub(error, folders)),
        traceback=tail(scrub(report.traceback, folders)) if report else "",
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
