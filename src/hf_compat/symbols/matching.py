"""Finds the conflicts that cover a stack. Bit N of each mask stands for the Nth conflict."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from hf_compat.symbols.conflicts import ANY, Conflict
from hf_compat.versions import ABSENT, PYTHON

Order = Callable[[str], Mapping[str, int]]  # the position of each of a package's releases


class Matcher:
    def __init__(self, conflicts: list[Conflict], order: Order) -> None:
        self.conflicts, self._order = conflicts, order
        self._spans: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self._naming: dict[str, int] = defaultdict(int)
        self._blaming: dict[str, int] = defaultdict(int)
        self._entries: dict[str, int] = defaultdict(int)
        self._allowed: dict[tuple[str, str], int] = {}
        for at, conflict in enumerate(conflicts):
            bit = 1 << at
            self._blaming[conflict.user] |= bit
            self._blaming[conflict.provider] |= bit
            for entry in conflict.entries:
                self._entries[entry] |= bit
            for package, spans in conflict.when.items():
                self._naming[package] |= bit
                held = self._spans[package]
                for span in spans:
                    held[span] |= bit

    def covering(
        self, stack: Mapping[str, str], entries: Iterable[str], needed: Container[str] | None
    ) -> Iterator[tuple[int, bool]]:
        """Each conflict's position, and whether the stack is surely inside its ranges.

        With no `needed`, a package that the stack lacks is absent. Otherwise it is current if it
        is among them, and may be anything if not.
        """
        hits = doubtful = 0
        for entry in entries:
            hits |= self._entries.get(entry, 0)
        for package, naming in self._naming.items():
            if not hits & naming:
                continue
            if version := stack.get(package):
                hits &= self._allowing(package, version)
            elif needed is None and package != PYTHON:
                hits &= self._allowing(package, ABSENT)
            else:
                hits &= ~(naming & self._blaming[package])
                if needed and package in needed:
                    hits &= self._allowing(package, next(reversed([*self._order(package)]), ""))
                else:
                    hits &= self._allowing(package, ABSENT)
                    doubtful |= naming
        while hits:
            bit = hits & -hits
            hits ^= bit
            yield bit.bit_length() - 1, not bit & doubtful

    def _allowing(self, package: str, version: str) -> int:
        if (package, version) not in self._allowed:
            found, order = ~self._naming[package], self._order(package)
            at = order.get(version, -1)
            for span, mask in self._spans[package].items():
                first, _, last = span.partition("..")
                is_inside = order.get(first, at + 1) <= at <= order.get(last, -1)
                if is_inside or version == first or (span == ANY and version != ABSENT):
                    found |= mask
            self._allowed[package, version] = found
        return self._allowed[package, version]
