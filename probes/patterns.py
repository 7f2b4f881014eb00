"""Loading a model can compile a thousand regular expressions, so a sweep's forks share them."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path
from typing import Any

_RE: Any = re  # its cache is private. Without one, this only saves no time.


def keep_all() -> None:
    _RE._MAXCACHE = 100_000


def compiled() -> set[tuple[str, int]]:
    keys = [key for key in getattr(re, "_cache", ()) if len(key) == 3 and key[0] is str]
    return {(pattern, int(flags)) for _, pattern, flags in keys}


def write_new(path: Path, inherited: set[tuple[str, int]]) -> None:
    with contextlib.suppress(OSError):
        path.write_text(json.dumps(list(compiled() - inherited)), encoding="utf-8")


def compile_from(path: Path) -> None:
    """In the server, for the forks to come. A compiled pattern has no state for them to share."""
    with contextlib.suppress(OSError, ValueError, re.error):
        for pattern, flags in json.loads(path.read_text(encoding="utf-8")):
            re.compile(pattern, flags)
