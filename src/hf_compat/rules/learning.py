"""Every breakage that the observations support. docs/breakages.md gives the rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hf_compat.catalog.checklist import PLAINEST_MODEL, ProbeCase
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.results import StackResults
from hf_compat.evidence.timeline import Timeline
from hf_compat.names import failure_id, missing_package, normalize_error
from hf_compat.rules.clusters import Cluster, clusters
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.rules.space import Box, Space, members
from hf_compat.rules.suspects import outside_model_code, suspects
from hf_compat.rules.too_old import too_old_releases


@dataclass
class _Region:
    box: Box
    culprits: tuple[str, ...]
    failures: dict[ProbeCase, int] = field(default_factory=dict)


def derive(catalog: Catalog, timeline: Timeline, stacks: Iterable[StackResults]) -> list[Rule]:
    ordered = sorted(stacks, key=lambda each: each.id)
    too_old = too_old_releases(catalog, ordered)
    return [*too_old, *_Learner(catalog, timeline, ordered, too_old).breakages()]


class _Learner:
    def __init__(
        self, catalog: Catalog, timeline: Timeline, stacks: list[StackResults], too_old: list[Rule]
    ) -> None:
        self.catalog, self.timeline, self.too_old = catalog, timeline, too_old
        self.passes: dict[ProbeCase, int] = defaultdict(int)
        self.failures: dict[tuple[str, bool], dict[ProbeCase, int]] = defaultdict(dict)
        triggers = {probe for each in catalog.pitfalls.values() for probe in each.triggers}
        for index, measured in enumerate(stacks):
            bit = 1 << index
            for check, seen in measured.results.items():
                probe = catalog.probes[check.probe]
                if seen.outcome == "pass" or check in measured.flaky:
                    self.passes[check] |= bit
                    if probe.works_around:  # a pass with a setting is a pass for its stack
                        self.passes[check._replace(probe=probe.works_around)] |= bit
                elif seen.outcome == "fail" and check.probe not in triggers:
                    by_check = self.failures[normalize_error(seen.error), bool(probe.hazard)]
                    by_check[check] = by_check.get(check, 0) | bit
        missing = {missing_package(error) for error, _ in self.failures} - {""}
        self.space = Space({*catalog.packages, *missing}, stacks)

    def breakages(self) -> Iterator[Rule]:
        taken: set[str] = set()
        for (error, hazard), by_check in sorted(self.failures.items()):
            # A hazard's probe also meets the faults that need nothing of the user's.
            plain = self.failures.get((error, False), {})
            if hazard and any(check.is_plain for check in plain):
                continue
            for region in sorted(self._regions(by_check), key=self._oldest_first):
                name = f"{region.culprits[0]}-{failure_id(error)}"
                number = sum(each == name or each.startswith(f"{name}-") for each in taken)
                name += f"-{number + 1}" if number else ""
                taken.add(name)
                yield self._breakage(name, error, hazard, region)

    def _regions(self, by_check: dict[ProbeCase, int]) -> list[_Region]:
        """The check that failed most often draws the ranges, and others join where they can."""
        regions: list[_Region] = []
        for check in sorted(by_check, key=lambda each: (-by_check[each].bit_count(), each)):
            left = by_check[check]
            for region in regions:
                inside = self.space.inside(region.box)
                if inside & by_check[check] and not inside & self.passes[check]:
                    region.failures[check] = inside & by_check[check]
                    left &= ~inside
            if left:
                regions += self._new_regions(check, list(members(left)))
        return regions

    def _new_regions(self, check: ProbeCase, failures: list[int]) -> Iterator[_Region]:
        seen = [self.space.stacks[index].results[check] for index in failures]
        pointed_at = suspects(self.catalog, seen[0])
        touched = {name for each in seen for name in each.touched.split()}
        others = [e for e in self.catalog.packages if e in touched and e not in pointed_at]
        for each in self.too_old:
            # Whatever else goes wrong with a model that the release predates follows from that.
            same_model = {one.model for one in each.checks} == {check.model} != {PLAINEST_MODEL}
            if same_model and all(each.covers(self.space.stacks[e].versions) for e in failures):
                pointed_at, others = list(each.packages), []
        lacking = self._lacking(seen[0].error, failures)
        passes = self.passes[check] & self.space.inside(lacking)
        for cluster in clusters(self.space, failures, passes, pointed_at, others):
            box = self.space.hull(
                cluster.failures, self._not_ruled_out(cluster, pointed_at, others)
            )
            mask = sum(1 << index for index in cluster.failures)
            yield _Region({**box, **lacking}, cluster.explanations[0], {check: mask})

    def _lacking(self, error: str, failures: list[int]) -> Box:
        """An error that misses an untracked package says nothing of stacks that have it."""
        name = missing_package(error)
        absent = not any(name in self.space.stacks[index].versions for index in failures)
        return {name: (0, 0)} if name and absent and name not in self.catalog.packages else {}

    def _not_ruled_out(
        self, cluster: Cluster, pointed_at: list[str], others: list[str]
    ) -> list[str]:
        """The culprits, and the packages that may yet turn out to share or take the blame."""
        culprits = cluster.explanations[0]
        doubts = [name for each in cluster.explanations for name in each]
        if len(culprits) == 1:
            hull = self.space.hull(cluster.failures, pointed_at)
            doubts += [name for name, (first, last) in hull.items() if first == last]
            # A release is blamed alone only once it has failed beside its contemporaries.
            strays = (self._out_of_step(e, *culprits, pointed_at, others) for e in cluster.failures)
            doubts.extend(sorted(strays, key=len)[0])
        else:
            axes = (name for name, each in self.catalog.packages.items() if each.role == "axis")
            if (likely := {*pointed_at, *axes}).issuperset(culprits):
                # Bystanders move with the calendar, so they often fit the failures by chance.
                doubts = [name for name in doubts if name in likely]
            # Releases of the package that raised it may lack the line, whoever else is to blame.
            doubts += self.space.hull(cluster.failures, pointed_at[:1])
        kept = list(dict.fromkeys((*culprits, *doubts)))

        def moves_with_a_culprit(name: str) -> bool:
            leader = self.catalog.packages[name].follows
            followers = (self.catalog.packages[each].follows for each in culprits)
            return leader in kept or (name == "torch" and name in followers)

        return [name for name in kept if name in culprits or not moves_with_a_culprit(name)]

    def _out_of_step(
        self, index: int, culprit: str, pointed_at: list[str], others: list[str]
    ) -> list[str]:
        """The companions that came after the culprit's release, and the suspects long before it."""
        versions = self.space.stacks[index].versions
        release = self.timeline.release(culprit, versions.get(culprit, ""))
        if release is None:
            return pointed_at
        return [
            name
            for name in (*pointed_at, *others)
            if name != culprit
            and name in versions
            and not self.catalog.packages[name].follows
            and (
                self.timeline.came_after(name, versions[name], release.date)
                or (
                    name in pointed_at
                    and self.timeline.long_gone(name, versions[name], release.date)
                )
            )
        ]

    def _oldest_first(self, region: _Region) -> tuple[list[tuple[int, int]], list[ProbeCase]]:
        return [region.box[name] for name in region.culprits], sorted(region.failures)

    def _checks(self, region: _Region) -> list[ProbeCase]:
        """A failure of the plainest model outside its own code is taken to affect every model."""
        inside, found = self.space.inside(region.box), list(region.failures)
        for check, mask in region.failures.items():
            seen = self.space.stacks[next(members(mask))].results[check]
            if (
                check.model == PLAINEST_MODEL
                and outside_model_code(seen)
                and not any(inside & self.passes[e] for e in self.passes if e.probe == check.probe)
            ):
                found.append(ProbeCase(check.probe, ANY_MODEL))
        return found

    def _breakage(self, name: str, error: str, hazard: bool, region: _Region) -> Rule:
        space = self.space
        indexes = sorted({index for mask in region.failures.values() for index in members(mask)})
        ranges = {package: space.in_words(package, *span) for package, span in region.box.items()}
        note = next((each for each in self.catalog.notes.values() if each.error in error), None)
        return Rule(
            id=name,
            kind="hazard" if hazard else "breakage",
            summary=note.summary if note else error,
            error=error,
            packages=region.culprits,
            ranges=ranges,
            checks=tuple(self._checks(region)),
            releases_run={
                package: tuple(
                    dict.fromkeys(
                        space.version(package, index)
                        for index in sorted(indexes, key=lambda each: space.place(each, [package]))
                    )
                )
                for package in ranges
            },
            stacks=tuple(space.stacks[index].id for index in indexes),
            upstream=note.upstream if note else "",
        )
