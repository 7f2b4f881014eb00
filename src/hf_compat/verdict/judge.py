"""The verdict on a set of versions. Every question gets it from here."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from hf_compat.answers import Finding, Outlook, Question, Verdict
from hf_compat.catalog.checklist import Checklist, ProbeCase, checklist
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.rules.identity import cause_of
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import declared, scope, stand_ins
from hf_compat.verdict.assessment import Assessment, assess
from hf_compat.verdict.faults import Fault, Faults
from hf_compat.verdict.matching_runs import MatchingRuns
from hf_compat.verdict.nearest_pass import LockMatch, NearestPass
from hf_compat.verdict.outlook import Doubt, doubts_about


class Reader(Protocol):
    def __call__(
        self, setup: Environment, listed: Checklist, unsettled: Sequence[ProbeCase], /
    ) -> Iterable[Fault]:
        """Faults that are read and not run. `unsettled` are the cases that no run speaks for."""


class Code(Protocol):
    """The user's own code, and their model's."""

    @property
    def tasks(self) -> Sequence[str]: ...
    def touches(self, rule: Rule) -> bool | None: ...
    def mentions(self, words: Sequence[str]) -> bool | None: ...
    def not_run(self, setup: Environment) -> str: ...
    def doubts(self, setup: Environment) -> Iterable[str]: ...
    def rehearsed(self, setup: Environment, catalog: Catalog) -> object: ...
    def does_all(self, tasks: Sequence[str]) -> bool: ...


class Judgement(Struct, frozen=True, kw_only=True):
    question: Question
    listed: Checklist
    likeness: MatchingRuns
    faults: Sequence[Fault]
    lesser: Sequence[Fault]  # uncertain, or outside the question: they only warn
    set_aside: Sequence[Fault]  # by the user's --ignore
    doubts: Sequence[Doubt]  # why, short of a fault, the versions may not work
    carry: LockMatch | None  # the closest stack that passed with these tracked versions
    chosen: Assessment | None  # the same, if its pass carries over
    variants: dict[str, Verdict] = {}
    predated: Sequence[Fault] = ()
    not_run: str = ""  # the code that the question is about and no run has executed
    is_rehearsed: bool = False  # that code passed on these versions, and does all that is asked

    @property
    def setup(self) -> Environment:
        return self.likeness.setup

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.faults]

    @property
    def verdict(self) -> Verdict:
        if self.is_rehearsed and not (self.faults or self.set_aside):
            return "verified"
        found = self._verdict(self.faults, bool(self.chosen))
        return "untested" if found == "verified" and self.not_run else found

    @property
    def stack_verdict(self) -> Verdict:
        """On the versions alone, whatever the user's code does with them."""
        known = [each for each in (*self.faults, *self.set_aside) if not each.is_in_users_code]
        passed = bool(self.carry and not (self.carry.unsupported or known))
        return self._verdict([each for each in self.faults if each in known], passed)

    def _verdict(self, faults: Sequence[Fault], passed: bool) -> Verdict:
        catalog, model = self.likeness.known.catalog, self.question.model
        if self.variants:
            return "untested"
        # Another model neither clears nor condemns the one that it stands for.
        if any(not (stand_ins.replaced(catalog, model) and _is_of_the_model(e)) for e in faults):
            return "broken"
        return "verified" if passed and not stand_ins.notes(catalog, model) else "untested"

    @property
    def outlook(self) -> Outlook | None:
        if self.verdict != "untested":
            return None
        return "unknown" if self.doubts or self.faults or self.set_aside else "likely"

    def withheld(self, obstacle: str) -> "Judgement":
        """For a model that cannot be probed, of which no run says anything."""
        read = [each for each in self.faults if each.location]
        return replace(self, faults=read, chosen=None, carry=None, doubts=[Doubt(obstacle)])


def _is_of_the_model(fault: Fault) -> bool:
    return bool(fault.checks) and all(case.model for case in fault.checks)


