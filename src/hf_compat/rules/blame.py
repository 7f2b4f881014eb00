"""Tells the culprits of some failures from their suspects. docs/breakages.md gives the rules."""

from typing import NamedTuple

from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.matrix import members
from hf_compat.evidence.timeline import Timeline
from hf_compat.rules.clues import Clues
from hf_compat.rules.clusters import Cluster
from hf_compat.rules.space import Space
from hf_compat.versions import PYTHON


class Blame(NamedTuple):
    culprits: tuple[str, ...]
    suspects: tuple[str, ...]


class Jury(NamedTuple):
    catalog: Catalog
    timeline: Timeline
    space: Space
    clues: Clues
    passes: int

    def blame(self, cluster: Cluster) -> Blame:
        failures, named = cluster.failures, self.clues.named
        proven = {
            name
            for name in {name for each in cluster.explanations for name in each}
            if name in named or self._isolated(name, failures)
        }
        best = max(cluster.explanations, key=lambda each: len(proven.intersection(each)))
        doubts = [] if proven.issuperset(best) else self._rivals(cluster, best)
        hull = self.space.hull(failures, self.clues.doubted)
        doubts += [name for name, (first, last) in hull.items() if first == last]
        if len(best) == 1 and not self.clues.is_complete:
            # A release is blamed alone only once it has failed beside its contemporaries.
            strays = (self._out_of_step(each, best[0]) for each in members(failures))
            doubts += min(strays, key=lambda each: (len(each), each))
        suspects = [
            name
            for name in self.space.hull(failures, dict.fromkeys(doubts))
            if name not in best and not self._moves_with(name, [*best, *doubts])
        ]
        # Once every rival is cleared, what remains is proven too.
        culprits = [name for name in best if name in proven or not suspects] or [best[0]]
        return Blame(tuple(culprits), (*(e for e in best if e not in culprits), *suspects))

    def _rivals(self, cluster: Cluster, best: tuple[str, ...]) -> list[str]:
        """The packages that would explain the failures just as well."""
        rivals = [name for each in cluster.explanations for name in each]
        likely = {*self.clues.likely, *self._libraries}
        # Bystanders move with the calendar, so they often fit the failures by chance.
        return [name for name in rivals if name in likely or not likely.issuperset(best)]

    def _isolated(self, package: str, failures: int) -> bool:
        """Whether a failure and a pass differ in this package, and in none but its followers."""
        others = [
            self.space[name]
            for name in (*self.clues.likely, *self.clues.others)
            if name != package and not self._moves_with(name, [package])
        ]
        for number in members(failures):
            twins = self.passes
            for axis in others:
                if twins:
                    twins &= axis.between(*axis.span(1 << number))
            if twins:
                return True
        return False

    def _moves_with(self, name: str, others: list[str]) -> bool:
        packages, backend = self.catalog.packages, self.catalog.dependencies.backend
        leaders = [packages[each].follows for each in others if each in packages]
        leader = packages[name].follows if name in packages else ""
        return leader in others or (name == backend and name in leaders)

    def _out_of_step(self, number: int, culprit: str) -> list[str]:
        """The companions that came after the culprit's release, and the likely ones long before."""
        versions, clues = self.space.matrix.stack(number).versions, self.clues
        release = self.timeline.release(culprit, versions.get(culprit, ""))
        if release is None:
            return list(clues.likely)
        return [
            name
            for name in (*clues.likely, *clues.others)
            if name not in (culprit, PYTHON)
            and name in versions
            and not self.catalog.packages[name].follows
            and (name in clues.likely or name in self._libraries or clues.doubted)
            and (
                self.timeline.came_after(name, versions[name], release.date)
                or (
                    name in clues.likely
                    and self.timeline.long_gone(name, versions[name], release.date)
                )
            )
        ]

    @property
    def _libraries(self) -> list[str]:
        return [name for name, each in self.catalog.packages.items() if each.role == "axis"]
