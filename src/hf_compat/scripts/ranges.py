"""In which releases a use fails, and so which package is to blame."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple, TypeVar

from hf_compat.scripts.guards import modules_in
from hf_compat.scripts.reader.terms import Term, term
from hf_compat.scripts.reader.uses import Use
from hf_compat.scripts.stacks import Stack, Stacks
from hf_compat.versions import ReleaseSet, parse_version

_STRIDE = 6  # a version that is judged is always looked up itself, so a verdict never rests on this
T = TypeVar("T")


class _State(NamedTuple):
    fails: bool
    meets: bool


class Span(NamedTuple):
    """One package's releases, with the others held still."""

    package: str
    failing: str  # as a range
    meeting: tuple[str, ...]  # the releases that meet the need, oldest first
    releases: tuple[str, ...]


class Ranges:
    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self._states: dict[object, dict[int, _State]] = {}

    def spans(self, use: Use, stack: Stack) -> list[Span]:
        """Of each package that has a say, the one that the user named first."""
        owner = use.need.args[0]
        owner = owner if type(owner) is Term else term("module", owner)
        modules = [*modules_in(use.need), *modules_in(use.guard)]
        packages = [*stack.needs_for(owner).packages(owner), *map(stack.package_of, modules)]
        packages = [e for e in dict.fromkeys(packages) if self._stacks.index.releases(e)]
        held = {each: stack.needs_for(owner).view.versions.get(each, "") for each in packages}
        held |= {name: stack.versions[name] for name in modules if name in stack.versions}
        return [self._span(use, each, held) for each in packages if held[each]]

    def _span(self, use: Use, package: str, held: dict[str, str]) -> Span:
        index = self._stacks.index
        releases = index.releases(package)
        if (here := index.manifest.position(package, held[package])) is None:  # read on demand
            release = held[package].partition("+")[0]
            releases = sorted([*releases, release], key=parse_version)
            here = releases.index(release)
        others = {name: version for name, version in held.items() if name != package and version}
        key = (use.need, use.guard, use.caught, package, tuple(others.items()), tuple(releases))
        states = self._states.setdefault(key, {})

        def state(at: int) -> _State:
            if at not in states:
                stack = self._stacks.at({**others, package: releases[at]})
                states[at] = _State(stack.stops_at(use), stack.needs_for(use.need).meets(use.need))
            return states[at]

        found = sampled(state, len(releases), _STRIDE, also=[here, *states])
        if not any(each.meets for each in found):  # it may have been there only briefly
            found = sampled(state, len(releases), 1)
        meeting = tuple(e for e, each in zip(releases, found, strict=True) if each.meets)
        failing = {e for e, each in zip(releases, found, strict=True) if each.fails}
        return Span(package, ReleaseSet(releases, failing).range, meeting, tuple(releases))


def sampled(
    value: Callable[[int], T], count: int, stride: int, also: Iterable[int] = ()
) -> list[T]:
    """Asks at every `stride`, and between two that differ. A briefer change may go unseen."""
    asked = sorted({*range(0, count, stride), count - 1, *also})
    found = []
    for start, end in pairwise(asked):
        is_level = value(start) == value(end)
        found += [value(start if is_level else each) for each in range(start, end)]
    return [*found, value(count - 1)]
