"""Loads matrix/, and refuses a declaration that names something which does not exist."""

from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hf_compat import locations
from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.schema import EACH_MODEL, Architecture, Catalog, Kind, Model, of_architecture
from hf_compat.errors import DataError

T = TypeVar("T")


def load_catalog(folder: Path = locations.MATRIX) -> Catalog:
    tables: dict[str, Any] = {}
    for field in msgspec.structs.fields(Catalog):
        path = folder / f"{field.name}.toml"
        if isinstance(field.type, type) and issubclass(field.type, msgspec.Struct):
            tables[field.name] = _convert(path, field.name, _read(path), field.type)
            continue
        entry_type = field.type.__args__[1]
        tables[field.name] = {
            name: _convert(path, name, entry, entry_type) for name, entry in _read(path).items()
        }
    tables["models"] |= _architectures(folder / "architectures.toml", tables["models"])
    catalog = Catalog(**tables)
    _check_references(catalog, folder)
    return catalog


def _architectures(path: Path, families: Container[str]) -> dict[str, Model]:
    models: dict[str, Model] = {}
    for kind, lines in _convert(path, "a table", _read(path), dict[Kind, dict[str, Any]]).items():
        for model_type, line in lines.items():
            if (name := model_type.replace("_", "-")) in families or name in models:
                raise DataError(f"{path}: the model {name} is declared twice")
            declared = _convert(path, model_type, line, Architecture)
            models[name] = of_architecture(model_type, kind, declared)
    return models


def load_stacks(catalog: Catalog, folder: Path = locations.MATRIX) -> dict[str, StackSpec]:
    """Every declared stack. Each file's name is a tag, and its `defaults` fill in its stacks."""
    stacks: dict[str, StackSpec] = {}
    for path in sorted((folder / "stacks").glob("*.toml")):
        entries = _read(path)
        defaults = entries.pop("defaults", {})
        for name, entry in _for_each_python(entries, defaults):
            if name in stacks:
                raise DataError(f"{path}: the stack {name} is declared twice")
            spec = _convert(path, name, entry, StackSpec)
            _known(path, name, spec.models, [*catalog.models, "all", "architectures"])
            _known(path, name, spec.tasks, catalog.task_ids)
            _known(path, name, spec.probes, catalog.probes)
            _known(path, name, [spec.framework or ""], catalog.frameworks)
            stacks[name] = msgspec.structs.replace(spec, tags=(path.stem, *spec.tags))
    return stacks


def _for_each_python(
    entries: dict[str, Any], defaults: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    """A table with a list of Pythons stands for one stack on each, and its name is their tag."""
    for name, entry in entries.items():
        table = {**defaults, **entry}
        if not isinstance(table.get("python"), list):
            yield name, table
            continue
        for python in table["python"]:
            tags = [*table.get("tags", ()), name]
            yield f"{name}-py{python}", {**table, "python": python, "tags": tags}


def _read(path: Path) -> dict[str, Any]:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, Any])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def _convert(path: Path, name: str, entry: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        raise DataError(f"{path}: {name}: {error}") from error


def _known(path: Path, owner: str, names: Iterable[str], declared: Container[str]) -> None:
    for name in names:
        if name and name not in declared:
            raise DataError(f"{path}: {owner} names {name!r}, which is not declared")


def _check_plans(catalog: Catalog, path: Path) -> None:
    plans = catalog.plans
    days, held = plans.release_day, plans.held_pin
    _known(path, "release-day", days.every_patch + days.every_minor, catalog.packages)
    _known(path, "other-pythons", plans.other_pythons.packages, catalog.packages)
    _known(path, "other-pythons", plans.other_pythons.pythons, plans.pythons)
    _known(path, "other-pythons", plans.other_pythons.tasks, catalog.task_ids)
    for pair in plans.frontiers.pairs:
        _known(path, "frontiers", pair.packages, catalog.packages)
        _known(path, "frontiers", pair.probes, catalog.probes)
    _known(path, "held-pin", (pin.partition("==")[0] for pin in held.pins), catalog.packages)
    _known(path, "held-pin", held.models, catalog.models)
    _known(path, "a plan", held.tasks + plans.drift.tasks, catalog.task_ids)
    _known(path, "drift", plans.drift.moves, catalog.packages)


def _check_references(catalog: Catalog, folder: Path) -> None:
    _check_plans(catalog, folder / "plans.toml")
    for name, package in catalog.packages.items():
        _known(folder / "packages.toml", name, [package.follows], catalog.packages)
    for name, probe in catalog.probes.items():
        path = folder / "probes.toml"
        _known(path, name, [probe.model], [*catalog.models, EACH_MODEL])
        _known(path, name, [probe.preload], catalog.preloads)
        _known(path, name, [probe.works_around], catalog.probes)
    for name, model in catalog.models.items():
        path = folder / "models.toml"
        _known(path, name, model.assets, catalog.assets)
        _known(path, name, model.only_tasks, catalog.tasks)
        _known(path, name, [catalog.probed_as(name)], catalog.models)
        if catalog.probed_as(name) == name and "model_type" not in model.fixture.get("config", {}):
            raise DataError(f"{path}: {name} needs fixture.config.model_type")
    for name, task in catalog.tasks.items():
        path = folder / "tasks.toml"
        _known(path, name, task.includes, catalog.tasks)
        probes = task.probes + task.vision_probes + task.if_installed + task.warns
        _known(path, name, probes, catalog.probes)
    for name, framework in catalog.frameworks.items():
        path = folder / "frameworks.toml"
        _known(path, name, [name], catalog.packages)
        _known(path, name, framework.tasks, catalog.tasks)
        _known(path, name, framework.models, catalog.models)
        _known(path, name, framework.probes, catalog.probes)
    binaries = catalog.binaries
    breaks = {name: each.breaks for name, each in binaries.extensions.items()}
    for name, broken in (breaks | {n: e.breaks for n, e in binaries.numpy.rebuilt.items()}).items():
        _known(folder / "binaries.toml", name, broken, catalog.probes)
    _known(folder / "formats.toml", "a table", catalog.formats, catalog.probes)
    for name, message in catalog.messages.items():
        _known(folder / "messages.toml", name, [message.like], [*catalog.probes, *catalog.pitfalls])
    for name, pitfall in catalog.pitfalls.items():
        path = folder / "pitfalls.toml"
        _known(path, name, pitfall.models, catalog.models)
        _known(path, name, pitfall.tasks, catalog.tasks)
        _known(path, name, pitfall.frameworks, catalog.frameworks)
        probes = (*pitfall.triggers, *pitfall.remedies, pitfall.workaround)
        _known(path, name, probes, catalog.probes)
