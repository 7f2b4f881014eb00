"""The options that several functions take."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from typing import get_args

from hf_compat import locations
from hf_compat.errors import ToolError, UsageError
from hf_compat.evidence.records import Device
from hf_compat.snapshot.library import Library

File = str | os.PathLike[str]
Folder = File
Progress = Callable[[str], None]
FRESH_DAYS = 30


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
    stores = stores_for(results)
    if results is not None and not (for_a_run or (stores[0] / "runs").is_dir()):
        raise UsageError(f"{stores[0]} is not a results store: it has no runs folder.")
    return Library(stores, device)


def stores_for(results: Folder | None) -> list[Path]:
    return locations.default_stores() if results is None else [Path(results).expanduser()]


def staleness(library: Library) -> str:
    newest = library.newest_evidence
    if newest is None or (days := (date.today() - newest).days) <= FRESH_DAYS:
        return ""
    return (
        f"The newest evidence is {days} days old ({newest}). Upgrade compat, or run compat update."
    )
