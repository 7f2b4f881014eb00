"""The releases that were seen to get out of a breakage."""

from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.versions import ABSENT, in_range, parse_version

Exits = tuple[str | None, str | None]  # the nearest passing release below the range, and above


def passes_outside(known: Evidence, breakage: Rule, package: str) -> dict[str, int]:
    """Its versions that passed beside the other culprits: 0 if beside the whole range, else 1."""
    rest = [name for name in breakage.ranges if name != package]
    culprits = [name for name in breakage.packages if name != package]
    stacks = known.stacks.values()
    # A pass of another check may not have reached the faulty line, so one check speaks for all.
    read = (check for check in breakage.checks if any(check in each.results for each in stacks))
    check = next(read, breakage.checks[0])
    found: dict[str, int] = {}
    for each in stacks:
        version = each.versions.get(package)
        if version and each.passed(check) and breakage.covers(each.versions, culprits):
            found[version] = min(found.get(version, 1), not breakage.covers(each.versions, rest))
    held = breakage.ranges[package]
    return {version: int(rank) for version, rank in found.items() if not in_range(version, held)}


def nearest_exits(known: Evidence, breakage: Rule, package: str) -> Exits:
    passed = passes_outside(known, breakage, package)
    # A lone culprit's pass beside other companions may owe everything to them.
    best = min(passed.values(), default=0) if len(breakage.packages) > 1 else 0
    versions = sorted(
        (e for e, rank in passed.items() if rank == best and (package, e) not in known.yanked),
        key=parse_version,
    )
    if breakage.ranges[package] == ABSENT:
        return None, next(iter(versions), None)
    inside = parse_version(breakage.releases_run[package][0])
    below = [each for each in versions if parse_version(each) < inside]
    return next(reversed(below), None), next(iter(versions[len(below) :]), None)


def is_past_an_exit(version: str, exits: Exits) -> bool:
    below, above = (each and parse_version(each) for each in exits)
    mine = parse_version(version)
    return bool((below and mine <= below) or (above and mine >= above))


def exits_in_words(package: str, exits: Exits) -> list[str]:
    below, above = exits
    return [
        *([f"{package} up to {above}"] if above else []),
        *([f"{package} down to {below}"] if below else []),
    ]
