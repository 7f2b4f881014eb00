"""The fewest packages whose ranges hold some failures and no pass."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from hf_compat.rules.space import Space

Packages = tuple[str, ...]


class Cluster(NamedTuple):
    failures: list[int]
    explanations: list[Packages]  # equally small, and equally good so far; likeliest first


def clusters(
    space: Space, failures: list[int], passes: int, suspects: Sequence[str], others: Sequence[str]
) -> list[Cluster]:
    """One error may have several ranges. A failure that nothing tells from a pass is left out."""
    guesses = list(_guesses(suspects, others))
    packages = (*suspects, *others)

    def surviving(indexes: list[int], candidates: list[Packages]) -> list[Packages]:
        box = space.hull(indexes, packages)
        inside = {name: passes & space.between(name, *box[name]) for name in box}
        return [each for each in candidates if _no_common_pass(inside, each)]

    groups = [Cluster(failures, surviving(failures, guesses))]
    if not groups[0].explanations:
        groups = []
        for failure in sorted(failures, key=lambda index: space.place(index, suspects)):
            for number, group in enumerate(groups):
                grown = [*group.failures, failure]
                if left := surviving(grown, group.explanations):
                    groups[number] = Cluster(grown, left)
                    break
            else:
                if left := surviving([failure], guesses):
                    groups.append(Cluster([failure], left))
    return [
        Cluster(indexes, [each for each in left if len(each) == len(left[0])])
        for indexes, left in groups
    ]


def _no_common_pass(inside: dict[str, int], packages: Collection[str]) -> bool:
    common = -1
    for name in packages:
        if name not in inside:
            return False
        common &= inside[name]
    return not common


def _guesses(suspects: Sequence[str], others: Sequence[str]) -> Iterator[Packages]:
    """Up to three packages, smallest first. At most one is something that nothing points at."""
    for size in (1, 2, 3):
        yield from combinations(suspects, size)
        if size > 1:
            yield from (
                (*some, each) for some in combinations(suspects, size - 1) for each in others
            )
