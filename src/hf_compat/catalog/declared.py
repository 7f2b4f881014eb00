"""The base of everything read from matrix/."""

from typing import TypeVar

import msgspec

from hf_compat import locations
from hf_compat.errors import DataError

T = TypeVar("T")


class Declared(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key in matrix/ is an error, never a silent default."""


def load_declared(file: str, kind: type[T]) -> T:
    path = locations.MATRIX / file
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from error
