"""Compiling a library costs more than probing it, so a sweep compiles each source text once."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any


def keep_in(folder: Path) -> None:
    """Unlike `__pycache__`, entries are keyed by content and outlive a package's reinstall."""
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        if not (isinstance(source, bytes) and str(path).startswith(sys.prefix)):
            return compile_source(loader, source, path, *rest, **options)
        entry = folder / hashlib.sha256(f"{sys.version}\0{path}\0".encode() + source).hexdigest()
        with contextlib.suppress(OSError, EOFError, ValueError):
            return marshal.loads(entry.read_bytes())
        code = compile_source(loader, source, path, *rest, **options)
        with contextlib.suppress(OSError):
            partial = entry.with_suffix(f".{os.getpid()}")
            partial.write_bytes(marshal.dumps(code))
            partial.replace(entry)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]
