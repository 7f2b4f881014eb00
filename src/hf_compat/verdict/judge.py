"""The verdict on a user's own versions. docs/checking.md gives the rules."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from hf_compat.answers import Finding, Question, Verdict
from hf_compat.catalog.checklist import Checklist, ProbeCase, checklist
from hf_compat.environment import Environment
from hf_compat.evidence.records import Observation
from hf_compat.evidence.results import StackResults
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import declared, matching, scope, stand_ins
from hf_compat.verdict.assessment import Assessment, assess
from hf_compat.verdict.faults import Fault, Faults


@dataclass
class Judgement:
    question: Question
    setup: Environment
    listed: Checklist
    views: list[StackResults]
    verdict: Verdict
    faults: list[Fault]
    conflicts: list[Finding]
    chosen: Assessment | None  # the stack whose passes carry over
    doubts: dict[ProbeCase, str]
    possible: list[Rule]
    set_aside: list[Finding]  # by the user's --ignore
    variants: dict[str, Verdict] = field(default_factory=dict)
    predated: list[Fault] = field(default_factory=list)
    from_script: list[Finding] = field(default_factory=list)
    obstacle: str = ""

    @property
    def findings(self) -> list[Finding]:
        return [*(each.finding for each in self.faults), *self.conflicts, *self.from_script]

    def withheld(self, obstacle: str) -> "Judgement":
        """For a model that cannot be probed, of which nothing can be said."""
        return dataclasses.replace(
            self, verdict="untested", faults=[], conflicts=[], chosen=None, obstacle=obstacle
        )

    def add_script(self, seen: Observation, ignored: Collection[str]) -> None:
        """The user's own smoke test is one more required probe."""
        if seen.outcome == "pass" or seen.probe in ignored:
            return
        if seen.outcome == "fail":
            named = (e for e in seen.touched.split() if f"{e.replace('-', '_')}/" in seen.traceback)
            self.from_script = [
                Finding(seen.probe, tuple(named), seen.error, "observed", "your script")
            ]
            self.verdict = "broken"
        else:
            self.doubts[seen.check] = f"could not be measured here: {seen.error}"
            self.verdict = "broken" if self.verdict == "broken" else "untested"
        self.chosen = None


@dataclass(frozen=True)
class Judge:
    known: Evidence
    question: Question
    tasks_were_named: bool
    ignored: Collection[str] = ()

    def judge(self, setup: Environment) -> Judgement:
        views = matching.views(self.known, setup)
        judgement = self._judge(self.question, setup, views)
        predated = [each for each in judgement.faults if self._predates_a_feature(each)]
        if predated and not self.tasks_were_named:
            judgement = self._judge(self._without(predated), setup, views)
            judgement.predated = predated

        question = judgement.question
        variants = self.known.catalog.models[question.model].variants
        if variants and not question.variant and judgement.verdict != "verified":
            each = {v: self._judge(replace(question, variant=v), setup, views) for v in variants}
            if len({one.verdict for one in each.values()}) > 1:
                judgement.verdict = "untested"
                judgement.variants = {variant: one.verdict for variant, one in each.items()}
        return judgement

    def _judge(
        self, question: Question, setup: Environment, views: list[StackResults]
    ) -> Judgement:
        known, catalog = self.known, self.known.catalog
        listed = scope.checklist_for(catalog, question, setup)
        runnable = [e for e in listed.required if not scope.lacking(catalog, setup, [e])]
        found = Faults(known, setup, views, runnable)
        passed = [each for view in views if (each := assess(catalog, listed, view)).verified]
        chosen = min(passed, key=lambda e: matching.disagreements(setup, e.measured), default=None)
        conflicts = list(declared.conflicts(known, setup)) or declared.refusal(known, setup)
        if found.found or found.doubts or scope.gap(catalog, question):
            chosen = None
        elif chosen and not setup.refusal:
            conflicts = [e for e in conflicts if not _ran_together(e.packages, setup, chosen)]

        faults = [each for each in found.found if each.breakage.id not in self.ignored]
        findings = (*(each.finding for each in found.found), *conflicts)
        set_aside = [each for each in findings if each.id in self.ignored]
        conflicts = [each for each in conflicts if each.id not in self.ignored]
        # A stand-in neither clears nor condemns the model that it stands for.
        own_code_ran = not stand_ins.replaced(catalog, question.model)
        certain = [e for e in faults if own_code_ran or any(not check.model for check in e.checks)]
        verdict: Verdict = "untested"
        if certain or conflicts:
            verdict = "broken"
        elif chosen and own_code_ran:
            verdict = "verified"
        return Judgement(
            question=question,
            setup=setup,
            listed=listed,
            views=views,
            verdict=verdict,
            faults=faults,
            conflicts=conflicts,
            chosen=chosen,
            doubts=found.doubts,
            possible=found.possible,
            set_aside=set_aside,
        )

    def _predates_a_feature(self, fault: Fault) -> bool:
        rules = (self.known.catalog.probes[check.probe].too_old for check in fault.checks)
        return all(rule and rule.matches(fault.breakage.error) for rule in rules)

    def _without(self, predated: Sequence[Fault]) -> Question:
        question, missing = self.question, {check for each in predated for check in each.checks}
        tasks = tuple(
            task
            for task in question.tasks
            if missing.isdisjoint(checklist(self.known.catalog, question.model, [task]).required)
        )
        return replace(question, tasks=tasks)


def _ran_together(packages: Sequence[str], setup: Environment, chosen: Assessment) -> bool:
    """A pass with these very versions outranks a bound that forbids them."""
    return all(setup.versions.get(name) == chosen.measured.versions.get(name) for name in packages)
