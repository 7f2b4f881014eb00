"""Stacks as points, with an axis for each tracked package. A set of stacks is a bit mask."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from operator import or_

from hf_compat.evidence.results import StackResults
from hf_compat.versions import ABSENT, parse_version

Box = Mapping[str, tuple[int, int]]  # by package, the ranks of the first and last version inside


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Space:
    def __init__(self, packages: Iterable[str], stacks: Sequence[StackResults]) -> None:
        self.stacks = stacks
        self.everything = (1 << len(stacks)) - 1
        self._versions: dict[str, list[str]] = {}  # rank 0 is absence
        self._ranks: dict[str, list[int]] = {}
        self._below: dict[str, list[int]] = {}
        for package in packages:
            held = [each.versions.get(package, ABSENT).partition("+")[0] for each in stacks]
            versions = [ABSENT, *sorted(set(held) - {ABSENT}, key=parse_version)]
            rank_of = {version: rank for rank, version in enumerate(versions)}
            with_rank = [0] * len(versions)
            for index, version in enumerate(held):
                with_rank[rank_of[version]] |= 1 << index
            self._versions[package] = versions
            self._ranks[package] = [rank_of[version] for version in held]
            self._below[package] = [0, *accumulate(with_rank, or_)]

    def version(self, package: str, index: int) -> str:
        return self._versions[package][self._ranks[package][index]]

    def place(self, index: int, packages: Iterable[str]) -> list[int]:
        return [self._ranks[package][index] for package in packages]

    def hull(self, indexes: Sequence[int], packages: Iterable[str]) -> Box:
        """Leaves out a package that only some of the stacks have: no range describes that."""
        box = {}
        for package in packages:
            ranks = [self._ranks[package][index] for index in indexes]
            first, last = min(ranks), max(ranks)
            if first or not last:
                box[package] = (first, last)
        return box

    def between(self, package: str, first: int, last: int) -> int:
        return self._below[package][last + 1] ^ self._below[package][first]

    def inside(self, box: Box) -> int:
        mask = self.everything
        for package, (first, last) in box.items():
            mask &= self.between(package, first, last)
        return mask

    def in_words(self, package: str, first: int, last: int) -> str:
        low, high = self._versions[package][first], self._versions[package][last]
        return ABSENT if not last else f"=={low}" if first == last else f">={low},<={high}"
