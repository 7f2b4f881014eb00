"""The results by column. Stacks are numbered, and a set of stacks is a bit mask."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from packaging.version import Version

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.store.results import StackResults
from hf_compat.store.tables import Tables
from hf_compat.versions import PYTHON, in_range, is_release, parse_version

_UNBROKEN = re.compile(r"(>=[\d.]+)?,?(<=?[\d.]+)?")
PLATFORM = "platform"


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def by_fewest(mask: int, misses: Iterable[int]) -> Iterator[int]:
    """Splits `mask` by how many of `misses` hold each stack, the fewest first."""
    groups = [mask]
    for miss in misses:
        if miss & mask:
            pairs = zip([*groups, 0], [0, *groups], strict=True)
            groups = [stays & ~miss | moves & miss for stays, moves in pairs]
    return filter(None, groups)


class Column(NamedTuple):
    """How one case fared. No stack is in two of these."""

    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    needs_gpu: int = 0
    flaky: int = 0

    @property
    def unmet(self) -> int:
        return self.failed | self.unsupported | self.needs_gpu | self.flaky


_FIELD_OF_OUTCOME = {
    "pass": "passed",
    "fail": "failed",
    "unsupported": "unsupported",
    "needs-gpu": "needs_gpu",
}


class Matrix(Mapping[str, StackResults]):
    """As a mapping, it gives a stack's results by its id."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._columns: dict[ProbeCase, Column] = {}
        self._within: dict[tuple[str, str], int] = {}
        self.everything = tables.masks("traits").get("any", 0)

    def stack(self, number: int) -> StackResults:
        found = self._tables.get(f"stack/{number}", StackResults)
        assert found is not None
        return found

    def stacks(self, mask: int) -> Iterator[StackResults]:
        return map(self.stack, members(mask))

    def mask_of(self, ids: Iterable[str]) -> int:
        return union(1 << self._numbers[each] for each in ids)

    def ids_of(self, mask: int) -> tuple[str, ...]:
        return tuple(sorted(self._ids[number] for number in members(mask)))

    def versions(self, package: str) -> Mapping[str, int]:
        """The stacks of each version, oldest first. `python` and `platform` count as packages."""
        return self._tables.masks(f"versions/{package}")

    def having(self, package: str, version: str | None) -> int:
        if version is None:
            return self.everything & ~self.within(package, "")
        return self.versions(package).get(version, 0)

    def within(self, package: str, versions: str) -> int:
        if (found := self._within.get((package, versions))) is None:
            held = self.versions(package)
            found = union(held[each] for each in self._around(package, versions))
            if in_range(None, versions):
                found |= self.everything & ~union(held.values())
            if len(self._within) < 50_000:  # a service is asked about ranges without end
                self._within[package, versions] = found
        return found

    def _around(self, package: str, versions: str) -> Sequence[str]:
        """The stored versions in a range. Where it has no gap, bisection finds its ends."""
        held = list(self.versions(package))
        if not versions:
            return held
        if not (found := _UNBROKEN.fullmatch(versions)):
            return [each for each in held if in_range(each, versions)]
        first = bisect_left(held, True, key=lambda each: in_range(each, found[1] or ""))
        last = bisect_left(held, True, key=lambda each: not in_range(each, found[2] or ""))
        return held[first:last]

    def newest(self, package: str, stacks: int) -> int:
        """Those of the stacks that hold its newest version, or all of them if none holds it."""
        held = (mask & stacks for mask in reversed(list(self.versions(package).values())))
        return next(filter(None, held), stacks)

    def inside(self, ranges: Mapping[str, str]) -> int:
        mask = self.everything
        for package, versions in ranges.items():
            mask &= self.within(package, versions)
        return mask

    def on(self, python: str, platform: str) -> int:
        return self.having(PYTHON, python) & self.having(PLATFORM, platform)

    def column(self, case: ProbeCase) -> Column:
        if (found := self._columns.get(case)) is None:
            found = self._columns[case] = Column(**self._tables.masks(f"outcomes/{_key(case)}"))
        return found

    def touched(self, case: ProbeCase) -> Mapping[str, int]:
        """For each tracked package, the stacks on which the case imported or looked for it."""
        return self._tables.masks(f"touched/{_key(case)}")

    def errors(self, case: ProbeCase) -> Mapping[str, int]:
        return self._tables.masks(f"errors/{_key(case)}")

    def requested(self, package: str) -> int:
        return self._tables.masks("requested").get(package, 0)

    @property
    def overridden(self) -> int:
        return self._tables.masks("traits").get("overridden", 0)

    @property
    def pruned(self) -> int:
        """They lack a dependency that an installer would add, so no answer offers them."""
        return self._tables.masks("traits").get("pruned", 0)

    @property
    def released(self) -> int:
        """A stack with a build from source is evidence for that very build alone."""
        return self.everything & ~self._tables.masks("traits").get("built", 0)

    @property
    def sizes(self) -> Mapping[str, int]:
        """The stacks by how many packages they lock."""
        return self._tables.masks("sizes")

    @property
    def cases(self) -> Sequence[ProbeCase]:
        return self._tables.list("cases", ProbeCase)

    @cached_property
    def packages(self) -> frozenset[str]:
        return frozenset(self._tables.list("packages", str))

    @property
    def _ids(self) -> Sequence[str]:
        return self._tables.list("ids", str)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._ids)}

    def __getitem__(self, stack_id: str) -> StackResults:
        return self.stack(self._numbers[stack_id])

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return self.everything.bit_length()


