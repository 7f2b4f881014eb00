"""Proofs that no stack can meet a question. Finding none proves nothing."""

from collections.abc import Collection, Mapping, Sequence

from packaging.specifiers import SpecifierSet

from hf_compat.answers import Finding, Question
from hf_compat.evidence.records import Release
from hf_compat.rules.rule import Basis, Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.failures import checks_in_words
from hf_compat.versions import in_range, parse_requirement, parse_version

Choices = dict[str, list[Release]]


def allowed(known: Evidence, package: str, holds: Mapping[str, SpecifierSet]) -> list[Release]:
    held = holds.get(package, SpecifierSet())
    releases = known.releases.get(package, ())
    return [release for release in releases if parse_version(release.version) in held]


def impossible(
    known: Evidence, question: Question, needed: Collection[str], breakages: Sequence[Rule]
) -> list[Finding]:
    for package, held in question.holds.items():
        if held.to_range().is_empty:
            return [declared([package], f"no version satisfies {package}{held}")]
    choices = {
        name: allowed(known, name, question.holds) for name in sorted({*needed, *question.holds})
    }
    # With no known release, a package may yet have one that fits.
    choices = {name: releases for name, releases in choices.items() if releases}
    if question.python_is_fixed and (conflict := _drop_other_pythons(choices, question.python)):
        return [conflict]
    if conflict := _drop_unsatisfiable(choices):
        return [conflict]
    return _drop_broken(choices, breakages)


def _drop_broken(choices: Choices, breakages: Sequence[Rule]) -> list[Finding]:
    """Drops releases that fail with every companion still possible, until a package has none."""
    applied: list[tuple[str, Finding]] = []  # with the package whose choice it narrowed
    pending = [each for each in breakages if each.ranges.keys() <= choices.keys()]
    while True:
        for breakage in pending:
            spared = {
                package: [each for each in choices[package] if not in_range(each.version, held)]
                for package, held in breakage.ranges.items()
            }
            escapes = [package for package, releases in spared.items() if releases]
            if not escapes:
                return _proof(applied, _finding(breakage, choices), breakage.ranges)
            if len(escapes) == 1 and len(spared[escapes[0]]) < len(choices[escapes[0]]):
                applied.append((escapes[0], _finding(breakage, choices)))
                choices[escapes[0]] = spared[escapes[0]]
                break
        else:
            break
    conflict = _drop_unsatisfiable(choices) if applied else None
    return _proof(applied, conflict, conflict.packages) if conflict else []


def _proof(
    applied: Sequence[tuple[str, Finding]], last: Finding, packages: Collection[str]
) -> list[Finding]:
    """Leaves out the breakages that only narrowed the choice of some other package."""
    return [*(each for narrowed, each in applied if narrowed in packages), last]


def _finding(breakage: Rule, choices: Choices) -> Finding:
    all_run = len(breakage.ranges) == 1 and all(
        release.version in breakage.releases_run[package]
        for package, held in breakage.ranges.items()
        for release in choices[package]
        if in_range(release.version, held)
    )
    basis: Basis = "observed" if all_run else "inferred"
    where = f"{checks_in_words(breakage.checks)} with {breakage.extent}"
    return Finding(breakage.id, breakage.packages, breakage.error, basis, where, breakage.stacks)


def declared(packages: Sequence[str], error: str) -> Finding:
    return Finding("declared-conflict", tuple(packages), error, "declared", "declared bounds")


def _drop_other_pythons(choices: Choices, python: str) -> Finding | None:
    for package, releases in choices.items():
        choices[package] = [release for release in releases if release.supports(python)]
        if not choices[package]:
            newest = releases[-1]
            error = f"{package} {newest.version} requires Python {newest.requires_python}"
            return declared([package], error)
    return None


def _drop_unsatisfiable(choices: Choices) -> Finding | None:
    """Drops releases whose bounds no remaining release meets, until one package has none left."""
    shrunk = True
    while shrunk:
        shrunk = False
        for package, releases in choices.items():
            lines = {line for release in releases for line in release.requires or ()}
            unmet = {line for line in lines if not _can_meet(line, choices)}
            kept = [release for release in releases if unmet.isdisjoint(release.requires or ())]
            if not kept:
                return _blame(package, releases[-1], unmet, choices)
            shrunk |= len(kept) < len(releases)
            choices[package] = kept
    return None


def _can_meet(line: str, choices: Choices) -> bool:
    requirement = parse_requirement(line)
    if requirement.marker or requirement.name not in choices:
        return True
    releases = reversed(choices[requirement.name])
    held = str(requirement.specifier)
    return any(in_range(each.version, held) for each in releases)


def _blame(package: str, release: Release, unmet: set[str], choices: Choices) -> Finding:
    line = min(unmet.intersection(release.requires or ()))
    other = parse_requirement(line).name
    span = " to ".join(dict.fromkeys((choices[other][0].version, choices[other][-1].version)))
    error = f"{package} {release.version} requires {line}, but only {other} {span} is possible here"
    return declared([package, other], error)
