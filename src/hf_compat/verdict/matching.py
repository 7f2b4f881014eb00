"""Which breakages and observations speak for a user's versions."""

from functools import cache

from msgspec.structs import replace

from hf_compat.environment import Environment
from hf_compat.evidence.results import StackResults
from hf_compat.names import missing_package
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.install_line import comes_with_torch


def covers(breakage: Rule, setup: Environment) -> bool:
    return (
        breakage.covers(setup.versions)
        and all(map(setup.is_certain, breakage.ranges))
        and (setup.lists_untracked or not breakage.lacking)
    )


def views(known: Evidence, setup: Environment) -> list[StackResults]:
    """Each stack on the user's Python and platform, with only the results that carry over."""
    found = []
    lacks = [e for e in known.breakages if e.lacking and covers(e, setup)]
    for measured in on_the_same_target(known, setup):
        differing = differences(known, setup, measured)
        spared = [each for each in lacks if each.lacking in measured.versions]
        results = {
            check: seen
            for check, seen in measured.results.items()
            if differing.isdisjoint(_touched(seen.touched))
            and not any(each.affected([check]) for each in spared)
            and not _wanted_what_the_user_has(setup, measured, seen.error)
        }
        if results:
            found.append(replace(measured, results=results))
    return found


def _wanted_what_the_user_has(setup: Environment, measured: StackResults, error: str) -> bool:
    name = missing_package(error)
    return setup.has(name) and name not in measured.versions


def on_the_same_target(known: Evidence, setup: Environment) -> list[StackResults]:
    target = (setup.target.python, setup.target.platform)
    return [e for e in known.stacks.values() if (e.stack.python, e.stack.platform) == target]


def differences(known: Evidence, setup: Environment, measured: StackResults) -> set[str]:
    """The tracked packages that differ, or may. Absent counts as a version."""
    mine, theirs = setup.versions, measured.versions
    differing = {name for name in known.catalog.packages if mine.get(name) != theirs.get(name)}
    differing |= setup.unknown
    if differing == {"setuptools"} == setup.unknown and _is_what_it_installs(setup, measured):
        return set()
    return differing


def _is_what_it_installs(setup: Environment, measured: StackResults) -> bool:
    """A file that is silent on setuptools is still the lock of the stack that was built from it."""
    return "setuptools" not in measured.stack.requested and not disagreements(setup, measured)


def disagreements(setup: Environment, measured: StackResults) -> int:
    """In untracked packages too. Where two stacks contradict each other, the closer one counts."""
    return sum(
        setup.versions.get(name, version) != version
        for name, version in measured.versions.items()
        if not comes_with_torch(name, ())
    )


@cache
def _touched(names: str) -> frozenset[str]:
    return frozenset(names.split())
