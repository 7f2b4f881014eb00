"""The bounds that releases declare, and the rules that a missed one amounts to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from hf_compat.environment import Environment, Target
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.records import Release
from hf_compat.verdict.faults import Fault
from hf_compat.versions import NOT, PYTHON, in_range, is_release, parse_bound

CONFLICT = "declared-conflict"
REFUSED = "pip will refuse to install these versions"


def conflict(packages: Sequence[str], error: str, ranges: Mapping[str, str] | None = None) -> Rule:
    """The package that declares the bound comes first, and then the one that misses it."""
    return Rule(
        id=CONFLICT,
        kind="breakage",
        summary=error,
        error=error,
        packages=tuple(packages),
        ranges=dict(ranges or {}),
        checks=(),
        releases_run={},
        stacks=(),
        basis="declared",
    )


def bounds_of(release: Release | None, target: Target) -> Mapping[str, str]:
    if release is None:
        return {}
    return _bounds((*(release.requires or ()), *(release.depends or ())), target)


@lru_cache(20_000)
def _bounds(lines: tuple[str, ...], target: Target) -> Mapping[str, str]:
    found: dict[str, str] = {}
    for name, versions, marker in map(parse_bound, lines):
        if target.meets(marker):
            found[name] = ",".join(filter(None, (found.get(name), versions)))
    return found


def bounds_in(known: Evidence, setup: Environment, package: str) -> Mapping[str, str]:
    """From the user's own metadata where that is at hand, and else from the release lists."""
    if package in setup.bounds:
        return _bounds(setup.bounds[package], setup.target)
    return bounds_of(known.timeline.release(package, setup.versions.get(package, "")), setup.target)


def conflicts(
    known: Evidence, setup: Environment, declarers: Iterable[str] | None = None
) -> Iterator[Rule]:
    tracked, parts, python = known.catalog.packages, known.catalog.dependencies, setup.target.python
    platform = setup.target.platform
    if declarers is None:
        declarers = (e for e in setup.versions if e in known.releases or e in setup.bounds)
    for name in declarers:
        if (own := setup.versions.get(name)) is None or not is_release(own):
            continue
        subject, pinned = f"{name} {own} requires", {name: f"=={own}"}
        if (release := known.timeline.release(name, own)) and not release.supports(python):
            error = f"{subject} Python {release.requires_python}, not {python}"
            yield conflict([name], error, {**pinned, PYTHON: f"=={python}"})
        elif release and not setup.is_installed and not release.has_wheel(python, platform):
            error = f"{name} {own} has no wheel for Python {python} on {platform}"
            yield conflict([name], error, {**pinned, PYTHON: f"=={python}"})
        for other, bound in bounds_in(known, setup, name).items():
            version = setup.versions.get(other)
            # A list may leave out untracked packages, and each build of torch picks its own.
            if (
                (version or (other in tracked and name in tracked))
                and not in_range(version, bound)
                and setup.is_certain(other)
                and not parts.comes_with_torch(other)
            ):
                found = f"not {version}" if version else "which is missing"
                error = f"{subject} {other}{bound}, {found}"
                yield conflict([name, other], error, {**pinned, other: f"{NOT}{bound}"})


def as_fault(known: Evidence, setup: Environment, rule: Rule, counts: bool) -> Fault:
    """An installer refuses any missed bound. Once installed, only one that is enforced fails."""
    if not rule.ranges:
        return Fault(rule, "declared", certain=counts)
    declarer, other = rule.packages[0], rule.packages[-1]
    if not (setup.is_installed or setup.is_overridden(declarer, other)):
        return Fault(replace(rule, summary=REFUSED) if counts else rule, "declared", certain=counts)
    is_enforced = other in known.catalog.dependencies.enforced.get(declarer, ())
    return Fault(rule, "declared", certain=counts and (is_enforced or not setup.has(other)))


def refusal(known: Evidence, setup: Environment) -> list[Rule]:
    words = setup.refusal.lower().replace("_", "-")
    named = [name for name in known.catalog.packages if name in words]
    return [conflict(named, setup.refusal)] if setup.refusal else []
