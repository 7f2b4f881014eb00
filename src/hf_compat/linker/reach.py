"""Which faults an entry point gets to, and in which stacks."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from hf_compat.linker.boxes import DOUBTFUL, MOST_BOXES, Space
from hf_compat.linker.diagrams import Value
from hf_compat.linker.graph import Fault, Graph, Import, Run

Step = Import | Run | Fault
Edges = list[tuple[int, list[int]]]  # each step's number, with the stacks that take it
_MOST_DOUBTFUL = 4  # a doubtful box joins only a union this small
_MOST_PACKAGES = 5  # that one box may depend on, beyond those that the entry point needs


class Reach:
    def __init__(self, graph: Graph, space: Space) -> None:
        self._graph, self._space = graph, space
        self._numbers: dict[Step, int] = {}
        self._steps: list[Step] = []
        self._edges: dict[int, Edges] = {}

    def faults(
        self, first: Iterable[tuple[Value, Step]], usual: int
    ) -> list[tuple[Fault, list[int]]]:
        """In the order of a depth-first walk, which is roughly that of a run."""
        start = self._numbered(first)
        reached = self._spread(start, usual)
        found: dict[object, tuple[Fault, list[int]]] = {}
        waiting = start[::-1]
        while waiting:
            number = waiting.pop()[0]
            if not (boxes := reached.pop(number, None)):
                continue
            if isinstance(step := self._steps[number], Fault):
                same, before = found.get(step[:4], (step._replace(sites=()), []))
                found[step[:4]] = same._replace(sites=same.sites + step.sites), before + boxes
            else:
                waiting += reversed(self._from(number))
        return list(found.values())

    def _spread(self, start: Edges, usual: int) -> dict[int, list[int]]:
        """Boxes that depend on few packages go first, so a full union loses only rare ones."""
        space = self._space
        reached: dict[int, list[int]] = defaultdict(list)
        fresh: dict[tuple[int, int], list[int]] = {}
        waiting: list[tuple[int, int]] = []

        def follow(edges: Edges, boxes: list[int]) -> None:
            for number, conditions in edges:
                if self._edges.get(number) == []:
                    continue
                union = reached[number]
                for box in (each | condition for each in boxes for condition in conditions):
                    if space.holds(union, box) or space.is_empty(box):
                        continue
                    if (rank := space.narrowed(box & ~usual)) > _MOST_PACKAGES:
                        continue
                    rank += _MOST_PACKAGES * (box & DOUBTFUL)
                    if (rank, number) not in fresh:
                        heapq.heappush(waiting, (rank, number))
                    fresh.setdefault((rank, number), []).append(box)

        follow(start, [usual])
        while waiting:
            turn = heapq.heappop(waiting)
            union, added = reached[turn[1]], []
            for box in dict.fromkeys(fresh.pop(turn)):
                if not space.holds(union, box):
                    wider = list(union)
                    box = space.add(wider, box)
                    room = _MOST_DOUBTFUL if box & DOUBTFUL else MOST_BOXES
                    if len(wider) <= max(room, len(union)):
                        union[:] = wider
                        added.append(box)
            added = [each for each in added if each in union]
            if added and not isinstance(self._steps[turn[1]], Fault):
                follow(self._from(turn[1]), added)
        return reached

    def _from(self, number: int) -> Edges:
        if number not in self._edges:
            step = self._steps[number]
            assert not isinstance(step, Fault)
            self._edges[number] = self._numbered(self._graph.steps(step))
        return self._edges[number]

    def _numbered(self, steps: Iterable[tuple[Value, Step]]) -> Edges:
        edges: dict[int, list[int]] = defaultdict(list)
        for condition, step in steps:
            if condition:
                if step not in self._numbers:
                    self._numbers[step] = len(self._steps)
                    self._steps.append(step)
                edges[self._numbers[step]] += self._space.union(condition)
        return [(at, self._space.tidy(e) if len(e) > 1 else e) for at, e in edges.items()]
