"""Stacks as matrix/ declares them, one by one or as a plan, before they are locked."""

from datetime import date

from msgspec import field

from hf_compat.catalog.declared import Declared


class StackSpec(Declared, frozen=True):
    python: str
    as_of: date
    requires: tuple[str, ...]
    pins: dict[str, str] = {}
    overrides: dict[str, str] = {}
    without: tuple[str, ...] = ()  # dependencies to leave out, as other builds of torch do
    models: tuple[str, ...] = ("llama",)
    tasks: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    required_only: bool = False  # leaves out the probes that only warn
    framework: str | None = None
    tags: tuple[str, ...] = ()
    lock: tuple[str, ...] = ()  # versions for the packages that it brings along


class ReleaseDay(Declared, frozen=True):
    since: date
    every_patch: tuple[str, ...]
    every_minor: tuple[str, ...]


class OtherPythons(Declared, frozen=True):
    pythons: tuple[str, ...]
    packages: tuple[str, ...]
    tasks: tuple[str, ...]


class Pair(Declared, frozen=True):
    packages: tuple[str, str]
    probes: tuple[str, ...]


class Frontiers(Declared, frozen=True):
    since: date
    every_days: int
    reach_days: int
    pairs: tuple[Pair, ...]


class HeldPin(Declared, frozen=True):
    tasks: tuple[str, ...]
    models: tuple[str, ...]
    pins: tuple[str, ...]


class StartingPoints(Declared, frozen=True):
    pins: tuple[str, ...]
    also: tuple[str, ...]
    tasks: tuple[str, ...]


class Sample(Declared, frozen=True):
    seed: int
    count: int
    pythons: tuple[str, ...] = ()  # taken in turn
    tasks: tuple[str, ...] = ()  # only their required probes run


class Drift(Declared, frozen=True):
    since: date
    until: date
    moves: tuple[str, ...]
    days_moved: tuple[int, int]
    tasks: tuple[str, ...]
    samples: dict[str, Sample]


class Plans(Declared, frozen=True):
    python: str
    pythons: dict[str, date]
    requires: tuple[str, ...]
    narrow_since: date
    oldest: date
    torch: dict[str, dict[str, str]]
    frontiers: Frontiers
    drift: Drift
    release_day: ReleaseDay = field(name="release-day")
    other_pythons: OtherPythons = field(name="other-pythons")
    held_pin: HeldPin = field(name="held-pin")
    starting_points: StartingPoints = field(name="starting-points")
