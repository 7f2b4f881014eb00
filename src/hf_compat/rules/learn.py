"""Every rule that the observations support. docs/maintaining.md says how they are found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from hf_compat.catalog.checklist import PLAINEST_MODEL, ProbeCase, too_old_rules
from hf_compat.catalog.schema import Catalog
from hf_compat.rules.blame import Blame, Jury, clusters
from hf_compat.rules.clues import Clues, clues, is_masked, outside_model_code, raised_in
from hf_compat.rules.identity import cause_id, cause_of, without_positions
from hf_compat.rules.merging import Read, merged
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.rules.space import Box, Space
from hf_compat.rules.wording import in_plain_words
from hf_compat.store.matrix import Matrix, union
from hf_compat.store.records import Observation
from hf_compat.store.timeline import Timeline

Kind = Literal["breakage", "hazard"]
Failures = dict[ProbeCase, int]


def too_old_releases(catalog: Catalog, matrix: Matrix) -> list[Rule]:
    """Each range ends at the newest release seen to be too old, and below every pass."""
    refused: dict[tuple[str, str], dict[tuple[ProbeCase, str], int]] = defaultdict(dict)
    passed: dict[tuple[str, str], int] = defaultdict(int)
    for case in matrix.cases:
        column = matrix.column(case)
        for subject, sign in too_old_rules(catalog, case).items():
            having = matrix.within(sign.package, "") & matrix.released
            passed[subject, sign.package] |= (column.passed | column.flaky) & having
            for error, mask in matrix.errors(case).items():
                if (stacks := mask & column.unsupported & having) and sign.matches(error):
                    refused[subject, sign.package][case, error] = stacks

    found, space = [], Space(matrix)
    for (subject, package), seen in sorted(refused.items()):
        axis, passes = space[package], passed[subject, package]
        older = axis.between(0, axis.span(passes)[0] - 1) if passes else matrix.everything
        if not (stacks := union(seen.values()) & older):
            continue
        run = axis.held(stacks)
        newest = axis.masks[axis.span(stacks)[1]]
        error = max(error for (_, error), mask in seen.items() if mask & newest)
        counts: dict[ProbeCase, int] = defaultdict(int)
        for (case, _), mask in seen.items():
            counts[case] += (mask & stacks).bit_count()
        found.append(
            Rule(
                id=f"{subject}-needs-newer-{package}",
                kind="breakage",
                summary=f"{package} up to {run[-1]} predates {subject}",
                error=error,
                packages=(package,),
                ranges={package: f"<={run[-1]}"},
                checks=tuple(sorted(filter(counts.get, counts), key=lambda e: (-counts[e], e))),
                releases_run={package: run},
                stacks=matrix.ids_of(stacks),
                cause=cause_of(error),
            )
        )
    return found


class _Region(NamedTuple):
    box: Box
    blame: Blame
    lacking: str
    failures: Failures


def learn(catalog: Catalog, timeline: Timeline, matrix: Matrix, read: Read) -> list[Rule]:
    too_old = too_old_releases(catalog, matrix)
    learned = list(_Learner(catalog, timeline, matrix, too_old).rules())
    return [*too_old, *merged(matrix, learned, read)]


class _Learner:
    def __init__(
        self, catalog: Catalog, timeline: Timeline, matrix: Matrix, too_old: Sequence[Rule]
    ) -> None:
        self.catalog, self.timeline, self.matrix, self.too_old = catalog, timeline, matrix, too_old
        self.space = Space(matrix)
        self.passes: Failures = defaultdict(int)
        self.failures: dict[tuple[str, Kind], Failures] = defaultdict(lambda: defaultdict(int))
        triggers = {probe for each in catalog.pitfalls.values() for probe in each.triggers}
        for case in matrix.cases:
            probe, column = catalog.probes[case.probe], matrix.column(case)
            passed = (column.passed | column.flaky) & matrix.released
            self.passes[case] |= passed
            if probe.works_around:  # a pass with a setting is a pass for its stack
                self.passes[case._replace(probe=probe.works_around)] |= passed
            for error, mask in matrix.errors(case).items():
                if case.probe not in triggers and (
                    failed := mask & column.failed & matrix.released
                ):
                    kind: Kind = "hazard" if probe.hazard else "breakage"
                    self.failures[cause_of(error), kind][case] |= failed

    def rules(self) -> Iterator[Rule]:
        regions: dict[tuple[str, Kind], list[_Region]] = {}
        masked_last = sorted(self.failures, key=lambda key: (self._is_masked(key), key))
        for key in masked_last:
            failures = self.failures[key]
            if key[1] == "hazard":
                failures = self._not_hidden(key[0], failures)
            elif self._is_masked(key):
                failures = self._unmasked(failures, regions)
            regions[key] = sorted(self._regions(failures), key=self._oldest_first)
        for (cause, kind), found in sorted(regions.items()):
            yield from (self._rule(cause, kind, region) for region in found)

    def _sample(self, case: ProbeCase, stacks: int) -> Observation:
        return self.matrix[self.matrix.ids_of(stacks)[0]].results[case]

    def _is_masked(self, key: tuple[str, Kind]) -> bool:
        return is_masked(self._sample(*min(self.failures[key].items())))

    def _not_hidden(self, cause: str, failures: Failures) -> Failures:
        """A hazard's probe also meets faults that need nothing of the user's, which hide it."""
        if any(case.is_plain for case in self.failures.get((cause, "breakage"), ())):
            return {}
        return {e: mask for e, mask in failures.items() if self._sample(e, mask).stage != "import"}

    def _unmasked(
        self, failures: Failures, regions: Mapping[tuple[str, Kind], list[_Region]]
    ) -> Failures:
        """Hands each failure to a swallowed error that its versions are known to raise."""
        left = dict(failures)
        swallowed = (
            region
            for (cause, kind), found in regions.items()
            if kind == "breakage" and cause.startswith("AttributeError: module")
            for region in found
        )
        for region in swallowed:
            inside = self.space.inside(region.box)
            for case in left:
                touched = (self.matrix.touched(case).get(e, 0) for e in region.blame.culprits)
                explained = inside & left[case] & ~union(~each for each in touched)
                if explained and not inside & self.passes[case]:
                    region.failures[case] = region.failures.get(case, 0) | explained
                left[case] &= ~explained
        return left

    def _regions(self, failures: Failures) -> list[_Region]:
        """The case that failed most often draws the ranges, and others join where they can."""
        regions: list[_Region] = []
        for case in sorted(failures, key=lambda each: (-failures[each].bit_count(), each)):
            left = failures[case]
            for number, region in enumerate(regions):
                regions[number] = region = self._grown(region, case, left)
                inside = self.space.inside(region.box)
                if inside & failures[case] and not inside & self.passes[case]:
                    region.failures[case] = inside & failures[case]
                    left &= ~inside
            if left:
                regions += self._new_regions(case, left)
        return regions

    def _grown(self, region: _Region, case: ProbeCase, failures: int) -> _Region:
        """One fault that several cases meet has the ranges that they show together."""
        first = next(iter(region.failures))
        if not failures or not (case.is_plain and first.is_plain):
            return region
        together = union(region.failures.values()) | failures
        passes = union(self.passes[each] for each in (*region.failures, case))
        found = list(self._new_regions(first, together, passes, region.failures[first]))
        if len(found) != 1 or {*found[0].blame.culprits} != {*region.blame.culprits}:
            return region
        inside = self.space.inside(found[0].box)
        if together & ~inside or len(found[0].blame.suspects) > len(region.blame.suspects):
            return region
        return found[0]._replace(failures=region.failures)

    def _new_regions(
        self, case: ProbeCase, failures: int, passes: int | None = None, own: int = 0
    ) -> Iterator[_Region]:
        seen = self._sample(case, own or failures)
        found = self._clues(seen, own or failures)
        name = self.catalog.dependencies.missing_in(seen.error)
        # An error that misses a package says nothing of stacks that have it.
        lacking = name if name and not failures & self.matrix.within(name, "") else ""
        passes = self.passes[case] if passes is None else passes
        if lacking:
            passes &= self.matrix.having(lacking, None)
            found = found._replace(
                named=tuple(each for each in found.named if each != lacking),
                likely=tuple(each for each in found.likely if each != lacking),
            )
            found = found._replace(is_complete=found.is_complete and bool(found.named))
        jury = Jury(self.catalog, self.timeline, self.space, found, passes)
        for cluster in clusters(self.space, failures, passes, found):
            blame = jury.blame(cluster)
            names = (*blame.culprits, *blame.suspects, *filter(None, [lacking]))
            box = self.space.hull(cluster.failures, names)
            yield _Region(box, blame, lacking, {case: cluster.failures})

    def _clues(self, seen: Observation, failures: int) -> Clues:
        for each in self.too_old:
            # Whatever else goes wrong with a model that the release predates follows from that.
            same_model = {one.model for one in each.checks} == {seen.model} != {PLAINEST_MODEL}
            if same_model and not failures & ~self.matrix.inside(each.ranges):
                return Clues(each.packages, each.packages, (), (), is_complete=True)
        touched = (e for e, mask in self.matrix.touched(seen.check).items() if mask & failures)
        return clues(self.catalog, seen, touched)

    def _oldest_first(self, region: _Region) -> tuple[list[tuple[int, int]], list[ProbeCase]]:
        return [region.box[name] for name in region.blame.culprits], sorted(region.failures)

    def _cases(self, region: _Region) -> list[ProbeCase]:
        """A failure of the plainest model outside its own code is taken to affect every model."""
        inside, found = self.space.inside(region.box), list(region.failures)
        for case, mask in region.failures.items():
            if (
                case.model == PLAINEST_MODEL
                and outside_model_code(self._sample(case, mask))
                and not any(inside & self.passes[e] for e in self.passes if e.probe == case.probe)
            ):
                found.append(ProbeCase(case.probe, ANY_MODEL))
        return found

    def _rule(self, cause: str, kind: Kind, region: _Region) -> Rule:
        stacks, culprits = union(region.failures.values()), region.blame.culprits
        wordings = Counter[str]()
        for case, failed in region.failures.items():
            for error, mask in self.matrix.errors(case).items():
                wordings[without_positions(error)] += (mask & failed).bit_count()
        own = (each for each in sorted(wordings) if cause_of(each) == cause or len(+wordings) == 1)
        error = max(own, key=wordings.__getitem__, default=cause)
        note = next((each for each in self.catalog.notes.values() if each.error in error), None)
        case, failed = next(iter(region.failures.items()))
        caller = raised_in(self.catalog, self._sample(case, failed))
        return Rule(
            id=cause_id(cause, kind),
            kind=kind,
            summary=note.summary if note else in_plain_words(error, culprits, case, caller),
            error=error,
            packages=culprits,
            ranges={name: self.space[name].in_words(*span) for name, span in region.box.items()},
            checks=tuple(self._cases(region)),
            releases_run={name: self.space[name].held(stacks) for name in region.box},
            stacks=self.matrix.ids_of(stacks),
            upstream=note.upstream if note else "",
            cause=cause,
            suspects=region.blame.suspects,
            lacking=region.lacking,
        )
