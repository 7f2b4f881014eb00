"""Whether a file of weights is whole, from its header and size alone."""

import json
import zipfile
from pathlib import Path
from typing import BinaryIO

from hf_compat.inputs.text import open_bytes

_LARGEST_HEADER = 100_000_000  # safetensors' own limit


def is_pointer(path: Path) -> bool:
    with open_bytes(str(path)) as file:
        return file.read(23) == b"version https://git-lfs"


def damage(path: Path) -> str:
    """What is wrong with it, or ""."""
    size = path.stat().st_size
    if not size:
        return "it is empty"
    with open_bytes(str(path)) as file:
        if path.suffix == ".safetensors":
            return _of_safetensors(file, size)
        # torch.save writes a zip archive, whose table of contents comes last.
        is_cut = file.read(2) == b"PK" and not zipfile.is_zipfile(file)
        return f"it ends after {size:,} bytes, before its table of contents" if is_cut else ""


def holds_nothing(path: Path) -> bool:
    """Of a whole file: no tensor in it has a value."""
    with open_bytes(str(path)) as file:
        if path.suffix == ".safetensors":
            return path.stat().st_size == 8 + int.from_bytes(file.read(8), "little")
        if not zipfile.is_zipfile(file):
            return False
        parts = zipfile.ZipFile(file).infolist()
        is_torchs = any(each.filename.endswith("/data.pkl") for each in parts)
        return is_torchs and not any(e.file_size for e in parts if "/data/" in e.filename)


def _of_safetensors(file: BinaryIO, size: int) -> str:
    length = int.from_bytes(file.read(8), "little")
    if length > _LARGEST_HEADER:
        return "it does not start with a safetensors header"
    if 8 + length > size:
        return f"it ends after {size:,} bytes, inside its header"
    try:
        header = json.loads(file.read(length))
        ends = (int(e["data_offsets"][1]) for name, e in header.items() if name != "__metadata__")
        expected = 8 + length + max(ends, default=0)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return "its header is not a table of tensors"
    return (
        f"it has {size:,} bytes, and its header describes {expected:,}" if size != expected else ""
    )
