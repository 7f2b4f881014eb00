"""Picks the reader by a file's content, since stdin and pasted files have no telling name."""

import re
from collections.abc import Container
from pathlib import PurePath
from typing import Any

import msgspec

from hf_compat.environment import Listing, Target
from hf_compat.errors import UsageError
from hf_compat.sources.listings import locks, pasted, pyproject, requirements
from hf_compat.sources.text import label

_TOML_TABLE = re.compile(r"^\[\[?(package|project|tool\.|build-system|dependency-groups)", re.M)
_CONDA_SPEC = re.compile(r"^[\w.-]+=\d[\w.+]*=\S+$", re.M)
_PIN = re.compile(r"^[ \t]*[\w.\[\],-]+ *[=<>~]=", re.M)


def read(
    text: str, name: str, target: Target, wanted: Container[str], may_include: bool = True
) -> Listing:
    """`wanted` are the packages that matter where an input also lists other things."""
    shown = label(name)
    file = PurePath(name).name.lower()
    if file.endswith(".toml") or file in ("uv.lock", "poetry.lock") or _TOML_TABLE.search(text):
        return _toml(text, shown, target)
    if re.match(r"\s*\[\s*\{", text):
        return pasted.json_list(text, shown, target)
    as_yaml = file.endswith((".yml", ".yaml")) or re.search(r"^dependencies *:", text, re.M)
    if as_yaml or _CONDA_SPEC.search(text):
        from hf_compat.sources.listings import conda  # YAML's import would slow every other input

        if as_yaml:
            return conda.environment(text, name, target, wanted, may_include)
        return conda.from_specs(requirements.logical_lines(text), name, target, wanted)
    if pasted.REPORT_LINE.search(text):
        return pasted.report(text, shown, target, wanted)
    if pasted.TABLE_ROW.search(text) and not _PIN.search(text):
        return pasted.table(text, shown, target, wanted)
    return requirements.read(text, name, target, may_include)


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return msgspec.toml.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}") from error


def _toml(text: str, name: str, target: Target) -> Listing:
    document, reader = parse_toml(text, name), pyproject.read
    if "packages" in document:
        reader = locks.pylock
    elif "package" in document:
        reader = locks.poetry if "metadata" in document else locks.uv
    try:
        return reader(document, text, name, target)
    except ValueError as error:
        raise UsageError(f"cannot read {name}: {error}") from error
