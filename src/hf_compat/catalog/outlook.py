"""How often a `likely` stack has passed, as matrix/outlook.toml records it."""

from hf_compat.catalog.declared import Declared


class HitRate(Declared, frozen=True):
    model: str
    tasks: tuple[str, ...]
    likely: int
    passed: int
