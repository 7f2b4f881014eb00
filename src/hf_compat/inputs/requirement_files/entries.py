"""What the readers share: one requirement as an entry, and the error for one that is not."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from hf_compat.catalog.spellings import other_names
from hf_compat.environment import Entry, Place, Target
from hf_compat.errors import UsageError
from hf_compat.names import LONGEST_NAME
from hf_compat.versions import parse_version

LONGEST_REQUIREMENT = 10_000
NAME = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?"
VERSION = (
    r"\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?(?:\+[^\W_]+(?:[._-][^\W_]+)*)?"
)
_CLAUSE = r"(?:[<>=!]=|[<>])\d+(?:\.\d+)*"
# What tools write. It is read without packaging.requirements, which is slow to import and to run.
_PLAIN = re.compile(
    rf"({NAME})(?:\[([a-z\d,-]+)\])? ?(=={VERSION}|{_CLAUSE}(?:,{_CLAUSE})*|)(?: ?; ?(.+))?", re.A
)
_SEPARATORS = re.compile(r"[-_.]+")
_LOCATION = re.compile(r"[\w+]+://|git\+|file:|[.~/\\]|[A-Za-z]:[/\\]|[^@;\s]*([/\\]|\.whl$|\.gz$)")


@contextmanager
def reading(place: Place, text: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, UsageError) as error:
        raise unreadable(place, text, error) from error


def unreadable(place: Place, text: object, reason: object) -> UsageError:
    first_line = str(reason).partition("\n")[0][:LONGEST_NAME]
    return UsageError(f"{place}: cannot read {shown(text)!r}: {first_line}")


def shown(text: object) -> str:
    """Without a URL's password."""
    return re.sub(r"//[^/@\s]+@", "//", str(text).strip()[:LONGEST_REQUIREMENT])[:LONGEST_NAME]


def canonical(name: str) -> str:
    return _SEPARATORS.sub("-", name).lower()


def usual_name(name: str) -> str:
    return other_names().get(canonical(name), canonical(name))


def minor(version: str) -> str | None:
    found = re.match(r"3\.\d+", version)
    return found[0] if found else None


def pinned(name: str, version: str, place: Place, from_source: bool = False) -> Entry:
    parse_version(version)
    return Entry(canonical(name), place, f"=={version}", from_source=from_source)


def is_location(text: str) -> bool:
    return bool(_LOCATION.match(text))


def requirement_entries(text: str, place: Place, target: Target) -> list[Entry]:
    """None if its marker excludes the target. A project with no name to tell has an empty one."""
    if len(text) > LONGEST_REQUIREMENT:
        raise ValueError(f"it is longer than {LONGEST_REQUIREMENT} characters")
    if is_location(text):
        location, *marker = re.split(r";\s+|\s+;", text, maxsplit=1)
        return [located("", location.strip(), place)] if target.meets("".join(marker)) else []
    if plain := _PLAIN.fullmatch(text):
        extras = tuple(sorted(filter(None, (plain[2] or "").split(","))))
        return (
            [Entry(canonical(plain[1]), place, plain[3], extras)] if target.meets(plain[4]) else []
        )

    from packaging.requirements import Requirement

    requirement = Requirement(text)
    if not target.meets(requirement.marker):
        return []
    if requirement.url:
        return [located(requirement.name, requirement.url, place)]
    for clause in requirement.specifier:
        if clause.operator == "===":  # it takes any text
            parse_version(clause.version)
    extras = tuple(sorted(requirement.extras))
    return [Entry(canonical(requirement.name), place, str(requirement.specifier), extras)]


def located(name: str, location: str, place: Place) -> Entry:
    path, _, fragment = unquote(location).partition("#")
    last = re.split(r"[/\\]", re.sub(r"\[[^\[]*\]$|\?.*", "", path).rstrip("/\\"))[-1]
    if last.endswith(".whl"):
        if not (wheel := re.fullmatch(r"([\w.]+)-([^-]+)(-[^-]+){3,4}", last)):
            raise ValueError("it is not a wheel's name")
        return pinned(wheel[1], wheel[2], place)
    if egg := re.search(r"egg=([\w.-]+)", fragment):
        name = egg[1]
    elif not name and (sdist := re.fullmatch(r"([\w.-]+)-\d[\w.]*\.tar\.gz", last)):
        name = sdist[1]
    elif not name:
        repository = re.search(r"(?:github|gitlab)\.com[/:][^/]+/([\w.-]+)", path)
        name = re.sub(r"(\.git)?(@.*)?$", "", repository[1] if repository else last).strip(".")
    listed = re.search(r"\[([\w, .-]+)\]$", path)
    extras = tuple(canonical(each.strip()) for each in listed[1].split(",")) if listed else ()
    return Entry(usual_name(name), place, extras=extras, from_source=True)


class Mentions:
    """Where a file first names each package, since TOML and JSON parsers keep no lines."""

    def __init__(self, text: str, file: str) -> None:
        self._file, self._lines = file, dict[str, int]()
        # A name with a version after it is preferred to a bare one.
        versioned = (
            r"""(?:["']|(?<== ))([\w.-]+) *[\[<>=!~@;]"""
            r"""|^\s*["']?([\w.-]+)(?:["']? *[=<>~!\[]|": \{)"""
        )
        for pattern in (versioned, r"""["']([\w.-]+)["']|^\s*([\w.-]+)$"""):
            for number, line in enumerate(text.split("\n"), 1):
                for quoted, key in re.findall(pattern, line.partition(" #")[0]):
                    self._lines.setdefault(canonical(quoted or key), number)

    def place(self, requirement: str) -> Place:
        package = canonical(re.split(r"[^\w.-]", requirement.strip())[0])
        return Place(self._file, self._lines.get(package, 1))

    def entries(self, lines: Iterable[str], target: Target) -> list[Entry]:
        found = []
        for line in lines:
            with reading(self.place(line), line):
                found += requirement_entries(line.strip(), self.place(line), target)
        return found