class Judge(Struct, frozen=True):
    known: Evidence
    question: Question
    tasks_were_named: bool = True
    ignored: Collection[str] = ()
    readers: Sequence[Reader] = ()
    neighbours: Collection[str] = ()  # those that the question is about, beside the tracked ones
    code: Code | None = None

    def judge(self, setup: Environment) -> Judgement:
        likeness = MatchingRuns(self.known, setup)
        judgement = self._judge(self.question, likeness)
        predated = [each for each in judgement.faults if self._predates_a_feature(each)]
        if predated and not self.tasks_were_named:
            judgement = replace(self._judge(self._without(predated), likeness), predated=predated)

        question = judgement.question
        variants = self.known.catalog.models[question.model].variants
        if variants and not question.variant and judgement.stack_verdict != "verified":
            each = {
                v: self._judge(replace(question, variant=v), likeness).verdict for v in variants
            }
            if len(set(each.values())) > 1:
                words = "; ".join(f"{name} is {verdict}" for name, verdict in each.items())
                doubt = Doubt(f"The model's variants disagree: {words}. Name yours with --variant.")
                return replace(judgement, variants=each, doubts=[doubt])
        return judgement

    def ignores(self, rule: Rule) -> bool:
        return any(map(rule.answers_to, self.ignored))

    def _judge(self, question: Question, likeness: MatchingRuns) -> Judgement:
        catalog, setup = self.known.catalog, likeness.setup
        listed = scope.checklist_for(catalog, question, setup)
        ran = Faults(
            likeness, [e for e in listed.required if not scope.lacking(catalog, setup, [e])]
        )
        is_clear = not (ran.found or ran.doubts or ran.unsettled or scope.gap(catalog, question))
        carry = NearestPass(likeness, listed).best() if is_clear else None

        read = (each for reader in self.readers for each in reader(setup, listed, ran.unsettled))
        imports = self._neighbours(likeness)
        found = _each_cause_once([*ran.found, *read, *imports, *self._conflicts(setup, carry)])
        certain = [each for each in found if each.certain]
        lesser = [each for each in found if not (each.certain or self.ignores(each.rule))]
        carries = carry and not (certain or carry.unsupported)
        is_open = not certain and (not carries or stand_ins.notes(catalog, question.model))
        doubts = doubts_about(likeness, question, listed, ran, lesser) if is_open else []
        code = self.code
        has_passed = bool(code and code.rehearsed(setup, catalog))
        about_code = [Doubt(each) for each in code.doubts(setup)] if code and not has_passed else []
        return Judgement(
            question=question,
            listed=listed,
            likeness=likeness,
            faults=[each for each in certain if not self.ignores(each.rule)],
            lesser=lesser,
            set_aside=[each for each in certain if self.ignores(each.rule)],
            doubts=[*doubts, *about_code],
            not_run=code.not_run(setup) if code and not has_passed else "",
            is_rehearsed=has_passed and bool(code and code.does_all(question.tasks)),
            carry=carry,
            chosen=assess(catalog, listed, carry.measured) if carry and carries else None,
        )

    def _neighbours(self, likeness: MatchingRuns) -> Iterator[Fault]:
        held = likeness.versions.keys() & self.known.catalog.neighbours.keys()
        for rule, certain, name in likeness.read((), sorted(held)) if held else ():
            decides = certain and name in self.neighbours
            yield Fault(rule, "source", certain=decides, subject=f"importing {name}")

    def _conflicts(self, setup: Environment, carry: LockMatch | None) -> list[Fault]:
        """A pass with these very versions outranks a bound that forbids them."""
        known, ran = self.known, carry.measured.versions if carry and not setup.refusal else None
        if ran and setup.versions.items() <= ran.items():
            return []
        missed = list(declared.conflicts(known, setup))
        deciding = {*known.catalog.packages, *self.neighbours}
        if not any(each.packages[0] in deciding for each in missed):
            missed += declared.refusal(known, setup)
        used = {*known.stacks.packages, *known.catalog.neighbours}
        return [
            declared.as_fault(known, setup, rule, not rule.ranges or rule.packages[0] in deciding)
            for rule in missed
            if not (ran and all(setup.versions.get(e) == ran.get(e) for e in rule.packages))
            and (not rule.ranges or rule.packages[0] in used or rule.packages[-1] in deciding)
        ]

    def _predates_a_feature(self, fault: Fault) -> bool:
        signs = [self.known.catalog.probes[case.probe].too_old for case in fault.checks]
        return bool(signs) and all(sign and sign.matches(fault.rule.error) for sign in signs)

    def _without(self, predated: Sequence[Fault]) -> Question:
        question, missing = self.question, {case for each in predated for case in each.checks}
        tasks = tuple(
            task
            for task in question.tasks
            if missing.isdisjoint(checklist(self.known.catalog, question.model, [task]).required)
        )
        return replace(question, tasks=tasks)


def _each_cause_once(faults: Iterable[Fault]) -> list[Fault]:
    """Runs come first, so a cause that was also read keeps the basis that its runs give it."""
    found: dict[object, Fault] = {}
    for each in faults:
        cause = each.rule.error if each.basis == "declared" else cause_of(each.rule.error)
        earlier = found.setdefault((cause, each.location), each)
        if each.certain and not earlier.certain:
            found[cause, each.location] = each
    return list(found.values())
