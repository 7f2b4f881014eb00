"""Turns a condition into the widest sets of version ranges in which it holds."""

from collections.abc import Iterator, Sequence

from hf_compat.symbols.linking.choices import Choice, Value, both, negate
from hf_compat.symbols.linking.releases import Releases

Box = dict[str, int]  # a mask for each package that matters
MOST_BOXES = 10


def condition_of(box: Box, releases: Releases) -> Value:
    found: Value = True
    for package, mask in box.items():
        found = both(found, releases.among(package, mask))
    return found


def cover(
    wanted: Value, allowed: Value, culprits: Sequence[str], releases: Releases
) -> Iterator[Box]:
    """Boxes inside `allowed` that together hold `wanted`, the largest part first."""
    outside = negate(allowed)
    for _ in range(MOST_BOXES):
        if not wanted:
            return
        box = _largest_path(wanted, releases, {})[1]
        # Bystanders are widened first, so that they drop out wherever they can.
        for package in sorted(box, key=lambda each: (each in culprits, each)):
            everything = releases.every(package) * 2 + 1
            del box[package]
            if forbidden := _meets(outside, box, package, {}) & everything:
                box[package] = everything & ~forbidden
        yield box
        wanted = both(wanted, negate(condition_of(box, releases)))


def _largest_path(
    node: Value, releases: Releases, done: dict[Value, tuple[float, Box]]
) -> tuple[float, Box]:
    if type(node) is not Choice:
        return float(node), {}
    if node not in done:
        size = len(releases.versions(node.package)) + 1
        paths = []
        for mask, child in node.branches:
            share, box = _largest_path(child, releases, done)
            paths.append((share * mask.bit_count() / size, {node.package: mask, **box}))
        done[node] = max(paths, key=lambda each: each[0])
    return done[node]


def _meets(node: Value, box: Box, package: str, done: dict[Value, int]) -> int:
    """The releases of one package with which the condition holds somewhere in the box."""
    if type(node) is not Choice:
        return -1 if node else 0
    if node not in done:
        found = 0
        for mask, child in node.branches:
            if mask & box.get(node.package, -1):
                found |= _meets(child, box, package, done) & (
                    mask if node.package == package else -1
                )
        done[node] = found
    return done[node]
