"""Compiling a library costs more than probing it, so a sweep compiles each source text once."""

from __future__ import annotations

import _imp
import contextlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from pathlib import Path
from typing import Any


def keep_in(folder: Path) -> None:
    """Entries are keyed by content, not path, so environments and releases share them."""
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        if not (isinstance(source, bytes) and str(path).startswith(sys.prefix)):
            return compile_source(loader, source, path, *rest, **options)
        entry = folder / f"{source_hash(source).hex()}-{len(source)}.{sys.implementation.cache_tag}"
        with contextlib.suppress(OSError, EOFError, ValueError):
            code = marshal.loads(entry.read_bytes())
            _imp._fix_co_filename(code, str(path))  # type: ignore[attr-defined]
            return code
        code = compile_source(loader, source, path, *rest, **options)
        with contextlib.suppress(OSError):
            partial = entry.with_suffix(f".{os.getpid()}")
            partial.write_bytes(marshal.dumps(code))
            partial.replace(entry)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]
