"""matrix/symbols.toml, and the packages that are read."""

from pathlib import Path

import msgspec

from hf_compat import locations
from hf_compat.catalog.declared import Declared
from hf_compat.catalog.tables import Catalog
from hf_compat.errors import DataError


class Settings(Declared, frozen=True):
    subclassed: tuple[str, ...]
    model_types: str


def load_settings(folder: Path = locations.MATRIX) -> Settings:
    path = folder / "symbols.toml"
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Settings)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def import_names(catalog: Catalog) -> dict[str, tuple[str, ...]]:
    """For each tracked package and neighbour, the top-level names under which it is imported."""
    declared = {name: each.modules for name, each in catalog.packages.items()}
    declared |= {name: each.modules for name, each in catalog.neighbours.items()}
    return {name: (*modules, name.replace("-", "_")) for name, modules in declared.items()}
