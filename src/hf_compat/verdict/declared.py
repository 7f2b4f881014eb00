"""Conflicts between a user's versions and the bounds that those releases declare."""

from collections.abc import Iterator

from hf_compat.answers import Finding
from hf_compat.environment import Environment
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.conflicts import declared
from hf_compat.versions import in_range


def conflicts(known: Evidence, setup: Environment) -> Iterator[Finding]:
    """Each names the package that declares the bound, and then the one that misses it."""
    for name in known.catalog.packages:
        release = known.timeline.release(name, setup.versions.get(name, ""))
        if release is None:
            continue
        subject = f"{name} {release.version} requires"
        if not release.supports(setup.target.python):
            error = f"{subject} Python {release.requires_python}, not {setup.target.python}"
            yield declared([name], error)
        for wanted in setup.target.requirements(release):
            other, bound = wanted.name, str(wanted.specifier)
            version = setup.versions.get(other)
            # Other builds of torch than the index's own declare another triton, or none.
            if setup.is_certain(other) and other != "triton" and not in_range(version, bound):
                found = f"not {version}" if version else "which is missing"
                yield declared([name, other], f"{subject} {other}{bound}, {found}")


def refusal(known: Evidence, setup: Environment) -> list[Finding]:
    words = setup.refusal.lower().replace("_", "-")
    named = [name for name in known.catalog.packages if name in words]
    return [declared(named, setup.refusal)] if setup.refusal else []
