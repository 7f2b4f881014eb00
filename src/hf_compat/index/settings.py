"""What matrix/ says of reading: the packages, the settings and the entry points."""

import ast
from pathlib import Path
from typing import TypeVar

import msgspec

from hf_compat import locations
from hf_compat.catalog.declared import Declared
from hf_compat.catalog.schema import Catalog
from hf_compat.errors import DataError

T = TypeVar("T")


class Settings(Declared, frozen=True):
    subclassed: tuple[str, ...]
    model_types: str
    shallow: tuple[str, ...]
    always_called: tuple[str, ...]
    several_providers: tuple[str, ...]
    set_on_import: tuple[str, ...]
    removed_from_python: dict[str, str]
    assumed: dict[str, str | bool]


def load_settings(folder: Path = locations.MATRIX) -> Settings:
    return _load(folder / "symbols.toml", Settings)


def import_names(catalog: Catalog) -> dict[str, tuple[str, ...]]:
    """For each tracked package and neighbour, the top-level names under which it is imported."""
    declared = {name: each.modules for name, each in catalog.packages.items()}
    declared |= {name: each.modules for name, each in catalog.neighbours.items()}
    return {name: (*modules, name.replace("-", "_")) for name, modules in declared.items()}


class Entry(Declared, frozen=True):
    code: str = ""
    reaches: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()


def load_entries(folder: Path = locations.MATRIX) -> dict[str, Entry]:
    """matrix/entries.toml, with each entry's includes written out before its own parts."""
    path = folder / "entries.toml"
    entries: dict[str, Entry] = {}
    for name, entry in _load(path, dict[str, Entry]).items():
        if unknown := [each for each in entry.includes if each not in entries]:
            raise DataError(
                f"{path}: {name} includes {unknown[0]!r}, which is not declared above it"
            )
        try:
            ast.parse(entry.code)
        except SyntaxError as error:
            raise DataError(f"{path}: the code of {name} is not Python: {error}") from error
        parts = [*(entries[each] for each in entry.includes), entry]
        reaches = dict.fromkeys(each for part in parts for each in part.reaches)
        entries[name] = Entry("\n".join(part.code for part in parts), tuple(reaches))
    return entries


def _load(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from error
