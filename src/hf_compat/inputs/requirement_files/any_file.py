"""Picks the reader by a file's content, since stdin and pasted files have no telling name.

Each reader is imported only when it is needed: a whole answer should take a tenth of a second.
"""

import json
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hf_compat.environment import ParsedRequirements, Target
from hf_compat.errors import UsageError
from hf_compat.inputs.host import project_python
from hf_compat.inputs.requirement_files import declarations
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.text import STDIN, label, read_text
from hf_compat.versions import in_range

_NAMES = {
    "toml": r".*\.toml|(uv|poetry|pdm)\.lock|pipfile",
    "json": r".*\.ipynb|pipfile\.lock",
    "yaml": r".*\.ya?ml",
    "setup.py": r".*\.py",
    "setup.cfg": r".*\.cfg",
    "dockerfile": r"(.*\.)?(docker|container)file([._-].*)?",
}
# Each is looked for at the start of a line.
_SIGNS = {
    "toml": r"\[\[?(package|project|tool\.|build-system|dependency-groups|dev-packages)",
    "yaml": r"dependencies *:",
    "setup.py": r"(from setuptools\b|import setuptools\b|from distutils\b|# /// script$)",
    "setup.cfg": r"\[options[\].]",
    "dockerfile": r"FROM +\S",
    "conda": r"(@EXPLICIT|# platform: \w+-\w+$|[\w.-]+=(\d[\w.+]*|\*)=\S+$)",
}
# A lock's lists of files are nine tenths of it, and say nothing that is needed here.
_FILE_LISTS = (
    r"\n(?:(?:wheels|files) = \[\n(?: +\{ ?(?:url|file|name|path|filename) = .*\n)*\]"
    r"|sdist = \{.*\}|wheels = \[\{.*\}\])(?=\n)"
)


def read(
    text: str, name: str, target: Target, wanted: Container[str], may_include: bool = True
) -> ParsedRequirements:
    """`wanted` are the packages that matter where an input also lists other things.

    A file's project adds its .python-version, and the ranges that the file was made from.
    """
    if name == STDIN or not may_include:
        return read_alone(text, name, target, wanted, may_include)
    folder = Path(name).expanduser().parent
    if not target.python_is_stated and (python := project_python(folder)):
        target = replace(target, python=python)
    listing = read_alone(text, name, target, wanted)
    if "" in listing.bounds or Path(name).name in declarations.OF_A_PROJECT:
        return listing
    return with_ranges(listing, folder)


def read_alone(
    text: str, name: str, target: Target, wanted: Container[str], may_include: bool = True
) -> ParsedRequirements:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{label(name)}:{line}: it is not text, or it mixes two encodings.")
    into = Collector(target, wanted, may_include, of_project)
    fenced = _inside_fences(text)
    try:
        return _read(into, _form(fenced, name), fenced, text, name)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"cannot read {label(name)}: {error}") from error


def of_project(
    folder: Path, target: Target, names: tuple[str, ...] = declarations.OF_A_PACKAGE
) -> ParsedRequirements | None:
    """The first that can be read and lists something."""
    for path in declarations.present(folder, names):
        with suppress(UsageError):
            if (listing := read_alone(read_text(path), path, target, ())).entries:
                return listing
    return None


def with_ranges(listing: ParsedRequirements, folder: Path) -> ParsedRequirements:
    """Adds what the project in the folder asks for, which a fix must honour.

    A range that the listed version is outside of cannot be one that the list was made from.
    """
    if not (project := of_project(folder, listing.target, declarations.OF_A_PROJECT)):
        return listing
    pins = {each.name: each.pin for each in listing.entries}
    ranges = tuple(
        each.as_bound()
        for each in project.entries
        if each.versions
        and each.name in pins
        and (not pins[each.name] or in_range(pins[each.name], each.public_versions))
    )
    return replace(listing, bounds={**listing.bounds, "": ranges})


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomli  # the standard library's parser, compiled: three times as fast

    try:
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}") from error


def _form(text: str, name: str) -> str:
    if re.match(r'\s*(\[\s*\{|\{\s*")', text):
        return "json"
    file = Path(name).name.lower()
    names = () if file.endswith(".txt") else _NAMES.items()
    if by_name := next((form for form, pattern in names if re.fullmatch(pattern, file)), None):
        return by_name
    found = re.search("(?m)\n(?:{})".format("|".join(_SIGNS.values())), f"\n{text}")
    signs = _SIGNS.items() if found else ()
    return next((form for form, sign in signs if re.search(f"(?m)^{sign}", text)), "lines")


def _inside_fences(text: str) -> str:
    """The rest becomes empty lines, so that line numbers hold."""
    if not (text.startswith("```") or "\n```" in text) or '"""' in text or "'''" in text:
        return text
    parts = re.split(r"(?m)^```.*", text)
    return "".join(e if index % 2 else "\n" * e.count("\n") for index, e in enumerate(parts))


def _read(into: Collector, form: str, text: str, whole: str, name: str) -> ParsedRequirements:
    if form == "lines":
        from hf_compat.inputs.requirement_files import pasted

        return pasted.read(into, whole, name)
    if form == "toml":
        return _toml(into, text, name)
    if form == "json":
        return _json(into, text, name)
    if form == "dockerfile":
        from hf_compat.inputs.requirement_files import dockerfile

        return dockerfile.read(into, text, name)
    if form in ("yaml", "conda"):
        from hf_compat.inputs.requirement_files import conda

        return (conda.environment if form == "yaml" else conda.exported)(into, text, name)
    if script := re.search(r"(?m)^# /// script\n((?:#(?: .*)?\n)+?)# ///$", text):
        from hf_compat.inputs.requirement_files import pyproject

        table = parse_toml(re.sub(r"(?m)^# ?", "", script[1]), label(name))
        return pyproject.read(into, {"project": table, "tool": table.get("tool", {})}, text, name)

    from hf_compat.inputs.requirement_files import setup_files

    return (setup_files.setup_py if form == "setup.py" else setup_files.setup_cfg)(into, text, name)


def _toml(into: Collector, text: str, name: str) -> ParsedRequirements:
    shorter = re.sub(_FILE_LISTS, lambda found: "\n" * found[0].count("\n"), text)
    document = parse_toml(shorter, label(name))
    if "package" in document and "metadata" not in document:
        from hf_compat.inputs.requirement_files import uv_lock

        return uv_lock.read(document, shorter, label(name), into.target)
    if "package" in document or isinstance(document.get("packages"), list):
        from hf_compat.inputs.requirement_files import locks

        reader = locks.poetry if "package" in document else locks.pylock
        return reader(document, shorter, label(name), into.target)
    if "packages" in document or "dev-packages" in document:
        from hf_compat.inputs.requirement_files import pipfile

        return pipfile.read(into, document, text, name)

    from hf_compat.inputs.requirement_files import pyproject

    return pyproject.read(into, document, text, name)


def _json(into: Collector, text: str, name: str) -> ParsedRequirements:
    from hf_compat.inputs.requirement_files import notebook, pasted, pipfile

    document, _ = json.JSONDecoder().raw_decode(text.lstrip())  # pip's notice may follow it
    if isinstance(document, list):
        return pasted.json_list(into, document, name)
    if isinstance(document, dict) and "cells" in document:
        return notebook.read(into, document, text, name)
    if isinstance(document, dict) and "_meta" in document:
        return pipfile.read(into, document, text, name)
    raise ValueError("it is JSON, but no notebook, Pipfile.lock or list of packages")
