"""Stacks as matrix/ declares them, one by one or as a plan, before they are locked."""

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


class ReleaseDayPlan(Declared, frozen=True):
    python: str
    since: date
    every_patch: tuple[str, ...]
    every_minor: tuple[str, ...]
    requires: tuple[str, ...]
    torch: dict[str, dict[str, str]]
