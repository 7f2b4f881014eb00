"""Listings, and the evidence behind an id."""

from hf_compat.advisor import browse
from hf_compat.advisor.explain import explain as explain_id
from hf_compat.api.options import Folder, open_library
from hf_compat.model.answers import Explanation, ModelItem, StackItem, TaskItem
from hf_compat.model.breakages import Breakage
from hf_compat.model.evidence import Device
from hf_compat.store.matrix import load_catalog


def list_models() -> list[ModelItem]:
    return browse.models(load_catalog())


def list_tasks() -> list[TaskItem]:
    return browse.tasks(load_catalog())


def list_stacks(*, device: Device = "cpu", results: Folder | None = None) -> list[StackItem]:
    return browse.stacks(open_library(results, device).knowledge())


def list_breakages(*, device: Device = "cpu", results: Folder | None = None) -> list[Breakage]:
    return open_library(results, device).knowledge(()).breakages


def explain(name: str, *, device: Device = "cpu", results: Folder | None = None) -> Explanation:
    """What is known of a stack, model, task, probe, pitfall, breakage or failure."""
    return explain_id(open_library(results, device).knowledge(), name)
