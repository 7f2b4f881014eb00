"""The base of everything read from matrix/."""

from msgspec import Struct


class Declared(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key in matrix/ is an error, never a silent default."""
