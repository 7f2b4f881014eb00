"""From entry points to conflicts: each fault, with the version ranges in which it is reached."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hf_compat import log
from hf_compat.index.conflicts import ANY, Conflict
from hf_compat.index.manifest import runs
from hf_compat.linker.boxes import DOUBTFUL, Masks, Space
from hf_compat.linker.definitions import Thing
from hf_compat.linker.diagrams import Choice, Value
from hf_compat.linker.graph import Fault, Graph
from hf_compat.linker.reach import Reach
from hf_compat.versions import ABSENT

_MANY_RELEASES = 5


def cite(graph: Graph, fault: Fault, masks: Masks) -> list[str]:
    found, releases, users = [], graph.releases, masks.get(fault.user, -1)
    is_call = fault.error.startswith("TypeError")
    if sites := [each for each in fault.sites if each.mask & users]:
        site = max(sites, key=lambda each: each.mask & users)
        version = releases.versions(fault.user)[(site.mask & users).bit_length() - 1]
        what = f"{'calls' if is_call else 'needs'} {fault.about or fault.provider}"
        found.append(f"{fault.user} {version}, {site.path}:{site.line}, {what}")
    if fault.about and fault.provider in releases.sources:
        failing = masks.get(fault.provider, -1) & releases.every(fault.provider)
        found.append((_refusing if is_call else _lacking)(graph, fault, failing))
    return found


def _refusing(graph: Graph, fault: Fault, failing: int) -> str:
    named, newest = graph.find(fault.about), failing.bit_length() - 1
    place = _place(graph, named, fault.provider, newest)
    if fault.error.partition("(")[0].endswith(".__init__"):
        place = _place(graph, graph.path(named, "__init__"), fault.provider, newest) or place
    release = f"{fault.provider} {graph.releases.versions(fault.provider)[newest]}"
    return f"{release}{place and f', {place},'} does not accept that call"


def _lacking(graph: Graph, fault: Fault, failing: int) -> str:
    """A missing name is cited in the nearest release that has it."""
    versions, named = graph.releases.versions(fault.provider), graph.find(fault.about)
    for at, version in enumerate(versions):
        for beside, word in ((at + 1, "last"), (at - 1, "first")):
            is_edge = beside >= 0 and failing >> beside & 1 and not failing >> at & 1
            if is_edge and (place := _place(graph, named, fault.provider, at)):
                having = f"{fault.provider} {version}, {place}, is the {word} to have it"
                return f"{having}; {versions[beside]} lacks it"
    return f"{fault.provider} {versions[failing.bit_length() - 1]} lacks it"


def _place(graph: Graph, value: Value, package: str, at: int) -> str:
    while type(value) is Choice:  # any other package is taken at its newest release
        newest = len(graph.releases.versions(value.package)) - 1
        bit = 1 << (at if value.package == package else newest)
        value = next(each for mask, each in value.branches if mask & bit)
    if type(value) is not Thing or graph.releases.package_of(value.module) != package:
        return ""
    for file in graph.files(value.module):
        if file.mask >> at & 1:
            line = graph.frame(file).scope.lines.get(value.name, (0, 0))[0]
            return f"{file.path}:{line}" if line else file.path * ("__init__" not in value.name)
    return ""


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
