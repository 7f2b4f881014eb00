"""The model types that the index has read from transformers' releases."""

import re
from functools import cache

from hf_compat.symbols.manifest import FOLDER, Manifest, read_manifest

PACKAGE = "transformers"


@cache
def _manifest() -> Manifest:
    return read_manifest(FOLDER)


def model_types() -> list[str]:
    return list(_manifest().model_types)


def first_release(model_type: str) -> str | None:
    """None if the index lacks the type, or if its oldest release has it already."""
    found = re.match(r"[>=]=([\w.]+)", _manifest().model_types.get(model_type, ""))
    return found[1] if found and found[1] != _manifest().releases(PACKAGE)[0] else None
