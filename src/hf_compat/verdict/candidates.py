"""The stacks that fit a question, and the order of preference among those that pass."""

from collections.abc import Iterable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist, needs
from hf_compat.evidence.results import StackResults
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import Assessment
from hf_compat.verdict.cautions import cautions, weight, yanked_in
from hf_compat.versions import parse_version

_Merit = tuple[bool, bool, bool, int, list[Version], int, list[Version], int, str]


def within(measured: StackResults, bounds: Mapping[str, SpecifierSet]) -> bool:
    """A bounded package must be present: a pass without it says nothing of a stack with it."""
    return all(
        name in measured.versions and parse_version(measured.versions[name]) in versions
        for name, versions in bounds.items()
    )


def fits(known: Evidence, question: Question, measured: StackResults) -> bool:
    frameworks = known.tracked(measured, "framework").keys()
    return (
        within(measured, question.holds)
        and frameworks <= {question.framework}
        and (measured.stack.python == question.python or not question.python_is_fixed)
    )


def needed_packages(known: Evidence, listed: Checklist) -> list[str]:
    """The tracked packages that the required probes drive, in the order in which they rank."""
    needed = {name for check in listed.required for name in needs(known.catalog, check)}
    ordered = [name for name in known.catalog.packages if name in needed]
    return sorted(ordered, key=lambda name: (name != "transformers", name == "torch"))


def best(
    known: Evidence, question: Question, listed: Checklist, assessed: Iterable[Assessment]
) -> Assessment | None:
    packages = needed_packages(known, listed)

    def merit(each: Assessment) -> _Merit:
        measured, stack = each.measured, each.measured.stack
        libraries = known.tracked(measured, "axis")
        return (
            stack.platform == question.platform,
            not (each.worked_around or stack.overrides),
            stack.python == question.python,
            -weight(known, cautions(known, listed, measured)),
            [parse_version(measured.versions.get(name, "0")) for name in packages],
            -len(libraries),
            [parse_version(version) for version in libraries.values()],
            -len(stack.lock),
            measured.id,
        )

    offered = (
        each for each in assessed if each.verified and _yanks_asked_for(known, question, each)
    )
    return max(offered, key=merit, default=None)


def _yanks_asked_for(known: Evidence, question: Question, each: Assessment) -> bool:
    """As with installers, only an exact pin asks for a yanked release."""
    return all(
        any(
            specifier.operator in ("==", "===") and "*" not in specifier.version
            for specifier in question.holds.get(package, ())
        )
        for package in yanked_in(known, each.measured)
    )


def distance(known: Evidence, question: Question, measured: StackResults) -> tuple[int, int]:
    """How many constraints the stack misses, then by how many releases in all."""
    missed = question.python_is_fixed and measured.stack.python != question.python
    count, steps = int(missed), 0
    for name, held in question.holds.items():
        if within(measured, {name: held}):
            continue
        count += 1
        versions = [release.version for release in known.releases.get(name, ())]
        if measured.versions.get(name) in versions:
            here = versions.index(measured.versions[name])
            wanted = (index for index, each in enumerate(versions) if parse_version(each) in held)
            steps += min((abs(index - here) for index in wanted), default=len(versions) - here)
        else:
            steps += len(versions)
    return count, steps
