"""A package's fetched source, kept in the cache so that no file is fetched or parsed twice."""

import sqlite3
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, body BLOB);
CREATE TABLE IF NOT EXISTS releases (version TEXT PRIMARY KEY, listing BLOB);
CREATE TABLE IF NOT EXISTS outlines (key TEXT PRIMARY KEY, body BLOB);
"""


class Contents(NamedTuple):
    files: dict[str, str]  # path -> the key of its text
    others: list[str]  # paths of compiled modules, and of folders without Python files
    metadata: str
    texts: dict[str, bytes]  # key -> raw deflate stream, for the keys that were new


class ParsedRequirements(msgspec.Struct):
    files: dict[str, str]
    others: list[str]
    metadata: str


class SourceCache:
    """Each release is stored in one transaction, so a killed reader loses at most that one."""

    def __init__(self, folder: Path, package: str) -> None:
        self.package = package
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / f"{package}.sqlite", timeout=120)
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def keys(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM texts")}

    def versions(self) -> list[str]:
        return [version for (version,) in self._db.execute("SELECT version FROM releases")]

    def add(self, version: str, contents: Contents) -> None:
        listing = msgspec.msgpack.encode(ParsedRequirements(*contents[:3]))
        with self._db:
            self._db.executemany("REPLACE INTO texts VALUES (?, ?)", contents.texts.items())
            self._db.execute("REPLACE INTO releases VALUES (?, ?)", (version, listing))

    def listing(self, version: str) -> ParsedRequirements:
        query = "SELECT listing FROM releases WHERE version = ?"
        (body,) = self._db.execute(query, (version,)).fetchone()
        return msgspec.msgpack.decode(body, type=ParsedRequirements)

    def text(self, key: str) -> bytes:
        (body,) = self._db.execute("SELECT body FROM texts WHERE key = ?", (key,)).fetchone()
        return zlib.decompress(body, -15)

    def outline(self, key: str) -> bytes | None:
        row = self._db.execute("SELECT body FROM outlines WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def add_outlines(self, outlines: dict[str, bytes]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO outlines VALUES (?, ?)", outlines.items())
