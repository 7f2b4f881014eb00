"""What `pip list`, `conda list`, `transformers env` and `llamafactory-cli env` print."""

import re
from collections.abc import Container

import msgspec

from hf_compat.environment import Entry, Listing, Place, Target
from hf_compat.sources.host import platform_named
from hf_compat.sources.listings.entries import conda_name, pinned, reading

REPORT_LINE = re.compile(r"^[ \t>*+•-]*`?([\w-]+)`? version(?: \([^)\n]*\))?: *(.*)$", re.I | re.M)
TABLE_ROW = re.compile(r"^[ \t>]*([A-Za-z_][\w.-]*)[ \t\xa0]+(\d[\w.+!-]*)(?:\s(.*))?$", re.M)
_NOT_INSTALLED = re.compile(r"not (installed|found)|n/?a\b|none", re.I)


class _Item(msgspec.Struct):
    name: str
    version: str
    editable_project_location: str = ""


def report(text: str, name: str, target: Target, wanted: Container[str]) -> Listing:
    """Such a report is mostly other facts, so lines that name no wanted package are passed over."""
    entries, absent = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if platform := re.search(r"\bPlatform: *(\S+)", line):
            target = target.stating(platform=platform_named(platform[1]))
        if not (found := REPORT_LINE.match(line)):
            continue
        package, value = conda_name(found[1]), found[2].strip(" `")
        if package == "python":
            target = target.stating(_minor(value))
        elif package in wanted and _NOT_INSTALLED.match(value):
            absent.append(package)
        elif package in wanted and value:
            with reading(Place(name, number), line):
                entries.append(pinned(package, value.split()[0], Place(name, number)))
    return Listing(name, "pasted", target, tuple(entries), absent=frozenset(absent))


def table(text: str, name: str, target: Target, wanted: Container[str]) -> Listing:
    """Prompts, headings and notices come with a paste. A wanted package's row must be readable."""
    entries: dict[bool, list[Entry]] = {True: [], False: []}
    from_conda = bool(re.search(r"^[> ]*# *(Name\s+Version|packages in env)|pypi_0", text, re.M))
    for number, line in enumerate(text.split("\n"), 1):
        first, version, *rest = [*line.lstrip("> \t").split(), "", ""]
        package, place = conda_name(first), Place(name, number)
        by_pip = not from_conda or "pypi_0" in rest or "<develop>" in rest
        if package == "python":
            target = target.stating(_minor(version))
        elif package in wanted or (by_pip and _is_version(version) and TABLE_ROW.match(line)):
            editable = any(re.search(r"^(/|[A-Za-z]:\\|<develop>)", each) for each in rest)
            with reading(place, line):
                entry = pinned(package, version.replace("-", "+", from_conda), place, editable)
            entries[by_pip].append(entry)
    replaced = {each.name for each in entries[True]}  # pip's copy takes the place of conda's
    kept = (each for each in entries[False] if each.name not in replaced)
    return Listing(name, "pasted", target, (*kept, *entries[True]))


def json_list(text: str, name: str, target: Target) -> Listing:
    entries = []
    with reading(Place(name), text):
        for each in msgspec.json.decode(text, type=list[_Item]):
            if each.name == "python":
                target = target.stating(_minor(each.version))
            elif _is_version(each.version):
                editable = bool(each.editable_project_location)
                entries.append(pinned(conda_name(each.name), each.version, Place(name), editable))
    return Listing(name, "pasted", target, tuple(entries))


def _is_version(text: str) -> bool:
    return bool(
        re.fullmatch(r"\d+(\.\d+)*((a|b|rc|\.post|\.dev)\d+)*(\+[a-z\d]+(\.[a-z\d]+)*)?", text)
    )


def _minor(version: str) -> str | None:
    found = re.match(r"3\.\d+", version)
    return found[0] if found else None
