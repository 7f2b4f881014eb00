"""Sets of stacks as unions of boxes. A box allows some releases of each package.

The paths to a module are many, and each depends on other packages. As a decision diagram their
union grows with the product of those packages' cases; as boxes, with the sum.

A box is one integer, with a field of bits for each package and a spare bit above each field. A set
bit *excludes* a release, so 0 is every stack and `a | b` is what two boxes share. One addition
tests all fields at once, by what it carries into the spare bits.
"""

from collections.abc import Iterable

from hf_compat.linker.diagrams import UNKNOWN, Choice, Value
from hf_compat.linker.releases import Releases

Masks = dict[str, int]  # for each package that matters, the releases that are allowed
DOUBTFUL = 1  # the box of every stack, where a guard cannot be decided
MOST_BOXES = 24  # in a union. Leaving a box out can miss a fault, and never invents one.


class Space:
    def __init__(self, releases: Releases) -> None:
        self._releases = releases
        self._shifts: dict[str, int] = {}
        # The first field has a bit for "surely" and one for "perhaps".
        self._lowest, self._filled, self._spare = 0b001, 0b011, 0b100
        self._below = {self._spare: self._filled}  # each field, by its spare bit
        self._unions: dict[Value, list[int]] = {}

    def _everything(self, package: str) -> int:
        return self._releases.every(package) * 2 + 1

    def box(self, package: str, mask: int) -> int:
        everything = self._everything(package)
        if package not in self._shifts:
            shift = self._shifts[package] = self._spare.bit_length()
            self._lowest |= 1 << shift
            self._filled |= everything << shift
            self._spare |= everything + 1 << shift
            self._below[everything + 1 << shift] = everything << shift
        return (everything & ~mask) << self._shifts[package]

    def masks(self, box: int) -> Masks:
        excluded = {name: box >> at & self._everything(name) for name, at in self._shifts.items()}
        return {name: self._everything(name) & ~bits for name, bits in excluded.items() if bits}

    def is_empty(self, box: int) -> bool:
        return bool(box + self._lowest & self._spare)

    def narrowed(self, box: int) -> int:
        """How many packages it restricts."""
        return (box + self._filled & self._spare).bit_count()

    def holds(self, union: Iterable[int], box: int) -> bool:
        """Whether the box is inside the union. A true answer is sure, and a false one is not."""
        filled, spare = self._filled, self._spare
        for other in union:
            outside = (other & ~box) + filled & spare
            if not outside:
                return True
            if field := self._below.get(outside):
                box |= field & ~other
        return False

    def add(self, union: list[int], box: int) -> int:
        """Widens the box as far as the union allows, and puts it in place of those inside it."""
        filled, spare = self._filled, self._spare
        for other in union:
            if field := self._below.get((other & ~box) + filled & spare):
                box &= other | ~field
        union[:] = [*(each for each in union if box & ~each), box]
        return box

    def tidy(self, boxes: Iterable[int]) -> list[int]:
        """The same stacks in few and wide boxes, the widest first."""
        union = list(boxes)
        for _ in range(3):
            before, union = sorted(union, key=self._size), []
            for box in before:
                if not self.holds(union, box):
                    self.add(union, box)
            for box in list(union) if len(union) > 1 else ():
                if box in union:
                    self.add(union, box)
            if set(union) == set(before):
                break
        return sorted(union, key=self._size)[:MOST_BOXES]

    def _size(self, box: int) -> tuple[int, int, int]:
        return box & DOUBTFUL, self.narrowed(box), box.bit_count()

    def union(self, condition: Value) -> list[int]:
        if type(condition) is not Choice:
            return [DOUBTFUL] if condition is UNKNOWN else [0] if condition else []
        if condition not in self._unions:
            self._unions[condition] = self.tidy(
                self.box(condition.package, mask) | each
                for mask, child in condition.branches
                for each in self.union(child)
            )
        return self._unions[condition]
