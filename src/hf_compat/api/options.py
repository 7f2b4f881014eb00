"""The options that several functions take."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import get_args

from hf_compat.library import Library
from hf_compat.model.errors import ToolError, UsageError
from hf_compat.model.evidence import Device
from hf_compat.store import locations

File = str | os.PathLike[str]
Folder = File
Progress = Callable[[str], None]


def several(values: File | Iterable[File]) -> list[str]:
    listed = [values] if isinstance(values, str | os.PathLike) else values
    return [os.fspath(each) for each in listed]


def silent(message: str) -> None:
    """The default for `progress`."""


def open_library(results: Folder | None, device: Device, for_a_run: bool = False) -> Library:
    if device not in get_args(Device):
        raise UsageError(f"unknown device {device!r}. Choose from: {', '.join(get_args(Device))}.")
    if for_a_run and os.name != "posix":
        raise ToolError("probes need Linux or macOS; on Windows, use WSL.")
    if results is None:
        return Library([locations.SHIPPED_RESULTS, locations.user_results()], device)
    store = Path(results).expanduser()
    if not (for_a_run or (store / "runs").is_dir()):
        raise UsageError(f"{store} is not a results store: it has no runs folder.")
    return Library([store], device)
