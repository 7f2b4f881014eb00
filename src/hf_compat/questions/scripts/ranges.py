"""In which releases a use fails, and so which package is to blame."""

from typing import NamedTuple

from hf_compat.questions.scripts.guards import modules_in
from hf_compat.questions.scripts.stacks import Stack, Stacks
from hf_compat.sources.scripts.terms import Term, term
from hf_compat.sources.scripts.uses import Use
from hf_compat.versions import OR, parse_version

EVERY_RELEASE = ">=0"


class Span(NamedTuple):
    """One package's releases, with the others held still."""

    package: str
    failing: str  # as a range
    meeting: tuple[str, ...]  # the releases that meet the need, oldest first
    releases: tuple[str, ...]


class Ranges:
    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self._spans: dict[object, Span] = {}

    def spans(self, use: Use, stack: Stack) -> list[Span]:
        """Of each package that has a say, the one that the user named first."""
        owner = use.need.args[0]
        owner = owner if type(owner) is Term else term("module", owner)
        modules = [*modules_in(use.need), *modules_in(use.guard)]
        packages = [*stack.needs_for(owner).packages(owner), *map(stack.package_of, modules)]
        packages = [e for e in dict.fromkeys(packages) if self._stacks.index.releases(e)]
        held = {each: stack.needs_for(owner).view.versions.get(each, "") for each in packages}
        held |= {name: stack.versions[name] for name in modules if name in stack.versions}
        return [self._span(use, each, held) for each in packages if held[each]]

    def _span(self, use: Use, package: str, held: dict[str, str]) -> Span:
        index = self._stacks.index
        releases = index.releases(package)
        if index.manifest.position(package, held[package]) is None:  # it was read on demand
            releases = sorted([*releases, held[package].partition("+")[0]], key=parse_version)
        others = {name: version for name, version in held.items() if name != package and version}
        key = (use.need, use.guard, use.caught, package, tuple(others.items()), releases[-1])
        if key not in self._spans:
            stacks = {each: self._stacks.at({**others, package: each}) for each in releases}
            failing = [stack.stops_at(use) for stack in stacks.values()]
            meeting = (
                e for e, stack in stacks.items() if stack.needs_for(use.need).meets(use.need)
            )
            self._spans[key] = Span(
                package, as_range(releases, failing), tuple(meeting), tuple(releases)
            )
        return self._spans[key]


def as_range(releases: list[str], wanted: list[bool]) -> str:
    """A run that reaches the oldest or the newest release is open at that end."""
    edges = [at for at, each in enumerate([*wanted, False]) if each != (at > 0 and wanted[at - 1])]
    parts = []
    for first, after in zip(edges[::2], edges[1::2], strict=True):
        floor = [f">={releases[first]}"] if first else []
        ceiling = [f"<{releases[after]}"] if after < len(releases) else []
        parts.append(",".join(floor + ceiling) or EVERY_RELEASE)
    return OR.join(parts)
