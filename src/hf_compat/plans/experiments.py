"""The next run that would tell most about one breakage: its culprits, its ends, its inside."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import pairwise, product

from hf_compat.catalog.checklist import PLAINEST_MODEL, ProbeCase, checklist, needs
from hf_compat.catalog.plans import StackSpec
from hf_compat.environment import Target
from hf_compat.plans.named_versions import compose, of_the_day
from hf_compat.plans.pick import Picker
from hf_compat.rules.clues import clues
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.results import StackResults
from hf_compat.versions import ABSENT, NOT, PYTHON, in_range, parse_version

PREFIX = "narrow-"
Proposals = Iterator[tuple[str, StackSpec | None]]
_HALF_A_YEAR = timedelta(days=182)
_STEPS_TOWARDS_ANOTHER_FAULT = 4  # where a different error takes over, the exact edge matters less


class Experiments:
    def __init__(self, known: Evidence, breakage: Rule, tried: set[str]) -> None:
        self.known, self.breakage, self.tried = known, breakage, tried
        self.catalog, self.timeline = known.catalog, known.timeline
        self.parts = known.catalog.dependencies
        self.check: ProbeCase = breakage.checks[0]  # the one that drew the ranges
        self.failed = [
            each
            for each in map(known.stacks.__getitem__, breakage.stacks)
            if self.check in each.results and not known.tracked(each, "framework")
        ]
        matrix = known.stacks
        self._passes = matrix.column(self.check).passed & matrix.having(breakage.lacking, None)

    def next(self) -> tuple[str, StackSpec] | None:
        if not self.failed:
            return None
        stages = (self._suspects, self._twins, self._own_day, self._flips, self._spread)
        for stage in (*stages, self._ends, self._inside):
            for key, spec in stage():
                if spec and key not in self.tried:
                    return key, spec
        return None

    @property
    def _movable(self) -> list[str]:
        """The culprits that have a range. torch stands for the packages that it pins."""
        packages, backend = self.catalog.packages, self.parts.backend
        leaders = {e: packages[e].follows for e in self.breakage.packages if e in packages}
        return list(
            dict.fromkeys(
                backend if leader == backend else name
                for name, leader in leaders.items()
                if self.breakage.ranges[name] != ABSENT
            )
        )

    def _twins(self) -> Proposals:
        """Puts a lone culprit into the nearest pass. If that passes too, it has an accomplice."""
        seen = self.failed[0].results[self.check]
        is_named = self.breakage.is_predating or clues(self.catalog, seen, ()).named
        if is_named or len(self._movable) != 1:
            return
        (package,) = self._movable
        passes = [
            each for each in self.known.stacks.stacks(self._passes) if package in each.versions
        ]
        for step in (-1, 1) if passes else ():
            end = self._at_the_end(package, step)
            twin = min(passes, key=lambda each: (self._distance((end, each)), each.id))
            held = self.known.tracked(twin)
            wished = {e: each for e, each in held.items() if not self.parts.comes_with_torch(e)}
            fixed = {package: end.versions[package]}
            yield f"{package}-twin{step:+}", self._composed(fixed, wished)

    def _own_day(self) -> Proposals:
        """Does a release that takes all the blame fail beside its contemporaries?"""
        if len(self._movable) == 1 and self.breakage.suspects:
            (package,) = self._movable
            base = self.failed[0]
            yield f"{package}-own-day", self._moved(base, {package: base.versions[package]})

    def _flips(self) -> Proposals:
        """Gives a culprit the version of a pass that only it explains. A failure clears it."""
        if not self.breakage.suspects or len(self.breakage.packages) == 1:
            return
        for package in self._movable:
            passes = [each for each in self._passes_beside(package) if package in each.versions]
            if passes:
                base, nearest = min(product(self.failed[:8], passes), key=self._distance)
                change = {package: nearest.versions[package]}
                yield f"{package}-flip", self._moved(base, change, self._movable)

    def _spread(self) -> Proposals:
        """Which other tasks does it reach? One stack in its range gets all the everyday checks."""
        plans = self.timeline.plans
        everyday = checklist(self.catalog, PLAINEST_MODEL, plans.drift.tasks).required
        if not self.check.is_plain or not needs(self.catalog, self.check) <= {*plans.requires}:
            return
        if not any(each.results.keys() >= set(everyday) for each in self.failed):
            base = self.failed[-1]
            fixed = {name: base.versions[name] for name in self._movable}
            day = min(self.timeline.latest_day([pin]) for pin in fixed.items())
            wished = {**of_the_day(self.timeline, plans.requires, day), **self.known.tracked(base)}
            wished = {e: each for e, each in wished.items() if not self.parts.comes_with_torch(e)}
            probes = tuple(check.probe for check in everyday)
            yield "spread", compose(self.timeline, fixed, wished, probes=probes, tags=("narrow",))

    def _ends(self) -> Proposals:
        """Tries the furthest release, or halves the gap to the nearest that did not fail so."""
        for package, step in product(self._movable, (1, -1)):
            if self.breakage.is_predating and step == -1:
                continue
            base = self._at_the_end(package, step)
            beyond = self._beyond(base, package, step)
            passes = {each.versions.get(package) for each in self._passes_beside(package)}
            stops = [
                index
                for index, version in enumerate(beyond)
                if version in passes or f"{package}-{version}" in self.tried
            ]
            misses = sum(beyond[index] not in passes for index in stops)
            gap = beyond[: stops[0]] if stops else beyond
            if stops and beyond[stops[0]] not in passes and misses >= _STEPS_TOWARDS_ANOTHER_FAULT:
                continue
            while gap:
                index = len(gap) // 2 if stops else len(gap) - 1
                if spec := self._unmasked(base, {package: gap[index]}):
                    yield f"{package}-{gap[index]}", spec
                    break
                gap = gap[:index]

    def _inside(self) -> Proposals:
        """Passing releases are not contiguous, so the widest unrun stretch gets a run."""
        for package in self._movable:
            versions = [each.version for each in self.timeline.usable(package)]
            failing = {each.versions[package] for each in self.failed}
            run = [index for index, version in enumerate(versions) if version in failing]
            first, last = max(pairwise(run), key=lambda two: two[1] - two[0], default=(0, 0))
            if last - first > 1:
                base = next(e for e in self.failed if e.versions[package] == versions[first])
                change = {package: versions[(first + last) // 2]}
                yield f"{package}-inside", self._moved(base, change, self._movable)
        if len(self._movable) == 2:
            yield "corner", self._corner()

    def _corner(self) -> StackSpec | None:
        """Of the range's corners, the two releases closest in time are the likeliest to work."""

        def apart(corner: tuple[tuple[str, str], ...]) -> int:
            first, second = (self.timeline.latest_day([pin]) for pin in corner)
            return abs((first - second).days)

        ends = [
            [(name, self._at_the_end(name, step).versions[name]) for step in (1, -1)]
            for name in self._movable
        ]
        corner = dict(min(product(*ends), key=apart))
        if any(corner.items() <= each.versions.items() for each in self.failed):
            return None
        return self._moved(self._at_the_end(self._movable[0], 1), corner, self._movable)

    def _suspects(self) -> Proposals:
        """Moves as many suspects at once as one more failure would clear, and then each alone."""
        rule, base = self.breakage, self.failed[len(self.failed) // 2]
        blamed = {name: rule.ranges[name] for name in rule.blamed}
        # Where the culprits alone also cover a pass, one suspect must be guilty.
        together = rule.suspects[bool(self._passes & self.known.stacks.inside(blamed)) :]
        for group in dict.fromkeys((together, *((name,) for name in rule.suspects))):
            if group:
                yield f"without-{'-'.join(group)}", self._varied(base, group)

    def _varied(self, base: StackResults, suspects: tuple[str, ...]) -> StackSpec | None:
        """Far from their ranges, since the next patch would likely share whatever they do."""
        rule, timeline, held = self.breakage, self.timeline, self.known.tracked(base)
        python = base.stack.python
        if PYTHON in suspects:
            python = next(each for each in timeline.plans.pythons if each != python)
        moving = [name for name in suspects if name != PYTHON]
        limits = {e: "" if rule.needs_absent(e) else NOT + rule.ranges[e] for e in moving}
        backend = self.parts.backend
        usable = (e.version for e in timeline.usable(backend))
        limits[backend] = " || ".join(
            f"=={e}" for e in usable if in_range(e, limits.get(backend, ""))
        )
        day = timeline.latest_day((name, held[name]) for name in self._movable if name in held)
        wished = {}
        for name in moving:
            since = timeline.latest_day([(name, held[name])]) if name in held else day
            far = (day, since - _HALF_A_YEAR, since + _HALF_A_YEAR)
            versions = [
                timeline.on(name, max(each, timeline.plans.narrow_since)).version for each in far
            ]
            wished[name] = next((e for e in versions if in_range(e, limits[name])), versions[0])
        stay = (e for e in held if self.catalog.packages[e].follows not in moving)
        wished |= {
            e: held[e] for e in stay if e not in wished and not self.parts.comes_with_torch(e)
        }
        fixed = {name: held[name] for name in self._movable if name in held and name not in moving}
        picker = Picker(self.known, Target(python, base.stack.platform), limits, self._other_faults)
        if not limits[backend] or (pins := picker.pick(fixed, wished)) is None:
            return None
        return StackSpec(
            python,
            timeline.latest_day(pins.items()),
            tuple(sorted(needs(self.catalog, self.check) - pins.keys())),
            pins,
            models=(self.check.model or PLAINEST_MODEL,),
            probes=(self.check.probe,),
            tags=("narrow",),
        )

    @property
    def _other_faults(self) -> list[Rule]:
        return [e for e in self.known.breakages_of([self.check]) if e.cause != self.breakage.cause]

    def _unmasked(self, base: StackResults, changes: Mapping[str, str]) -> StackSpec | None:
        """With companions that suit the culprits, so that no other known fault comes first."""
        pins = {**{name: base.versions[name] for name in self._movable}, **changes}
        # The leader is the choosiest about its companions.
        leaders = sorted(pins.items(), key=lambda pin: pin[0] != self.parts.leader)
        faults = self._other_faults
        for day in (*(self.timeline.latest_day([pin]) for pin in leaders), None):
            spec = self._moved(base, changes, self._movable, day)
            if spec and not any(each.covers(spec.pins) for each in faults):
                return spec
        return None

    def _at_the_end(self, package: str, step: int) -> StackResults:
        ordered = sorted(self.failed, key=lambda each: parse_version(each.versions[package]))
        return ordered[-1 if step > 0 else 0]

    def _beyond(self, base: StackResults, package: str, step: int) -> list[str]:
        """The releases past one end that the other culprits' bounds allow, nearest first."""
        end, plans = parse_version(base.versions[package]), self.timeline.plans
        oldest = plans.narrow_since if self.check.is_plain else plans.release_day.since
        held = {name: base.versions[name] for name in self._movable}
        return [
            each.version
            for each in self.timeline.usable(package)[::step]
            if (
                parse_version(each.version) > end if step > 0 else parse_version(each.version) < end
            )
            and each.date >= oldest
            and self.timeline.fits(package, each.version, held)
        ]

    def _passes_beside(self, package: str) -> Iterator[StackResults]:
        """The passes that only this package keeps out of the range."""
        others = [name for name in self._movable if name != package]
        spans = {
            name: ",".join(
                f"{sign}{self._at_the_end(name, step).versions[name]}"
                for sign, step in ((">=", -1), ("<=", 1))
            )
            for name in others
        }
        return self.known.stacks.stacks(self._passes & self.known.stacks.inside(spans))

    def _distance(self, pair: tuple[StackResults, StackResults]) -> tuple[int, int]:
        names = (*self.breakage.packages, *self.breakage.suspects)
        days = [
            [self.timeline.latest_day([(name, each.versions.get(name, ""))]) for each in pair]
            for name in names
        ]
        missing = sum((name in pair[0].versions) != (name in pair[1].versions) for name in names)
        return missing, sum(abs((one - other).days) for one, other in days)

    def _moved(
        self,
        base: StackResults,
        changes: Mapping[str, str],
        keep: list[str] | None = None,
        day: date | None = None,
    ) -> StackSpec | None:
        """The rest comes from `day`, or a lone culprit's own day, or changes as little as can."""
        seen = base.results[self.check]
        needed = needs(self.catalog, self.check)
        fixed = {**{name: base.versions[name] for name in keep or ()}, **changes}
        relevant = {*seen.touched.split(), *needed, *self.breakage.ranges}
        wished = {
            name: version
            for name, version in self.known.tracked(base).items()
            if name in relevant and self.catalog.packages[name].follows != self.parts.backend
        }
        if len(self._movable) == 1 and changes.keys() == {*self._movable}:
            day = self.timeline.latest_day(changes.items())
        if day:
            kept = {*needed, *clues(self.catalog, seen, ()).likely, self.parts.seeded}
            wished = of_the_day(self.timeline, (name for name in wished if name in kept), day)
        return self._composed(fixed, wished)

    def _composed(self, fixed: Mapping[str, str], wished: Mapping[str, str]) -> StackSpec | None:
        extras = sorted(needs(self.catalog, self.check) - wished.keys() - fixed.keys())
        options = {"models": (self.check.model or PLAINEST_MODEL,), "probes": (self.check.probe,)}
        return compose(self.timeline, fixed, wished, extras, tags=("narrow",), **options)
