"""Stacks as points, with an axis for each package, and one for Python."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import accumulate
from operator import or_

from hf_compat.store.matrix import Matrix, members
from hf_compat.versions import ABSENT, is_release, parse_version

Box = Mapping[str, tuple[int, int]]  # by package, the ranks of the first and last version inside


class Axis:
    """A package's versions in order. Rank 0 is its absence."""

    def __init__(self, matrix: Matrix, package: str) -> None:
        held: dict[str, int] = {}
        for version, mask in matrix.versions(package).items():
            public = version.partition("+")[0]
            held[public] = held.get(public, 0) | mask
        self.versions = [ABSENT, *sorted(filter(is_release, held), key=parse_version)]
        self.masks = [matrix.having(package, None), *map(held.__getitem__, self.versions[1:])]
        self._upto: list[int] = list(accumulate(self.masks, or_))

    def span(self, stacks: int) -> tuple[int, int]:
        first = bisect_left(self._upto, True, key=lambda upto: bool(upto & stacks))
        last = bisect_left(self._upto, True, key=lambda upto: not stacks & ~upto)
        return first, min(last, len(self._upto) - 1)

    def between(self, first: int, last: int) -> int:
        return self._upto[last] ^ (self._upto[first - 1] if first else 0)

    def held(self, stacks: int) -> tuple[str, ...]:
        return tuple(e for e, mask in zip(self.versions, self.masks, strict=True) if mask & stacks)

    def in_words(self, first: int, last: int) -> str:
        low, high = self.versions[first], self.versions[last]
        return ABSENT if not last else f"=={low}" if first == last else f">={low},<={high}"


class Space(dict[str, Axis]):
    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    def __missing__(self, package: str) -> Axis:
        return self.setdefault(package, Axis(self.matrix, package))

    def hull(self, stacks: int, packages: Iterable[str]) -> Box:
        """Leaves out a package that only some of the stacks have: no range describes that."""
        spans = ((package, self[package].span(stacks)) for package in packages)
        return {package: (first, last) for package, (first, last) in spans if first or not last}

    def inside(self, box: Box) -> int:
        mask = self.matrix.everything
        for package, span in box.items():
            mask &= self[package].between(*span)
        return mask

    def in_order(self, stacks: int, packages: Iterable[str]) -> list[int]:
        """Each stack as a mask of its own. Ids break ties: numbers depend on the layers."""
        axes = [self[package] for package in packages]

        def place(bit: int) -> tuple[list[tuple[int, int]], tuple[str, ...]]:
            return [axis.span(bit) for axis in axes], self.matrix.ids_of(bit)

        return sorted((1 << number for number in members(stacks)), key=place)
