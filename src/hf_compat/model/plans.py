"""A stack as declared in matrix/stacks/, before it is locked."""

from datetime import date

from hf_compat.model.catalog import Declared


class StackSpec(Declared, frozen=True):
    python: str
    as_of: date
    requires: tuple[str, ...]
    pins: dict[str, str] = {}
    overrides: dict[str, str] = {}
    models: tuple[str, ...] = ("llama",)
    tasks: tuple[str, ...] = ()
    framework: str | None = None
    tags: tuple[str, ...] = ()
