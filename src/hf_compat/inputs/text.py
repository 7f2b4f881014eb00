"""A user's file as text."""

import io
import json
import sys
from pathlib import Path

from hf_compat.errors import UsageError

STDIN = "-"
LARGEST_FILE = 10 * 2**20
LARGEST_NOTEBOOK = 200 * 2**20  # most of which is saved plots


def label(name: str) -> str:
    return "stdin" if name == STDIN else name


def open_bytes(name: str) -> io.BufferedReader:
    try:
        if name == STDIN:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return Path(name).expanduser().open("rb")
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from error


def read_text(name: str, limit: int = LARGEST_FILE) -> str:
    """With `\\n` line ends. Comments in a legacy encoding are harmless, so no byte is refused."""
    limit = LARGEST_NOTEBOOK if name.lower().endswith(".ipynb") else limit
    with open_bytes(name) as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise UsageError(f"{label(name)} is larger than the limit of {limit >> 20} MB.")
    return with_plain_line_ends(content.decode(json.detect_encoding(content), errors="replace"))


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
