"""A checkpoint's small files: everything but its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

Json = Mapping[str, Any]


class Checkpoint(Struct, frozen=True):
    source: str  # the folder or Hub id, as given
    folder: Path
    revision: str  # the Hub's commit, if it came from there
    names: frozenset[str]  # of all its files, weights too
    documents: dict[str, Json]  # the JSON files that were read, by name
    code: dict[str, str]  # its Python files, as text
    is_listed_by_hub: bool = False  # the Hub's cache, by contrast, has only some of the names

    @property
    def is_local(self) -> bool:
        return not self.revision

    @property
    def names_are_complete(self) -> bool:
        return self.is_local or self.is_listed_by_hub

    def document(self, name: str) -> Json:
        return self.documents.get(name, {})

    @property
    def config(self) -> Json:
        return self.document("config.json")

    def place(self, name: str) -> str:
        return f"{self.source.rstrip('/')}/{name}"


def table(document: Json, key: str) -> Json:
    """A nested table, or an empty one where the file has something else."""
    value = document.get(key)
    return value if isinstance(value, Mapping) else {}
