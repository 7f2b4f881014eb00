"""The fewest packages whose ranges hold some failures and no pass."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from hf_compat.rules.clues import Clues
from hf_compat.rules.space import Space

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
