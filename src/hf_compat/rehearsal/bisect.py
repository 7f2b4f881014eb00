"""Finds the release that brought a change, by rehearsing stacks of the days between two."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import NamedTuple

from hf_compat.errors import ToolError, UnresolvableError
from hf_compat.runner.uv_lock import resolve
from hf_compat.snapshot.evidence import Evidence
from hf_compat.versions import in_range


class Release(NamedTuple):
    day: date
    package: str
    version: str


def releases_between(
    known: Evidence, old: Mapping[str, str], new: Mapping[str, str]
) -> list[Release]:
    """Of the libraries, in the order in which they came. A late backport would be a step back."""
    libraries = (name for name, each in known.catalog.packages.items() if each.role == "axis")
    found = []
    for name in (each for each in libraries if each in old and each in new):
        last = date.max
        for each in reversed(known.releases[name]):
            if in_range(each.version, f">{old[name]},<={new[name]}") and each.date <= last:
                last = each.date
                if not each.yanked and name != known.catalog.dependencies.backend:
                    found.append(Release(each.date, name, each.version))
    found.reverse()  # releases of one day stay in order
    return sorted(found, key=lambda each: each.day)


def first_with_change(
    known: Evidence,
    old: Mapping[str, str],
    new: Mapping[str, str],
    python: str,
    has_change: Callable[[Mapping[str, str]], bool | None],
) -> list[Release]:
    """The one release, or those among which it is if the stacks between could not be rehearsed."""
    releases = releases_between(known, old, new)
    good, bad, skipped = -1, len(releases) - 1, set[int]()
    while open_ones := [each for each in range(good + 1, bad) if each not in skipped]:
        middle = min(open_ones, key=lambda each: abs(each - (good + bad) / 2))
        try:
            result = has_change(_stack(known, old, new, releases[: middle + 1], python))
        except (UnresolvableError, ToolError):
            result = None
        if result is None:
            skipped.add(middle)
        else:
            good, bad = (good, middle) if result else (middle, bad)
    return releases[good + 1 : bad + 1]


def _stack(
    known: Evidence,
    old: Mapping[str, str],
    new: Mapping[str, str],
    came: list[Release],
    python: str,
) -> dict[str, str]:
    """The libraries as of the last release. torch is the largest download, so it is the new one."""
    parts, packages = known.catalog.dependencies, known.catalog.packages
    pins = {name: old[name] for name, e in packages.items() if e.role == "axis" and name in old}
    pins |= {each.package: each.version for each in came}
    pins |= {name: new[name] for name in (parts.backend,) if name in new}
    others = (e for e in old if e in new and e not in pins and not parts.comes_with_torch(e))
    asked = [*(f"{name}=={version}" for name, version in pins.items()), *others]
    return resolve(asked, python, until=came[-1].day, exempt=pins)
