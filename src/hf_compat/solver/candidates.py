"""From wished versions to judged ones. `resolve` and the fix both get their stacks from here."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from msgspec.structs import replace

from hf_compat.catalog.checklist import Checklist
from hf_compat.environment import Environment
from hf_compat.plans.named_versions import of_the_day
from hf_compat.plans.pick import Picker, Pins, remedy_by_adding
from hf_compat.rules.rule import Rule
from hf_compat.store.timeline import Timeline
from hf_compat.verdict.assessment import passing, plain
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import in_range

MOST_RULES_MET = 8  # on the way to one proposal


class Proposer:
    def __init__(
        self,
        judge: Judge,
        listed: Checklist,
        start: Environment,
        limits: Mapping[str, str],
        also: Sequence[Rule] = (),
        others: Judge | None = None,
    ) -> None:
        """`start` is what the user has, if anything. `also` are further rules to avoid.

        A proposal must have no fault for the `others`' question either.
        """
        self._others = others
        self.judge, self.known, self.start = judge, judge.known, start
        self.timeline = Timeline(self.known.releases, self.known.catalog.plans, start.target.python)
        affecting = self.known.breakages_of(listed.required)
        self.rules = [*also, *(each for each in affecting if not judge.ignores(each))]
        anyones = replace(listed, required=tuple(dict.fromkeys(map(plain, listed.required))))
        self.passes = passing(self.known, listed) or passing(self.known, anyones)
        self.met: list[Fault] = []  # on the way
        self._additions: list[tuple[Rule, str]] = []
        self.picker = Picker(self.known, start.target, limits, ())
        self.picker.passes, self.picker.installed = self.passes, start.versions
        self.picker.unknown, self.picker.is_installed = start.unknown, start.is_installed
        self.picker.enforced = {*self.known.catalog.packages, *judge.neighbours}
        for rule in self.rules:
            self._avoid(rule)

    def of_the_day(self, packages: Sequence[str], day: date) -> Pins:
        pins = of_the_day(self.timeline, packages, day)
        backend = pins.get(self.known.catalog.dependencies.backend, "")
        return {**pins, **self.timeline.plans.torch.get(backend, {})}

    def pick(self, fixed: Mapping[str, str], wished: Mapping[str, str]) -> Environment | None:
        if (pins := self.picker.pick(fixed, wished)) is None:
            return None
        setup = self.start.moved(pins)
        added = {
            rule.lacking: version
            for rule, version in self._additions
            if rule.covers(setup.versions) and rule.lacking not in setup.unknown
        }
        return setup.moved(added)

    def judged(self, fixed: Mapping[str, str], wished: Mapping[str, str]) -> Judgement | None:
        """Some rules are read only for given versions, so they are avoided as they are met."""
        for _ in range(MOST_RULES_MET):
            if (setup := self.pick(fixed, wished)) is None:
                break
            judgement = self.judge.judge(setup)
            failed = (
                judgement if judgement.faults or not self._others else self._others.judge(setup)
            )
            if not failed.faults:
                return judgement
            if not self.learn_from(failed):
                break
        return None

    def learn_from(self, judgement: Judgement) -> bool:
        """Whether it showed a rule that was not being avoided."""
        new = [each for each in judgement.faults if self._avoid(each.rule)]
        self.met += [each for each in new if each.basis != "declared"]
        self.rules += [each.rule for each in new]
        return bool(new)

    def exits(self, rule: Rule, package: str, version: str | None) -> Iterator[str]:
        """The package's releases outside the rule, nearest first."""
        for each in self.timeline.installable(package, self.start.target.python, version):
            release = self.timeline.release(package, each)
            is_read = release is not None and release.date >= self.timeline.plans.oldest
            if is_read and not in_range(each, rule.ranges[package]):
                yield each

    def _avoid(self, rule: Rule) -> bool:
        if self.start.has(rule.lacking):
            return False
        if version := remedy_by_adding(self.known, rule):
            is_new = (rule, version) not in self._additions
            self._additions += [(rule, version)] if is_new else []
            return is_new
        return self.picker.avoid(rule)
