"""From entry points to conflicts: each fault, with the version ranges in which it is reached."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hf_compat import log
from hf_compat.symbols.conflicts import ANY, Conflict
from hf_compat.symbols.linking.boxes import DOUBTFUL, Masks, Space
from hf_compat.symbols.linking.citing import cite
from hf_compat.symbols.linking.graph import Fault, Graph
from hf_compat.symbols.linking.reaching import Reach
from hf_compat.symbols.manifest import runs
from hf_compat.versions import ABSENT

_MANY_RELEASES = 5


class EntryPoint(NamedTuple):
    code: str
    reaches: tuple[str, ...]
    needs: tuple[str, ...]  # the packages that are installed wherever it is run


class Linker:
    def __init__(self, graph: Graph, seeded: str) -> None:
        """`seeded` is there before Python 3.12, though listings leave it out."""
        self._graph, self._releases, self._seeded = graph, graph.releases, seeded
        self._space = Space(graph.releases)
        self._reach = Reach(graph, self._space)

    def conflicts(self, entries: Mapping[str, EntryPoint]) -> list[Conflict]:
        """Roughly in the order in which a run meets them."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))  # guards nest deeply
        names = defaultdict(list)
        for name, entry in entries.items():
            names[entry].append(name)
        found: dict[object, Conflict] = {}
        for entry, alike in names.items():
            log.step(f"following {', '.join(alike)}")
            for fault, masks, certain in self._faults(entry):
                key = (fault.error, fault.user, certain, *sorted(masks.items()))
                if key not in found:
                    found[key] = self._conflict(fault, masks, certain)
                found[key].entries += [each for each in alike if each not in found[key].entries]
        return list(found.values())

    def _faults(self, entry: EntryPoint) -> Iterator[tuple[Fault, Masks, bool]]:
        """A fault that earlier ones of the same two packages always hide is left out."""
        space, usual = self._space, 0
        for package in entry.needs:
            usual |= space.box(package, self._releases.every(package))
        reached = self._reach.faults(self._graph.entry(entry.code, entry.reaches), usual)
        faults = [(fault, space.tidy(self._qualified(fault, boxes))) for fault, boxes in reached]
        earlier: dict[tuple[str, str], list[int]] = defaultdict(list)
        for certain in (True, False):
            for fault, boxes in faults:
                hiding = earlier[fault.user, fault.provider]
                for box in boxes:
                    if certain != bool(box & DOUBTFUL) and not space.holds(hiding, box):
                        space.add(hiding, box)
                        yield fault, self._masks(fault, box, entry), certain

    def _qualified(self, fault: Fault, boxes: list[int]) -> list[int]:
        space = self._space
        if _is_absence(fault):
            boxes = [each for each in boxes if not each & DOUBTFUL]
            if fault.provider == self._seeded:
                (unseeded,) = space.union(self._graph.python_from("3.12"))
                boxes = [each | unseeded for each in boxes if not space.is_empty(each | unseeded)]
        if self._is_misread(fault):
            return []
        if fault.error.startswith("TypeError"):
            return boxes
        return [part for each in boxes for part in self._unless_patched(fault, each)]

    def _unless_patched(self, fault: Fault, box: int) -> list[int]:
        """A package on the way may supply the missing name itself, as trl does for peft."""
        space, name, patched = self._space, fault.about.rpartition(".")[2], 0
        sources = self._releases.sources
        for package in {fault.user, *space.masks(box)} - {fault.provider} if name else ():
            if package in sources and (mask := sources[package].patches.get(name)):
                patched |= space.box(package, ~mask)
        parts = (box | patched, box | DOUBTFUL) if patched else (box,)
        return [each for each in parts if not space.is_empty(each)]

    def _is_misread(self, fault: Fault) -> bool:
        """An attribute that none of many releases is seen to have is set from elsewhere."""
        if not fault.about or len(self._releases.versions(fault.provider)) < _MANY_RELEASES:
            return False
        module, _, name = fault.about.rpartition(".")
        is_attribute = fault.error.startswith("AttributeError: module")
        rows = self._releases.sources[fault.provider].rows
        return is_attribute and name not in rows(module) and not rows(fault.about)

    def _masks(self, fault: Fault, box: int, entry: EntryPoint) -> Masks:
        """Both sides are always named. What the entry point needs anyway is not."""
        masks, every = self._space.masks(box), self._releases.every
        sides = (fault.user,) if _is_absence(fault) else (fault.user, fault.provider)
        for package in entry.needs:
            if masks.get(package) == every(package):
                del masks[package]
        for package in self._releases.sources.keys() & sides:
            masks[package] = masks.get(package, -1) & every(package) or masks[package]
        return masks

    def _conflict(self, fault: Fault, masks: Masks, certain: bool) -> Conflict:
        pair = [each for each in (fault.user, fault.provider) if each]
        spans = {}
        for package in (*(e for e in pair if e in masks), *sorted(masks.keys() - pair)):
            versions, mask = self._releases.versions(package), masks[package]
            every = self._releases.every(package)
            ranges = [f"{versions[first]}..{versions[last]}" for first, last in runs(mask & every)]
            if mask & every == every and (package not in pair or not versions[0]):
                ranges = [ANY]
            spans[package] = ranges + ([ABSENT] if mask > every else [])
        citations = cite(self._graph, fault, masks)
        return Conflict(spans, [], fault.error, fault.user, fault.provider, citations, certain)


def _is_absence(fault: Fault) -> bool:
    return fault.error.startswith("ModuleNotFoundError") and not fault.about
