"""From entry points to conflicts: each fault, with the version ranges in which it is reached."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hf_compat.symbols.conflicts import ANY, Conflict
from hf_compat.symbols.linking.boxes import Box, cover
from hf_compat.symbols.linking.choices import Value, both, either, negate, possibly, surely
from hf_compat.symbols.linking.citing import cite
from hf_compat.symbols.linking.graph import Fault, Graph, Import, Run
from hf_compat.symbols.manifest import runs
from hf_compat.versions import ABSENT

Node = Import | Run | str  # a string is an entry point


class EntryPoint(NamedTuple):
    code: str
    reaches: tuple[str, ...]
    needs: tuple[str, ...]  # the packages that are installed wherever it is run


class Linker:
    def __init__(self, graph: Graph, seeded: str) -> None:
        """`seeded` is there before Python 3.12, though listings leave it out."""
        self._graph, self._releases, self._seeded = graph, graph.releases, seeded
        self._entries: dict[str, list[tuple[Value, Import | Run | Fault]]] = {}

    def conflicts(self, entries: Mapping[str, EntryPoint]) -> list[Conflict]:
        """Roughly in the order in which a run meets them."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))  # import chains are long
        found: dict[object, Conflict] = {}
        for name, entry in entries.items():
            self._entries[name] = list(self._graph.entry(entry.code, entry.reaches))
            for fault, box, certain in self._boxes(name, entry):
                key = (fault.error, fault.user, certain, *sorted(box.items()))
                if key not in found:
                    found[key] = self._conflict(fault, box, certain)
                found[key].entries.append(name)
        return list(found.values())

    def _steps(self, node: Node) -> list[tuple[Value, Import | Run | Fault]]:
        return self._entries[node] if isinstance(node, str) else self._graph.steps(node)  # type: ignore[no-any-return]

    def _faults(self, start: str) -> list[tuple[Fault, Value]]:
        """Each fault that is reached, in the order of a depth-first walk."""
        reach: dict[Node, Value] = {start: True}
        waiting: list[tuple[int, Node]] = [(0, start)]
        numbers, queued = {start: 0}, {start}
        while waiting:
            node = heapq.heappop(waiting)[1]
            queued.discard(node)
            for condition, step in self._steps(node):
                if isinstance(step, Fault) or not (taken := both(reach[node], condition)):
                    continue
                wider = either(before := reach.get(step, False), taken)
                if wider is not before:
                    reach[step] = wider
                    if step not in queued:
                        queued.add(step)
                        heapq.heappush(waiting, (numbers.setdefault(step, len(numbers)), step))
        faults: dict[object, tuple[Fault, Value]] = {}
        seen: set[Node] = {start}

        def walk(node: Node) -> None:
            for condition, step in self._steps(node):
                if isinstance(step, Fault):
                    if taken := both(reach[node], condition):
                        first, before = faults.get(step[:4], (step._replace(sites=()), False))
                        merged = first._replace(sites=first.sites + step.sites)
                        faults[step[:4]] = merged, either(before, taken)
                elif step in reach and step not in seen:
                    seen.add(step)
                    walk(step)

        walk(start)
        return list(faults.values())

    def _boxes(self, name: str, entry: EntryPoint) -> Iterator[tuple[Fault, Box, bool]]:
        """A fault that an earlier one of the same two packages always hides is left out."""
        releases, usual = self._releases, True
        for package in entry.needs:
            usual = both(usual, releases.installed(package))
        earlier: dict[tuple[str, str], Value] = defaultdict(bool)
        faults = self._faults(name)
        for certain in (True, False):
            for fault, condition in faults:
                is_absence = fault.error.startswith("ModuleNotFoundError") and not fault.about
                if is_absence and fault.provider == self._seeded:
                    condition = both(condition, self._graph.python_from("3.12"))
                source = releases.sources.get(fault.user)
                if (
                    source
                    and fault.about.rpartition(".")[2] in source.patches
                    and "Type" not in fault.error
                ):
                    condition = not certain and condition  # the package may supply the name itself
                if is_absence and not certain:
                    continue
                held = surely(condition) if certain else possibly(condition)
                pair = (fault.user, fault.provider)
                wanted = both(both(held, usual), negate(earlier[pair]))
                earlier[pair] = either(earlier[pair], held)
                for box in cover(wanted, either(held, negate(usual)), pair, releases):
                    for package in {*entry.needs, *pair} & set(releases.sources):
                        if (
                            (package in pair and not is_absence)
                            or package == fault.user
                            or package in box
                        ):
                            box[package] = box.get(package, -1) & releases.every(package)
                    yield fault, box, certain

    def _conflict(self, fault: Fault, box: Box, certain: bool) -> Conflict:
        pair = [each for each in (fault.user, fault.provider) if each]
        spans = {}
        for package in sorted(
            box, key=lambda each: (pair.index(each) if each in pair else 2, each)
        ):
            versions, mask = self._releases.versions(package), box[package]
            every = self._releases.every(package)
            ranges = [f"{versions[first]}..{versions[last]}" for first, last in runs(mask & every)]
            if mask & every == every and (package not in pair or not versions[0]):
                ranges = [ANY]
            spans[package] = ranges + [ABSENT] * (mask > every)
        citations = cite(self._graph, fault, box)
        return Conflict(spans, [], fault.error, fault.user, fault.provider, citations, certain)