def add_stacks(tables: Tables, stacks: Iterable[StackResults], tracked: Iterable[str]) -> None:
    """A stack that the tables already hold keeps its number, and its results are replaced."""
    before = Matrix(tables)
    numbers, cases, packages = dict(before._numbers), {*before.cases}, {*before.packages}
    added: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    replaced, tracked = 0, list(tracked)
    for each in sorted(stacks, key=lambda each: each.id):
        number = numbers.setdefault(each.id, len(numbers))
        bit, stack = 1 << number, each.stack
        replaced |= bit
        tables.put(f"stack/{number}", each)
        packages.update(each.versions)
        cases.update(each.results)
        target = {PYTHON: stack.python, PLATFORM: stack.platform}
        for package, version in {**each.versions, **target}.items():
            added[f"versions/{package}"][version] |= bit
        for package in stack.requested:
            added["requested"][package] |= bit
        is_built = not all(is_release(each.versions.get(name, "0")) for name in tracked)
        added["traits"]["any"] |= bit
        added["traits"]["built"] |= bit * is_built
        added["traits"]["overridden"] |= bit * bool(stack.overrides)
        added["traits"]["pruned"] |= bit * bool(stack.without)
        added["sizes"][str(len(stack.lock))] |= bit
        for case, seen in each.results.items():
            key = _key(case)
            outcome = "flaky" if case in each.flaky else _FIELD_OF_OUTCOME[seen.outcome]
            added[f"outcomes/{key}"][outcome] |= bit
            added[f"errors/{key}"][seen.error] |= bit * bool(seen.error)
            touched = added[f"touched/{key}"]
            for package in seen.touched.split():
                touched[package] |= bit
    for key, masks in added.items():
        kept = {name: mask & ~replaced for name, mask in tables.masks(key).items()}
        is_versions = key.startswith("versions/") and key != f"versions/{PLATFORM}"
        names = sorted({*kept, *masks}, key=_version_order if is_versions else None)
        joined = {name: kept.get(name, 0) | masks[name] for name in names}
        tables.put(key, {name: mask for name, mask in joined.items() if mask})
    tables.put("ids", list(numbers))
    tables.put("cases", sorted(cases))
    tables.put("packages", sorted(packages))


def _key(case: ProbeCase) -> str:
    return "/".join(case)


def _version_order(version: str) -> tuple[Version, str]:
    return parse_version(version), version
