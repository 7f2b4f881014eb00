"""Finds the conflicts that cover a stack. Bit N of each mask stands for the Nth conflict."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from hf_compat.symbols.conflicts import ANY, ConflictFile
from hf_compat.versions import ABSENT, PYTHON

Order = Callable[[str], Mapping[str, int]]  # the position of each of a package's releases


class Matcher:
    def __init__(self, conflicts: ConflictFile, order: Order) -> None:
        self.conflicts, self._order, self._masks = conflicts, order, conflicts.masks
        self._naming = _numbers(self._masks.naming)
        self._blaming = _numbers(self._masks.blaming)
        self._entries = _numbers(self._masks.entries)
        self._spans: dict[str, list[tuple[str, int, int, str]]] = {}
        self._allowed: dict[tuple[str, str], int] = {}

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
                hits &= ~(naming & self._blaming.get(package, 0))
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
            found, at = ~self._naming[package], self._order(package).get(version, -1)
            for name, first, last, mask in self._spans_of(package):
                if first <= at <= last or version == name or (name == ANY and version != ABSENT):
                    found |= int(mask, 16)
            self._allowed[package, version] = found
        return self._allowed[package, version]

    def _spans_of(self, package: str) -> list[tuple[str, int, int, str]]:
        """A release that was read on demand has no position, and is matched by its name."""
        if package not in self._spans:
            order, self._spans[package] = self._order(package), []
            for span, mask in self._masks.spans[package].items():
                first, _, last = span.partition("..")
                self._spans[package].append((first, order.get(first, 0), order.get(last, -2), mask))
        return self._spans[package]


def _numbers(masks: Mapping[str, str]) -> dict[str, int]:
    return {key: int(mask, 16) for key, mask in masks.items()}
