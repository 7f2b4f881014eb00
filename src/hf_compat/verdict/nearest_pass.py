"""Whether a pass carries over other untracked packages. docs/details/verdicts.md says when."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Change
from hf_compat.catalog.checklist import Checklist, needs
from hf_compat.store.results import StackResults
from hf_compat.verdict import declared
from hf_compat.verdict.assessment import passing, plain
from hf_compat.verdict.matching_runs import MatchingRuns
from hf_compat.versions import from_series, is_release, parse_version, series, up_to_series

MOST_STACKS_TRIED = 6


class LockMatch(NamedTuple):
    measured: StackResults
    differences: dict[str, Change]  # from that stack to the user's versions
    unsupported: tuple[str, ...]  # the differences that the pass does not carry over


class NearestPass:
    def __init__(self, likeness: MatchingRuns, listed: Checklist) -> None:
        self.likeness, self.listed = likeness, listed
        self.known, self.setup = likeness.known, likeness.setup
        self.catalog, self.matrix = self.known.catalog, self.known.stacks

    def best(self) -> LockMatch | None:
        """Among the stacks whose tracked versions are the user's, and that passed everything."""
        groups = self.likeness.closest_first(passing(self.known, self.listed, self.likeness.alike))
        stacks = (each for group in groups for each in self.matrix.stacks(group))
        found = []
        for measured in islice(stacks, MOST_STACKS_TRIED):
            found.append(self.carry(measured))
            if not found[-1].unsupported:
                break
        return min(found, key=lambda each: len(each.unsupported), default=None)

    def carry(self, measured: StackResults) -> LockMatch:
        differences = dict(sorted(self._differences(measured.versions)))
        tracked = self.catalog.packages
        unsupported = (
            name
            for name, change in differences.items()
            if name not in tracked and (name in self._misfits or not self._supports(name, change))
        )
        return LockMatch(measured, differences, tuple(unsupported))

    def _differences(self, ran: Mapping[str, str]) -> Iterator[tuple[str, Change]]:
        setup, catalog, parts = self.setup, self.catalog, self.catalog.dependencies
        for name in ran.keys() | setup.versions.keys():
            theirs, mine = ran.get(name), setup.versions.get(name)
            if theirs == mine or (name not in catalog.packages and parts.comes_with_torch(name)):
                continue
            if theirs and mine:
                differs = parse_version(theirs) != parse_version(mine)
            elif name in catalog.packages:
                differs = name not in setup.unknown
            elif mine:  # nothing imports the user's other packages
                differs = name in parts.used_if_present or name in catalog.neighbours
            else:
                differs = setup.lists_untracked and name not in setup.all_places
            if differs:
                yield name, Change(theirs, mine)

    @cached_property
    def _misfits(self) -> Collection[str]:
        """Both sides of each missed bound, unless it is an unrelated package's own."""
        used = {*self.matrix.packages, *self.catalog.neighbours} & self.setup.versions.keys()
        missed = declared.conflicts(self.known, self.setup, used)
        return {name for each in missed for name in each.packages}

    @cached_property
    def _passes(self) -> int:
        anyones = tuple(dict.fromkeys(map(plain, self.listed.required)))
        lists = (self.listed, replace(self.listed, required=anyones))
        return passing(self.known, lists[0]) | passing(self.known, lists[1])

    @cached_property
    def _touched(self) -> list[str]:
        """The user's tracked packages that the required cases use."""
        names = {name for case in self.listed.required for name in self.matrix.touched(case)}
        return [
            name for name in self.catalog.packages if name in names & self.setup.versions.keys()
        ]

    def _supports(self, name: str, change: Change) -> bool:
        if name in self.catalog.dependencies.data_only:
            return True
        if change.new is None:
            return self._can_do_without(name)
        if not is_release(change.new):
            return False
        old, new = change.old, change.new
        uses = [e for e in declared.bounds_in(self.known, self.setup, name) if e in self._touched]
        older = not old or parse_version(new) < parse_version(old)
        if old and series(old) == series(new) and not (older and uses):
            return True
        if not self._passes & self.matrix.within(name, f"{from_series(new)},{up_to_series(new)}"):
            return False
        # It was built against these, which may since have changed under it.
        if older and not all(self._has_lagged(name, each) for each in uses):
            return False
        users = {e: declared.bounds_in(self.known, self.setup, e).get(name) for e in self._touched}
        bounds = {each: bound for each, bound in users.items() if bound is not None}
        if old and older:
            has_floor = any(">" in bound or "==" in bound for bound in bounds.values())
            return has_floor or all(self._has_lagged(name, each) for each in bounds)
        if old and parse_version(old).major == parse_version(new).major:
            return True
        # A new major release, or a package that the libraries take up by themselves.
        uncapped = [e for e, bound in bounds.items() if "<" not in bound] if old else self._leaders
        return all(self._has_lagged(each, name) for each in uncapped)

    @property
    def _leaders(self) -> list[str]:
        packages, backend = self.catalog.packages, self.catalog.dependencies.backend
        return [e for e in self._touched if packages[e].role == "axis" and e != backend]

    def _has_lagged(self, older: str, newer: str) -> bool:
        """Whether a pass had the first as old as the user's, beside the second as new."""
        mine = self.setup.versions
        ranges = {older: up_to_series(mine[older]), newer: from_series(mine[newer])}
        return bool(self._passes & self.matrix.inside(ranges))

    def _can_do_without(self, name: str) -> bool:
        known, setup = self.known, self.setup
        wanted = any(name in needs(self.catalog, case) for case in self.listed.required)
        familiar = (each for each in setup.versions if each in known.releases)
        required = any(name in declared.bounds_in(known, setup, each) for each in familiar)
        return not (wanted or required) and bool(self._passes & self.matrix.having(name, None))
