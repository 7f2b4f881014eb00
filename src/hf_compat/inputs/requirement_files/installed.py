"""An environment's packages, from their metadata alone: it may be too broken to import any."""

import hashlib
import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import msgspec
from packaging.version import InvalidVersion

from hf_compat.environment import Entry, ParsedRequirements, Place, Target
from hf_compat.errors import UsageError
from hf_compat.inputs.host import platform_named
from hf_compat.inputs.requirement_files.any_file import with_ranges
from hf_compat.inputs.requirement_files.entries import canonical, located, requirement_entries
from hf_compat.versions import SOURCE_LABEL, parse_version

_MARK = "compat-facts "
_ASK = (
    "import sys; sys.path[:] = filter(None, sys.path); import json, platform, site; "
    f"print('\\n{_MARK}' + json.dumps([sys.executable, '%d.%d' % sys.version_info[:2], "
    "platform.system() + '-' + platform.machine(), sys.path, site.getuserbase()]))"
)


class Interpreter(NamedTuple):
    path: str
    python: str
    platform: str
    folders: list[str]
    user_base: str

    @property
    def variables(self) -> dict[str, str]:
        """With these a probe sees the same packages, and writes nothing beside them."""
        kept = {name: os.environ[name] for name in ("PYTHONNOUSERSITE",) if name in os.environ}
        if paths := os.environ.get("PYTHONPATH"):
            kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
        return {**kept, "PYTHONUSERBASE": self.user_base, "PYTHONDONTWRITEBYTECODE": "1"}


def interpreter(typed: str) -> Interpreter:
    """From a Python's path or command, or an environment's folder."""
    path = Path(os.path.expanduser(typed))
    inside = (path / each for each in ("bin/python", "Scripts/python.exe", "python.exe"))
    command = next((str(each) for each in inside if each.is_file()), None) or shutil.which(path)
    if not command:
        raise UsageError(
            f"--env takes a Python or an environment's folder, and {typed} is neither."
        )
    try:
        done = subprocess.run(
            [command, "-B", "-c", _ASK], capture_output=True, timeout=60, input=b""
        )
        facts = done.stdout.partition(_MARK.encode())[2].partition(b"\n")[0]
        return msgspec.json.decode(facts, type=Interpreter)
    except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
        raise UsageError(f"{command} does not run as a Python. Try it by itself.") from error


def read(python: Interpreter, target: Target) -> ParsedRequirements:
    if target.python_is_stated and target.python != python.python:
        raise UsageError(f"{python.path} is Python {python.python}, not {target.python}.")
    entries: dict[str, Entry] = {}
    bounds: dict[str, tuple[str, ...]] = {}
    notes = []
    target = target.stating(python.python, platform_named(python.platform))
    for folder in python.folders:  # the first that has a package is the one that imports
        here: dict[str, Entry] = {}
        found = (_entry(e, Place(python.path)) for e in metadata.distributions(path=[folder]))
        for entry, requires in filter(None, found):
            if entry.name not in bounds:
                bounds[entry.name] = _bounds(requires, entry.place, target)
            if here.setdefault(entry.name, entry).versions != entry.versions:
                here[entry.name] = Entry(entry.name, entry.place, from_source=True)
                notes.append(f"{folder} has metadata for two versions of {entry.name}.")
        entries = {**here, **entries}
    listed = tuple(entries.values())
    listing = ParsedRequirements(
        python.path, "installed", target, listed, tuple(notes), bounds=bounds
    )
    # An environment inside a project is that project's.
    project = Path(python.path).parent.parent.parent
    return with_ranges(listing, project) if project.name else listing


def has_any(python: Interpreter, packages: Iterable[str]) -> bool:
    return any(
        next(iter(metadata.distributions(name=e, path=python.folders)), None) for e in packages
    )


def _bounds(requires: list[str], place: Place, target: Target) -> tuple[str, ...]:
    found: list[Entry] = []
    for line in requires:
        if "extra" not in line.partition(";")[2]:
            with suppress(ValueError, UsageError):  # from before versions were standard
                found += requirement_entries(line.strip(), place, target)
    return tuple(each.as_bound() for each in found if each.name)


def _entry(distribution: metadata.Distribution, place: Place) -> tuple[Entry, list[str]] | None:
    """With its requirements. None for the remains of an interrupted install."""
    try:
        headers = distribution.metadata
        name, version = headers.get_all("Name", [""])[0], headers.get_all("Version", [""])[0]
        parsed, origin = parse_version(version), _origin(distribution)
        requires = headers.get_all("Requires-Dist") or []
        if not requires and distribution.read_text("requires.txt"):  # an egg's
            requires = distribution.requires or []
        version = _labelled(version, distribution, place)
    except (InvalidVersion, OSError, ValueError, TypeError, AttributeError):
        return None
    if origin is None and parsed.is_devrelease:
        origin = distribution.read_text("RECORD") or secrets.token_hex()
    if origin is not None:
        version = f"{parsed.public}{SOURCE_LABEL}h{hashlib.sha256(origin.encode()).hexdigest()[:8]}"
    return (Entry(canonical(name), place, f"=={version}"), requires) if name else None


def _labelled(version: str, distribution: metadata.Distribution, place: Place) -> str:
    """flash-attn's wheels have their build's label in the file's name alone."""
    url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
    with suppress(ValueError):
        if url.endswith(".whl") and (pin := located("", url, place).pin).startswith(f"{version}+"):
            return pin
    return version


def _origin(distribution: metadata.Distribution) -> str | None:
    """What identifies a build from source. An editable one may change at any time."""
    direct = json.loads(distribution.read_text("direct_url.json") or "{}")
    by_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
    if direct.get("dir_info", {}).get("editable"):
        return secrets.token_hex()
    if not direct or by_conda or direct.get("url", "").endswith(".whl"):
        return None
    return distribution.read_text("RECORD") or secrets.token_hex()
