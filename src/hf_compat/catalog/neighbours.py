"""A package that is installed beside the tracked ones, as matrix/neighbours.toml declares it."""

from hf_compat.catalog.declared import Declared


class Neighbour(Declared, frozen=True):
    modules: tuple[str, ...] = ()
