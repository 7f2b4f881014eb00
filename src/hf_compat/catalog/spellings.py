"""Packages' other names, as matrix/spellings.toml declares them."""

from functools import cache

import msgspec

from hf_compat import locations


@cache
def other_names() -> dict[str, str]:
    """Apart from the catalog, since files are read without one and most need none of these."""
    content = (locations.MATRIX / "spellings.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, str])
