"""The base classes that a class's name suggests, as matrix/bases.toml declares them."""

import re
from functools import cache

import msgspec

from hf_compat import locations


def likely_bases(name: str, file: str) -> list[str]:
    return [
        base
        for pattern, bases in _table().items()
        if re.search(pattern, f"{name} {file}")
        for base in bases
    ]


@cache
def _table() -> dict[str, list[str]]:
    content = (locations.MATRIX / "bases.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, list[str]])
