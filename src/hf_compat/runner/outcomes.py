"""What an attempt means. The machine's troubles must never be recorded as a stack's."""

import re
import signal
from collections.abc import Iterable, Mapping

from hf_compat.catalog.tables import TooOld
from hf_compat.evidence.records import Device, Outcome
from hf_compat.runner.processes import Ending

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
