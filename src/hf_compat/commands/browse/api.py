"""Listings, and the evidence behind an id."""

from collections.abc import Iterable

from hf_compat.answers import Explanation, ModelItem, StackItem, TableRow, TaskItem
from hf_compat.catalog.loading import load_catalog
from hf_compat.commands.browse import listings
from hf_compat.commands.browse import table as overview
from hf_compat.commands.browse.explain import explain as explain_id
from hf_compat.errors import UsageError
from hf_compat.question.options import Folder, open_store, several
from hf_compat.rules.rule import Rule
from hf_compat.store.records import Device


def list_models() -> list[ModelItem]:
    return listings.models(load_catalog())


def list_tasks() -> list[TaskItem]:
    return listings.tasks(load_catalog())


def list_stacks(*, device: Device = "cpu", results: Folder | None = None) -> list[StackItem]:
    return listings.stacks(open_store(results, device).evidence())


def list_breakages(*, device: Device = "cpu", results: Folder | None = None) -> list[Rule]:
    return open_store(results, device).evidence().breakages


def table(
    tasks: str | Iterable[str] = (), *, device: Device = "cpu", results: Folder | None = None
) -> list[TableRow]:
    """The best stack for each model and each of the tasks, by default all that load a model."""
    known = open_store(results, device).evidence()
    names = [known.catalog.task_id(name) for each in several(tasks) for name in each.split(",")]
    if plain := [each for each in names if not known.catalog.tasks[each].kinds]:
        raise UsageError(f"{plain[0]} loads no model, so it has no column. Ask compat resolve.")
    return [overview.row(each) for each in overview.answers(known, list(dict.fromkeys(names)))]


def explain(
    name: str, releases: str = "", *, device: Device = "cpu", results: Folder | None = None
) -> Explanation:
    """What is known of a stack, model, task, probe, pitfall, breakage or failure.

    With `releases`, as OLD..NEW, what changes between them in the package `name`.
    """
    if releases:
        from hf_compat.commands.browse.between import between

        return between(name, releases)
    return explain_id(open_store(results, device).evidence(), name)
