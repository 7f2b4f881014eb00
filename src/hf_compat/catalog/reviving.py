"""What reviving a project relies on, from matrix/reviving.toml and matrix/imports.toml."""

from datetime import date
from functools import cache

from hf_compat.catalog.declared import Declared, load_declared


class Reviving(Declared, frozen=True):
    trains: tuple[str, ...]
    extras: frozenset[str]
    large: frozenset[str]
    built: frozenset[str]
    pythons: dict[str, date]
    implied: dict[str, str]


@cache
def load_reviving() -> Reviving:
    return load_declared("reviving.toml", Reviving)


@cache
def modules_of() -> dict[str, tuple[str, ...]]:
    """By distribution. Where two have a module, the first is the usual one."""
    return load_declared("imports.toml", dict[str, tuple[str, ...]])


def distributions_of(module: str) -> list[str]:
    return [name for name, modules in modules_of().items() if module in modules]
