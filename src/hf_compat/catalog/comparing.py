"""Which settings and saved files matter between two rehearsals, from matrix/comparing.toml."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from hf_compat.catalog.declared import Declared, load_declared


class Comparing(Declared, frozen=True):
    matter: tuple[str, ...]
    unimportant: tuple[str, ...]
    names: dict[str, str]
    values: dict[str, str]
    saved: dict[str, str]

    def normalised(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """In today's spelling. A release that has both of a setting's names leaves one unset."""
        found: dict[str, Any] = {}
        for name, value in settings.items():
            if found.get(name := self.names.get(name, name)) is None:
                found[name] = self.values.get(value, value) if isinstance(value, str) else value
        # Later releases take a ratio in warmup_steps.
        ratio, steps = found.pop("warmup_ratio", None), found.pop("warmup_steps", None)
        return found if ratio is steps is None else {**found, "warmup": steps or ratio or 0}

    def is_unimportant(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.unimportant)

    def matters(self, name: str, old: object, new: object) -> bool:
        """An unset value leaves the choice to the trainer, which may well have made the same."""
        return None not in (old, new) and any(fnmatchcase(name, each) for each in self.matter)


@cache
def load_comparing() -> Comparing:
    return load_declared("comparing.toml", Comparing)
