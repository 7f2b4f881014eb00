"""matrix/site.toml as types."""

from fnmatch import fnmatchcase

import msgspec

from hf_compat import locations
from hf_compat.catalog.declared import Declared
from hf_compat.errors import DataError

FILE = locations.MATRIX / "site.toml"


class Carried(Declared, frozen=True):
    """The part of the symbol index that the static site holds."""

    packages: tuple[str, ...]
    modules: tuple[str, ...]
    classes: tuple[str, ...]

    def has_module(self, name: str) -> bool:
        fitting = (each for each in self.modules if fnmatchcase(name, each.removeprefix("!")))
        return not next(fitting, "!").startswith("!")

    def has_members(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.classes)


class KnownMessage(Declared, frozen=True):
    error: str
    phrases: tuple[str, ...]


class Settings(Declared, frozen=True):
    pythons: tuple[str, ...]
    examples: tuple[str, ...]
    symbols: Carried
    messages: tuple[KnownMessage, ...]


def load_settings() -> Settings:
    try:
        return msgspec.toml.decode(FILE.read_text(encoding="utf-8-sig"), type=Settings)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {FILE}: {error}") from error
