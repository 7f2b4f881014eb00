"""The libraries' conventions that reading a user's code relies on, from matrix/scripts.toml."""

from fnmatch import fnmatchcase
from functools import cache

from hf_compat.catalog.declared import Declared, load_declared


class Classes(Declared, frozen=True):
    parsers: frozenset[str]
    stores: dict[str, str]
    entry_methods: tuple[str, ...]


class Overrides(Declared, frozen=True):
    adapted: frozenset[str]
    side_paths: tuple[str, ...]


class Loading(Declared, frozen=True):
    method: str
    defined_by: frozenset[str]
    takers: tuple[str, ...]
    config: str


class VersionTest(Declared, frozen=True):
    module: str
    operator: str = ""


class Generation(Declared, frozen=True):
    task: str
    base: str
    flags: dict[str, bool]
    families: frozenset[str]


class Checkpoints(Declared, frozen=True):
    loaders: tuple[str, ...]
    keywords: tuple[str, ...]


class Switch(Declared, frozen=True):
    keyword: str
    off: tuple[str, ...] = ()
    unless: str = ""


class Saved(Declared, frozen=True):
    key: str
    value: str
    lenient: str


class ConfigClass(Declared, frozen=True):
    extends: str = ""
    signs: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    not_with: tuple[str, ...] = ()
    saved: Saved | None = None


class Conventions(Declared, frozen=True):
    tasks: dict[str, tuple[str, ...]]
    only_with: dict[str, str]
    hazard_words: dict[str, tuple[str, ...]]
    usual_values: dict[str, str]
    usual_classes: dict[str, str]
    rebound_classes: dict[str, str]
    computed_modules: dict[str, str]
    classes: Classes
    overrides: Overrides
    loading: Loading
    checkpoints: Checkpoints
    switches: dict[str, Switch]
    implies: dict[str, str]
    rewrites: dict[str, tuple[str, ...]]
    version_tests: dict[str, VersionTest]
    generation: Generation
    configs: dict[str, ConfigClass]

    def usual_class(self, dotted: str) -> str | None:
        return _matching(self.usual_classes, dotted)

    def rebound_class(self, dotted: str) -> str | None:
        return _matching(self.rebound_classes, dotted)


def _matching(by_pattern: dict[str, str], dotted: str) -> str | None:
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    found = (each for pattern, each in by_pattern.items() if fnmatchcase(name, pattern))
    return next((each for each in found if each.startswith(f"{package}.")), None)


@cache
def load_conventions() -> Conventions:
    return load_declared("scripts.toml", Conventions)
