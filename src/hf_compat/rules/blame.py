"""Finds the fewest packages whose ranges hold some failures, and tells culprits from suspects."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from hf_compat.catalog.schema import Catalog
from hf_compat.rules.clues import Clues
from hf_compat.rules.space import Space
from hf_compat.store.matrix import members
from hf_compat.store.timeline import Timeline
from hf_compat.versions import PYTHON

Packages = tuple[str, ...]
MOST_CULPRITS = 3


class Cluster(NamedTuple):
    failures: int
    explanations: list[Packages]  # equally small, and equally good so far; likeliest first


def clusters(space: Space, failures: int, passes: int, clues: Clues) -> list[Cluster]:
    """One error may have several ranges. A failure that nothing tells from a pass is left out."""
    ordered = space.in_order(failures, clues.likely)
    found: list[Cluster] = []
    if clues.is_complete:
        # A bystander often fits by chance, so another range of the named packages comes first.
        found, ordered = _grouped(space, ordered, passes, [clues.named])
    found += _grouped(space, ordered, passes, list(_guesses(clues)))[0]
    return [
        Cluster(stacks, [each for each in left if len(each) == len(left[0])])
        for stacks, left in found
    ]


def _grouped(
    space: Space, failures: Sequence[int], passes: int, guesses: list[Packages]
) -> tuple[list[Cluster], list[int]]:
    """The clusters, and the failures that no guess explains."""

    def surviving(stacks: int, candidates: list[Packages]) -> list[Packages]:
        box = space.hull(stacks, {name for each in candidates for name in each})
        inside = {name: passes & space[name].between(*box[name]) for name in box}
        return [each for each in candidates if _no_common_pass(inside, each)]

    if failures and (left := surviving(sum(failures), guesses)):
        return [Cluster(sum(failures), left)], []
    groups: list[Cluster] = []
    unexplained = []
    for failure in failures:
        for number, group in enumerate(groups):
            if left := surviving(group.failures | failure, group.explanations):
                groups[number] = Cluster(group.failures | failure, left)
                break
        else:
            if left := surviving(failure, guesses):
                groups.append(Cluster(failure, left))
            else:
                unexplained.append(failure)
    return groups, unexplained


def _no_common_pass(inside: dict[str, int], packages: Collection[str]) -> bool:
    common = -1
    for name in packages:
        if name not in inside:
            return False
        common &= inside[name]
    return not common


def _guesses(clues: Clues) -> Iterator[Packages]:
    """Smallest first. Each holds the named packages, and at most one that nothing points at."""
    rest = [name for name in clues.likely if name not in clues.named]
    for size in range(not clues.named, max(MOST_CULPRITS - len(clues.named), 1) + 1):
        yield from ((*clues.named, *some) for some in combinations(rest, size))
        if size + len(clues.named) > 1 and size:
            for some in combinations(rest, size - 1):
                yield from ((*clues.named, *some, each) for each in clues.others)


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
