"""The Python interface. The command line is a thin layer over it."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import get_args

from hf_compat.advisor import browse
from hf_compat.advisor.explain import explain as explain_id
from hf_compat.advisor.resolve import checks_of
from hf_compat.advisor.resolve import resolve as resolve_question
from hf_compat.inputs.questions import parse_question
from hf_compat.library import Library
from hf_compat.model.answers import (
    Explanation,
    ModelItem,
    Resolution,
    StackItem,
    TaskItem,
)
from hf_compat.model.breakages import Breakage
from hf_compat.model.errors import UsageError
from hf_compat.model.evidence import Device
from hf_compat.store import locations
from hf_compat.store.matrix import load_catalog

Folder = str | PathLike[str]


def resolve(
    model: str = "llama",
    tasks: str | Iterable[str] = "lora",
    *,
    holds: str | Iterable[str] = (),
    variant: str | None = None,
    framework: str | None = None,
    python: str | None = None,
    platform: str | None = None,
    device: Device = "cpu",
    results: Folder | None = None,
) -> Resolution:
    """The best verified stack for all of `tasks`. `holds` is the command's `--with`."""
    library = _library(results, device)
    question = parse_question(
        library.catalog,
        library.locked_packages,
        model=model,
        tasks=[tasks] if isinstance(tasks, str) else tasks,
        variant=variant,
        framework=framework,
        holds=[holds] if isinstance(holds, str) else holds,
        python=python,
        platform=platform,
    )
    return resolve_question(library.knowledge(checks_of(library.catalog, question)), question)


def list_models() -> list[ModelItem]:
    return browse.models(load_catalog())


def list_tasks() -> list[TaskItem]:
    return browse.tasks(load_catalog())


def list_stacks(*, device: Device = "cpu", results: Folder | None = None) -> list[StackItem]:
    return browse.stacks(_library(results, device).knowledge())


def list_breakages(*, device: Device = "cpu", results: Folder | None = None) -> list[Breakage]:
    return _library(results, device).knowledge(()).breakages


def explain(name: str, *, device: Device = "cpu", results: Folder | None = None) -> Explanation:
    """What is known of a stack, model, task, probe, pitfall, breakage or failure."""
    return explain_id(_library(results, device).knowledge(), name)


def _library(results: Folder | None, device: Device) -> Library:
    if device not in get_args(Device):
        raise UsageError(f"unknown device {device!r}. Choose from: {', '.join(get_args(Device))}.")
    if results is None:
        stores = [locations.SHIPPED_RESULTS, locations.user_results()]
    else:
        stores = [Path(results).expanduser()]
        if not (stores[0] / "runs").is_dir():
            raise UsageError(f"{stores[0]} is not a results store: it has no runs folder.")
    return Library(stores, device)
