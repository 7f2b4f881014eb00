"""Which stacks' runs speak for a user's tracked versions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.environment import Environment
from hf_compat.rules.from_source import SourceFinding
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import by_fewest, union
from hf_compat.verdict.assessment import plain
from hf_compat.versions import PYTHON


class MatchingRuns:
    def __init__(self, known: Evidence, setup: Environment) -> None:
        self.known, self.setup, matrix = known, setup, known.stacks
        self.versions = {**setup.versions, PYTHON: setup.target.python}
        self._on_target = matrix.on(setup.target.python, setup.target.platform)
        self._alike: dict[ProbeCase, int] = {}
        # By tracked package, the stacks in which it differs, or may. Absent counts as a version.
        self.differing = {
            name: ~matrix.having(name, setup.versions.get(name)) for name in known.catalog.packages
        }
        self.differing |= dict.fromkeys(setup.unknown, -1)
        if setup.unknown == {seeded := known.catalog.dependencies.seeded}:
            # A file that is silent on it is still the lock of the stack that was built from it.
            others = union(mask for name, mask in self.differing.items() if name != seeded)
            self.differing[seeded] = matrix.requested(seeded) | others

    def strikes(self, rule: Rule) -> bool:
        """The one test of whether a rule holds for the user's versions."""
        setup = self.setup
        return (
            rule.covers(self.versions)
            and all(map(setup.is_certain, rule.ranges))
            and (setup.lists_untracked or rule.lacking in ("", *self.known.catalog.packages))
        )

    def read(
        self, cases: Sequence[ProbeCase], neighbours: Iterable[str] = ()
    ) -> Iterator[SourceFinding]:
        """What the releases' source says of the cases, and of importing the neighbours.

        A pass inside a rule shows that the reader missed something. What is left of the rule is a
        doubt, if runs have also met its cause.
        """
        known, setup = self.known, self.setup
        whole, tracked = setup.lists_untracked, known.catalog.packages
        for each in known.source.striking(self.versions, cases, neighbours, whole=whole):
            rule = each.rule
            if any(name in tracked and not setup.is_certain(name) for name in rule.ranges):
                continue
            if not self._has_passed(rule, affected := rule.affected(cases)):
                yield each
            elif each.certain and rule.cause in (e.cause for e in known.breakages_of(affected)):
                yield each._replace(certain=False)

    def _has_passed(self, rule: Rule, cases: Sequence[ProbeCase]) -> bool:
        matrix = self.known.stacks
        passes = union(matrix.column(each).passed for each in {*cases, *map(plain, cases)})
        return bool(passes and passes & matrix.released & matrix.inside(rule.ranges))

    def alike(self, case: ProbeCase) -> int:
        """The stacks on this Python and platform that differ in nothing which the case touched."""
        if (found := self._alike.get(case)) is None:
            matrix = self.known.stacks
            touched = (
                mask & self.differing.get(name, 0)
                for name, mask in matrix.touched(case).items()
                if not self._plays_no_part(name, case)
            )
            column = matrix.column(case)
            found = self._on_target & (column.passed | column.unmet) & ~union(touched)
            for rule in self.known.breakages_of([case]) if found else ():
                if rule.lacking and self.strikes(rule):  # such a pass owes itself to that package
                    found &= matrix.having(rule.lacking, None)
            self._alike[case] = found
        return found

    def closest_first(self, stacks: int) -> Iterator[int]:
        """In untracked packages too. Where two stacks contradict each other, the closer counts."""
        if stacks.bit_count() < 2:
            return filter(None, [stacks])
        return by_fewest(stacks, self._disagreements)

    @cached_property
    def _disagreements(self) -> list[int]:
        matrix, parts = self.known.stacks, self.known.catalog.dependencies
        familiar = (name for name in self.setup.versions if name in matrix.packages)
        return [
            union(
                mask for each, mask in matrix.versions(name).items() if each != self.versions[name]
            )
            for name in familiar
            if not parts.comes_with_torch(name)
        ]

    def _plays_no_part(self, package: str, case: ProbeCase) -> bool:
        """CPU builds of the backend bring no such package. Its probe has passed without it."""
        known, setup = self.known, self.setup
        if setup.has(package) or not known.catalog.dependencies.comes_with_torch(package):
            return False
        matrix, ran = known.stacks, plain(case)
        without = matrix.having(package, None) & matrix.touched(ran).get(package, 0)
        return package not in setup.unknown and bool(without & matrix.column(ran).passed)
