"""The releases that were seen to get out of a rule."""

from collections.abc import Sequence
from itertools import groupby

from hf_compat.catalog.checklist import PLAINEST_MODEL
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.versions import ABSENT, in_range, is_release, parse_version

Exits = tuple[str | None, str | None]  # the nearest passing release below the range, and above


def passes_outside(known: Evidence, rule: Rule, package: str) -> dict[str, int]:
    """Its versions that passed beside the other culprits: 0 if beside the whole range, else 1."""
    if not rule.checks:
        return {}
    matrix, case = known.stacks, rule.checks[0]
    # A pass of another case may not have reached the faulty line, so one case speaks for all.
    case = case._replace(model=PLAINEST_MODEL) if case.model == ANY_MODEL else case
    rest = {name: each for name, each in rule.ranges.items() if name != package}
    culprits = {name: rest[name] for name in rule.packages if name in rest}
    passed = matrix.column(case).passed & matrix.inside(culprits)
    beside = passed & matrix.inside(rest)
    return {
        version: int(not mask & beside)
        for version, mask in matrix.versions(package).items()
        if mask & passed and is_release(version) and not in_range(version, rule.ranges[package])
    }


def nearest_exits(known: Evidence, rule: Rule, package: str) -> Exits:
    passed = passes_outside(known, rule, package)
    # A lone culprit's pass beside other companions may owe everything to them.
    best = min(passed.values(), default=0) if len(rule.packages) > 1 else 0
    versions = sorted(
        (e for e, rank in passed.items() if rank == best and (package, e) not in known.yanked),
        key=parse_version,
    )
    return _around(known, rule, package, versions)


def borders(known: Evidence, rules: Sequence[Rule], package: str) -> Exits:
    """The nearest releases outside all these rules, or else the first. They may never have run."""
    releases = [e.version for e in known.releases.get(package, ()) if not e.yanked]
    for each in (rules, rules[:1]):
        ranges = [rule.ranges[package] for rule in each if package in rule.ranges]
        outside = [
            e for e in filter(is_release, releases) if not any(in_range(e, r) for r in ranges)
        ]
        if outside:
            return _around(known, rules[0], package, outside)
    return None, None


def _around(known: Evidence, rule: Rule, package: str, versions: Sequence[str]) -> Exits:
    """Where a range has gaps, its longest stretch is the one that people meet."""
    listed = (each.version for each in known.releases.get(package, ()))
    every = {*listed, *rule.releases_run.get(package, ())} - {ABSENT}
    releases = sorted(filter(is_release, every), key=parse_version)
    runs = groupby(releases, lambda each: in_range(each, rule.ranges[package]))
    first = max((list(each) for is_in, each in runs if is_in), key=len, default=["0"])[0]
    below = [each for each in versions if parse_version(each) < parse_version(first)]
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
