"""The options that several functions take."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from functools import update_wrapper
from pathlib import Path
from typing import ParamSpec, TypeVar, get_args

from msgspec import Struct

from hf_compat import locations
from hf_compat.answers import Accept
from hf_compat.errors import ToolError, UsageError
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Device

File = str | os.PathLike[str]
Folder = File
Progress = Callable[[str], None]
FRESH_DAYS = 30
P = ParamSpec("P")
R = TypeVar("R", bound="Request")
A = TypeVar("A")


def silent(message: str) -> None:
    """The default for `progress`."""


class Request(Struct, frozen=True, kw_only=True):
    """What `check` and `resolve` both take. docs/reference.md describes each as a flag."""

    variant: str | None = None
    framework: str | None = None
    python: str | None = None
    platform: str | None = None
    extras: str | Iterable[str] = ()
    groups: str | Iterable[str] = ()
    script: File | Iterable[File] | None = None
    accept: Accept | None = None
    run: bool = False
    trust_remote_code: bool = False
    script_text: str | None = None  # in place of `script`; it is read, and never run
    script_name: str = "script.py"  # its suffix says what kind of code that is
    sealed: bool = False  # reads no file that the question names, and asks no index or Hub
    progress: Progress = silent
    device: Device = "cpu"
    results: Folder | None = None

    def __post_init__(self) -> None:
        if self.accept not in (None, *get_args(Accept)):
            raise UsageError(f"--accept takes likely, not {self.accept!r}.")

    @property
    def scripts(self) -> list[str]:
        return several(self.script or ())


def as_function(kind: Callable[P, R], answer: Callable[[ResultStore, R], A]) -> Callable[P, A]:
    """The public function, whose parameters are the request's fields."""

    def ask(*arguments: P.args, **options: P.kwargs) -> A:
        request = kind(*arguments, **options)
        return answer(open_store(request.results, request.device, request.run), request)

    return update_wrapper(ask, kind, ("__doc__",), ())


def several(values: File | Iterable[File]) -> list[str]:
    listed = [values] if isinstance(values, str | os.PathLike) else values
    return [os.fspath(each) for each in listed]


def names_in(typed: str | Iterable[str]) -> set[str]:
    """Of an option that may be repeated, or take commas."""
    return {name.strip() for each in several(typed) for name in each.split(",")} - {""}


def open_store(results: Folder | None, device: Device, for_a_run: bool = False) -> ResultStore:
    if device not in get_args(Device):
        raise UsageError(f"unknown device {device!r}. Choose from: {', '.join(get_args(Device))}.")
    if for_a_run and os.name != "posix":
        raise ToolError("probes need Linux or macOS; on Windows, use WSL.")
    stores = stores_for(results)
    if results is not None and not (for_a_run or (stores[0] / "runs").is_dir()):
        raise UsageError(f"{stores[0]} is not a results store: it has no runs folder.")
    return ResultStore(stores, device)


def stores_for(results: Folder | None) -> list[Path]:
    return locations.default_stores() if results is None else [Path(results).expanduser()]


def staleness(library: ResultStore) -> str:
    newest = library.newest_evidence
    if newest is None or (days := (date.today() - newest).days) <= FRESH_DAYS:
        return ""
    return (
        f"The newest evidence is {days} days old ({newest}). Upgrade compat, or run compat update."
    )
