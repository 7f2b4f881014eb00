"""Values worked out from files, kept until one of those files changes."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from hf_compat import locations
from hf_compat.errors import DataError
from hf_compat.files import write_atomically

T = TypeVar("T")
_SEAL_LENGTH = 36


def fingerprint(folders: Iterable[Path]) -> bytes:
    """Of the files directly in the folders. The change time moves on any write, however made."""
    facts = []
    for folder in folders:
        with contextlib.suppress(OSError):  # reading the folder in earnest will name the trouble
            for entry in os.scandir(folder):
                if entry.name[0] != "." and entry.name != "__pycache__":
                    facts.append((entry.path, entry.stat().st_size, entry.stat().st_ctime_ns))
    return hashlib.sha256(repr(sorted(facts)).encode()).digest()


def remembered(name: str, key: bytes, kind: type[T], work_out: Callable[[], T]) -> T:
    """A cache that is missing, stale, damaged or read-only only costs time."""
    path = locations.cache() / "derived" / hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        content = memoryview(path.read_bytes())
        seal, body = content[:_SEAL_LENGTH], content[_SEAL_LENGTH:]
        if seal == _seal(key, body):
            return msgspec.msgpack.decode(body, type=kind)
    value = work_out()
    encoded = msgspec.msgpack.encode(value)
    with contextlib.suppress(DataError):
        write_atomically(path, _seal(key, encoded) + encoded)
    return value


def _seal(key: bytes, body: bytes | memoryview) -> bytes:
    return key + zlib.crc32(body).to_bytes(4, "big")
