"""Typed values by key, in layers. A value is decoded when it is first asked for."""

import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import msgpack

from hf_compat.errors import DataError

T = TypeVar("T")
Masks = dict[str, int]
# Stacks are much alike, so each value is compressed against a sample of the others, kept here.
_SAMPLE = ""
_SAMPLE_PIECES, _PIECE_SIZE = 5, 6500  # zlib looks back 32 KB


class Layer:
    """One file, which never changes once it is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        address = f"{path.absolute().as_uri()}?immutable=1"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)

    def get(self, key: str) -> bytes | None:
        try:
            if (packed := self._row(key)) is None:
                return None
            unpacker = zlib.decompressobj(zdict=self._sample)
            content = unpacker.decompress(packed)
            if not unpacker.eof:
                raise zlib.error("a value is cut short")
            return content
        except (sqlite3.Error, zlib.error) as error:
            raise DataError(f"{self.path} is damaged ({error}). Delete it.") from error

    @cached_property
    def _sample(self) -> bytes:
        return self._row(_SAMPLE) or b""

    def _row(self, key: str) -> bytes | None:
        row = self._connection.execute("SELECT value FROM t WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()


class Tables:
    """What is put here lies over `below`, and hides its values of the same key."""

    def __init__(self, below: "Tables | None" = None, layer: Layer | None = None) -> None:
        self._below, self._layer = below, layer
        self._own: dict[str, Any] = {}
        self._decoded: dict[str, Any] = {}

    def get(self, key: str, kind: type[T]) -> T | None:
        if key in self._own:
            return cast(T, self._own[key])
        if key not in self._decoded:
            content = self._layer.get(key) if self._layer else None
            if content is None:
                return self._below.get(key, kind) if self._below else None
            self._decoded[key] = _decode(content, kind)
        return cast(T, self._decoded[key])

    def list(self, key: str, kind: type[T]) -> Sequence[T]:
        return self.get(key, list[kind]) or ()  # type: ignore[valid-type]

    def masks(self, key: str) -> Mapping[str, int]:
        return self.get(key, Masks) or {}

    def put(self, key: str, value: object) -> None:
        self._own[key] = value

    def save(self, path: Path) -> None:
        """Only what was put here."""
        keys = sorted(self._own)
        sample = _sample([_encode(self._own[key]) for key in keys[:: len(keys) // 100 + 1]])
        rows = ((key, _compress(_encode(self._own[key]), sample)) for key in keys)
        connection = sqlite3.connect(path)
        try:
            with connection:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("CREATE TABLE t (key TEXT PRIMARY KEY, value BLOB)")
                connection.execute("INSERT INTO t VALUES (?, ?)", (_SAMPLE, sample))
                connection.executemany("INSERT INTO t VALUES (?, ?)", rows)
        finally:
            connection.close()


def _sample(values: Sequence[bytes]) -> bytes:
    pieces = [each[:_PIECE_SIZE] for each in values if len(each) >= _PIECE_SIZE]
    return b"".join(pieces[:: len(pieces) // _SAMPLE_PIECES or 1][:_SAMPLE_PIECES])


def _compress(content: bytes, sample: bytes) -> bytes:
    packer = zlib.compressobj(zdict=sample)
    return packer.compress(content) + packer.flush()


def _encode(value: object) -> bytes:
    # msgpack's integers end at 64 bits.
    if isinstance(value, dict) and all(isinstance(each, int) for each in value.values()):
        value = {k: e.to_bytes((e.bit_length() + 7) // 8, "little") for k, e in value.items()}
    return msgpack.encode(value)


def _decode(content: bytes, kind: Any) -> Any:
    if kind is not Masks:
        return msgpack.decode(content, type=kind)
    stored = msgpack.decode(content, type=dict[str, bytes])
    return {name: int.from_bytes(each, "little") for name, each in stored.items()}
