"""What the readers share: one requirement as an entry, and the error for one that is not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from hf_compat.environment import Entry, Place, Target
from hf_compat.errors import UsageError
from hf_compat.names import LONGEST_NAME
from hf_compat.versions import parse_version

LONGEST_REQUIREMENT = 10_000
_PLAIN_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)==(\d+(?:\.\d+)*)", re.ASCII)
_LOCATION = re.compile(r"[\w+]+://|git\+|file:|[.~/\\]|[A-Za-z]:[/\\]|[^@;\s]*([/\\]|\.whl$|\.gz$)")
_CONDA_NAMES = {"pytorch": "torch", "torchtriton": "triton"}


@contextmanager
def reading(place: Place, text: object) -> Iterator[None]:
    """Names the file and line. A URL's password stays out of the message."""
    try:
        yield
    except (ValueError, RecursionError, UsageError) as error:
        shown = re.sub(r"//[^/@\s]+@", "//", str(text).strip())[:LONGEST_NAME]
        reason = str(error).partition("\n")[0][:LONGEST_NAME]
        raise UsageError(f"{place}: cannot read {shown!r}: {reason}") from error


def pinned(name: str, version: str, place: Place, from_source: bool = False) -> Entry:
    parse_version(version)
    return Entry(canonicalize_name(name), place, f"=={version}", from_source=from_source)


def conda_name(name: str) -> str:
    return _CONDA_NAMES.get(name.lower(), canonicalize_name(name))


def requirement_entries(text: str, place: Place, target: Target) -> list[Entry]:
    """None if its marker excludes the target. A project with no name to tell has an empty one."""
    if len(text) > LONGEST_REQUIREMENT:
        raise ValueError(f"it is longer than {LONGEST_REQUIREMENT} characters")
    if plain := _PLAIN_PIN.fullmatch(text):  # most lines, and many times as fast
        return [Entry(canonicalize_name(plain[1]), place, f"=={plain[2]}")]
    if _LOCATION.match(text):
        location, *marker = re.split(r";\s+|\s+;", text, maxsplit=1)
        return [_located("", location.strip(), place)] if target.meets("".join(marker)) else []
    requirement = Requirement(text)
    if not target.meets(requirement.marker):
        return []
    if requirement.url:
        return [_located(requirement.name, requirement.url, place)]
    name, extras = canonicalize_name(requirement.name), tuple(sorted(requirement.extras))
    return [Entry(name, place, str(requirement.specifier), extras)]


def _located(name: str, location: str, place: Place) -> Entry:
    path, _, fragment = unquote(location).partition("#")
    last = re.split(r"[/\\]", re.sub(r"\[.*\]$|\?.*", "", path).rstrip("/\\"))[-1]
    if last.endswith(".whl"):
        name, version, *_ = parse_wheel_filename(last)
        return pinned(name, str(version), place)
    if egg := re.search(r"egg=([\w.-]+)", fragment):
        name = egg[1]
    elif not name and re.fullmatch(r"[\w.-]+-\d[\w.]*\.tar\.gz", last):
        name = parse_sdist_filename(last)[0]
    elif not name:
        repository = re.search(r"(?:github|gitlab)\.com[/:][^/]+/([\w.-]+)", path)
        name = re.sub(r"(\.git)?(@.*)?$", "", repository[1] if repository else last).strip(".")
    name = canonicalize_name(name).replace("llama-factory", "llamafactory")
    return Entry(name, place, from_source=True)
