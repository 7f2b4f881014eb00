"""A checkpoint's small files, from a folder or the Hub. No code runs, and no weights move."""

import json
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from msgspec import Struct

from hf_compat.errors import UsageError
from hf_compat.inputs.text import read_text

Json = Mapping[str, Any]
LARGEST_SMALL_FILE = 64 * 2**20
SMALL_FILES = (
    *("*config.json", "tokenizer*.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab*.json", "vocab.txt", "merges.txt", "chat_template.*", "*.tiktoken", "*.py"),
    *("tokenizer*.model", "spiece.model", "sentencepiece*.model"),
)
_PARSED = ("*config.json", "tokenizer.json", "special_tokens_map.json", "added_tokens.json")
_HUB_ID = re.compile(
    r"(?:https://huggingface\.co/)?(?P<id>\w[\w.-]*(?:/\w[\w.-]*)?)(?:/tree/(?P<tree>[\w.-]+))?"
    r"(?P<subfolder>(?:/\w[\w.-]*)*)(?:@(?P<revision>[\w./-]+))?/?"
)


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


def is_small(name: str) -> bool:
    return "/" not in name and any(fnmatch(name, pattern) for pattern in SMALL_FILES)


def open_checkpoint(typed: str) -> Checkpoint:
    folder, revision, is_listed = Path(os.path.expanduser(typed)), "", False
    if os.path.isdir(folder) and typed:
        names = {path.name for path in folder.iterdir() if path.is_file()}
    elif os.path.exists(folder) and typed:
        raise UsageError(f"{typed} is a file. Give the checkpoint's folder.")
    elif hub_id := _HUB_ID.fullmatch(typed.strip()):
        from hf_compat.inputs import hub

        asked, inside = hub_id["revision"] or hub_id["tree"], f"{hub_id['subfolder']}/".lstrip("/")
        top, names, is_listed = hub.snapshot(hub_id["id"], asked, inside, is_small)
        folder, revision = top / inside, top.name
    else:
        raise UsageError(f"there is no folder {typed!r}, and that is not a Hub id.")
    small = sorted(name for name in names if is_small(name) and name[0] != ".")
    parsed = (name for name in small if any(fnmatch(name, pattern) for pattern in _PARSED))
    return Checkpoint(
        source=typed,
        folder=folder.absolute(),
        revision=revision,
        names=frozenset(names),
        is_listed_by_hub=is_listed,
        documents={name: read_json(folder / name) for name in parsed},
        code={name: read_text(str(folder / name)) for name in small if name.endswith(".py")},
    )


def files_to_copy(checkpoint: Checkpoint) -> list[str]:
    """For a probe. Generation settings, such as a repetition penalty, would spoil its sums."""
    left_out = ("generation_config.json", "adapter_config.json")
    return sorted(e for e in checkpoint.names if is_small(e) and e not in left_out and e[0] != ".")


def read_json(path: Path) -> dict[str, Any]:
    text = read_text(str(path), LARGEST_SMALL_FILE)
    if text.startswith("version https://git-lfs"):
        raise UsageError(f"{path} is a Git LFS pointer. Run `git lfs pull` there.")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise UsageError(f"{path} does not hold a JSON object.")
    return document
