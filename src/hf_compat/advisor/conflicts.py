"""Proofs that no stack can meet a question. Finding none proves nothing."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from hf_compat.advisor.knowledge import Knowledge
from hf_compat.model.answers import Basis, Breakage, Finding, Question
from hf_compat.model.evidence import Release
from hf_compat.model.versions import parse_version

Choices = dict[str, list[Release]]
_parse_requirement = cache(Requirement)


def allowed(known: Knowledge, package: str, holds: Mapping[str, SpecifierSet]) -> list[Release]:
    held = holds.get(package, SpecifierSet())
    releases = known.releases.get(package, ())
    return [release for release in releases if parse_version(release.version) in held]


def impossible(
    known: Knowledge, question: Question, needed: Collection[str], breakages: Sequence[Breakage]
) -> list[Finding]:
    for package, held in question.holds.items():
        if held.to_range().is_empty:
            return [_declared([package], f"no version satisfies {package}{held}")]
    choices = {
        name: allowed(known, name, question.holds) for name in sorted({*needed, *question.holds})
    }
    # With no known release, a package may yet have one that fits.
    choices = {name: releases for name, releases in choices.items() if releases}
    if question.python_is_fixed and (conflict := _drop_other_pythons(choices, question.python)):
        return [conflict]
    if conflict := _drop_unsatisfiable(choices):
        return [conflict]

    applied = []
    for breakage in breakages:
        ((package, versions),) = breakage.ranges.items()
        before = choices.get(package, [])
        covered = [each for each in before if each.version in SpecifierSet(versions)]
        if not covered:
            continue
        all_run = all(each.version in breakage.releases_run for each in covered)
        basis: Basis = "observed" if all_run else "inferred"
        applied.append(
            Finding(
                breakage.id, (package,), breakage.error, basis, breakage.summary, breakage.stacks
            )
        )
        choices[package] = [each for each in before if each not in covered]
        if not choices[package]:
            return applied[-1:]
    conflict = _drop_unsatisfiable(choices)
    return [*applied, conflict] if conflict else []


def _declared(packages: Sequence[str], error: str) -> Finding:
    return Finding("declared-conflict", tuple(packages), error, "declared", "declared bounds")


def _drop_other_pythons(choices: Choices, python: str) -> Finding | None:
    for package, releases in choices.items():
        choices[package] = [release for release in releases if release.supports(python)]
        if not choices[package]:
            newest = releases[-1]
            error = f"{package} {newest.version} requires Python {newest.requires_python}"
            return _declared([package], error)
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
    requirement = _parse_requirement(line)
    if requirement.marker or requirement.name not in choices:
        return True
    releases = reversed(choices[requirement.name])
    return any(parse_version(each.version) in requirement.specifier for each in releases)


def _blame(package: str, release: Release, unmet: set[str], choices: Choices) -> Finding:
    line = min(unmet.intersection(release.requires or ()))
    other = _parse_requirement(line).name
    span = " to ".join(dict.fromkeys((choices[other][0].version, choices[other][-1].version)))
    error = f"{package} {release.version} requires {line}, but only {other} {span} is possible here"
    return _declared([package, other], error)
