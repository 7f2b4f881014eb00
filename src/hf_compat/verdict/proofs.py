"""Proofs that no stack can meet a question. Finding none proves nothing."""

from collections.abc import Collection, Mapping, Sequence

from packaging.specifiers import SpecifierSet

from hf_compat.answers import Question
from hf_compat.rules.rule import Basis
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.records import Release
from hf_compat.verdict.declared import conflict
from hf_compat.verdict.faults import Fault
from hf_compat.versions import PYTHON, in_range, parse_bound

Choices = dict[str, list[Release]]


def allowed(
    known: Evidence, package: str, constraints: Mapping[str, SpecifierSet]
) -> list[Release]:
    held = str(constraints.get(package, ""))
    return [each for each in known.releases.get(package, ()) if in_range(each.version, held)]


def impossible(
    known: Evidence, question: Question, needed: Collection[str], faults: Sequence[Fault]
) -> list[Fault]:
    """`faults` are what each rule would amount to, wherever it strikes."""
    for package, held in question.constraints.items():
        if len(held) > 1 and held.to_range().is_empty:
            return [_declared([package], f"no version satisfies {package}{held}")]
    names = sorted({*needed, *question.constraints})
    # With no known release, a package may yet have one that fits.
    choices = {e: releases for e in names if (releases := allowed(known, e, question.constraints))}
    if question.python_is_fixed and (found := _drop_other_pythons(choices, question)):
        return [found]
    if found := _drop_unsatisfiable(choices):
        return [found]
    certain = {PYTHON: question.python} if question.python_is_fixed else {}
    pending = [
        each
        for each in faults
        if each.rule.ranges.keys() <= {*choices, *certain}
        and each.rule.covers(certain, each.rule.ranges.keys() & certain.keys())
    ]
    return _drop_broken(choices, pending)


def _drop_broken(choices: Choices, pending: Sequence[Fault]) -> list[Fault]:
    """Drops releases that fail with every companion still possible, until a package has none."""
    applied: list[tuple[str, Fault]] = []  # with the package whose choice it narrowed
    while True:
        for fault in pending:
            spared = {
                package: [each for each in choices[package] if not in_range(each.version, held)]
                for package, held in fault.rule.ranges.items()
                if package != PYTHON
            }
            escapes = [package for package, releases in spared.items() if releases]
            if not escapes:
                return _proof(applied, _within(fault, choices), fault.rule.ranges)
            if len(escapes) == 1 and len(spared[escapes[0]]) < len(choices[escapes[0]]):
                applied.append((escapes[0], _within(fault, choices)))
                choices[escapes[0]] = spared[escapes[0]]
                break
        else:
            break
    found = _drop_unsatisfiable(choices) if applied else None
    return _proof(applied, found, found.rule.packages) if found else []


def _proof(
    applied: Sequence[tuple[str, Fault]], last: Fault, names: Collection[str]
) -> list[Fault]:
    """Leaves out the rules that only narrowed the choice of some other package."""
    return [*(each for narrowed, each in applied if narrowed in names), last]


def _within(fault: Fault, choices: Choices) -> Fault:
    rule = fault.rule
    all_run = len(rule.ranges) == 1 and all(
        release.version in rule.releases_run.get(package, ())
        for package, held in rule.ranges.items()
        for release in choices.get(package, ())
        if in_range(release.version, held)
    )
    basis: Basis = "observed" if all_run else fault.basis
    return fault._replace(basis=basis)


def _declared(packages: Sequence[str], error: str) -> Fault:
    return Fault(conflict(packages, error), "declared")


def _drop_other_pythons(choices: Choices, question: Question) -> Fault | None:
    python, platform = question.python, question.platform
    for package, releases in choices.items():
        choices[package] = [
            e for e in releases if e.supports(python) and e.has_wheel(python, platform)
        ]
        if not choices[package]:
            newest = releases[-1]
            lack = f"has no wheel for Python {python} on {platform}"
            if not newest.supports(python):
                lack = f"requires Python {newest.requires_python}"
            return _declared([package], f"{package} {newest.version} {lack}")
    return None


def _drop_unsatisfiable(choices: Choices) -> Fault | None:
    """Drops releases whose bounds no remaining release meets, until one package has none left."""
    shrunk = True
    while shrunk:
        shrunk = False
        for package, releases in choices.items():
            lines = {line for release in releases for line in _lines(release)}
            unmet = {line for line in lines if not _can_meet(line, choices)}
            kept = [release for release in releases if unmet.isdisjoint(_lines(release))]
            if not kept:
                return _blame(package, releases[-1], unmet, choices)
            shrunk |= len(kept) < len(releases)
            choices[package] = kept
    return None


def _lines(release: Release) -> tuple[str, ...]:
    return (*(release.requires or ()), *(release.depends or ()))


def _can_meet(line: str, choices: Choices) -> bool:
    name, held, marker = parse_bound(line)
    if marker or name not in choices:
        return True
    return any(in_range(each.version, held) for each in reversed(choices[name]))


def _blame(package: str, release: Release, unmet: set[str], choices: Choices) -> Fault:
    line = min(unmet.intersection(_lines(release)))
    other = parse_bound(line).name
    span = " to ".join(dict.fromkeys((choices[other][0].version, choices[other][-1].version)))
    error = f"{package} {release.version} requires {line}, but only {other} {span} is possible here"
    return _declared([package, other], error)
