"""The uses that a stack fails, each as a rule with its place and its edits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hf_compat.answers import Edit
from hf_compat.catalog.scripts import load_conventions
from hf_compat.questions.scripts import replacements, wording
from hf_compat.questions.scripts.needs import Failure
from hf_compat.questions.scripts.ranges import Ranges
from hf_compat.questions.scripts.rewrites import Rewriter
from hf_compat.questions.scripts.stacks import Stack, Stacks
from hf_compat.rules.rule import Rule
from hf_compat.sources.scripts.terms import Term, top_module
from hf_compat.sources.scripts.uses import Place, Reading, Use
from hf_compat.versions import EVERY_RELEASE

_ANYWHERE = Place("", 0, 0)


class CodeFinding(Struct, frozen=True):
    rule: Rule
    file: str
    line: int
    cell: int | None  # in a notebook, counting every cell from 1
    certain: bool  # False where the line may not execute
    edits: tuple[Edit, ...] = ()


class _Found(NamedTuple):
    rule: Rule
    certain: bool
    uses: list[Use]  # on one line


class Finder:
    def __init__(self, reading: Reading, uses: Sequence[Use], stacks: Stacks) -> None:
        self._reading, self._uses, self._spans = reading, uses, cache(Ranges(stacks).spans)
        self._by_need: dict[Term, list[Use]] = defaultdict(list)
        for use in dict.fromkeys(uses):
            self._by_need[use.need].append(use)
        imported = {top_module(each) for each in self._by_need}
        rewrites = load_conventions().rewrites
        self._rewritten = {name for each in imported for name in rewrites.get(each, ())}
        self._advice, self._found = cache(replacements.advice_for), cache(self._find)

    def findings(self, stack: Stack, with_edits: bool) -> list[CodeFinding]:
        found = self._found(stack)
        edits = self._edits(found, stack) if with_edits and found else {}
        return [
            CodeFinding(
                rule,
                uses[0].place.file,
                uses[0].place.line,
                uses[0].place.cell or None,
                certain,
                tuple(dict.fromkeys(edit for use in uses for edit in edits.get(use, ()))),
            )
            for rule, certain, uses in found
        ]

    def _edits(self, found: Sequence[_Found], stack: Stack) -> dict[Use, list[Edit]]:
        rewriter = Rewriter(self._reading, self._uses, stack)
        changes = rewriter.changes([use for each in found for use in each.uses])
        edits = rewriter.editor.edits(each for listed in changes.values() for each in listed)
        return {use: [edits[each] for each in listed] for use, listed in changes.items()}

    def _find(self, stack: Stack) -> list[_Found]:
        """Each cause once on a line."""
        found: dict[tuple[Place, str], _Found] = {}
        rule_of = cache(self._rule)
        for use, failure in self._failures(stack):
            if judged := rule_of(replace(use, place=_ANYWHERE), failure, stack):
                rule, certain = judged
                key = (replace(use.place, column=0), rule.id)
                earlier = found.setdefault(key, _Found(rule, certain, []))
                earlier.uses.append(use)
                if certain and not earlier.certain:
                    found[key] = _Found(rule, certain, earlier.uses)
        return [found[key] for key in sorted(found)]

    def _failures(self, stack: Stack) -> Iterator[tuple[Use, Failure]]:
        for need, uses in self._by_need.items():
            if isinstance(stack.outcome(need), Failure):
                yield from ((use, failure) for use in uses if (failure := stack.failure(use)))

    def _rule(self, use: Use, failure: Failure, stack: Stack) -> tuple[Rule, bool] | None:
        need, spans = use.need, self._spans(use, stack)
        ever_met = any(each.meeting for each in spans)
        if not spans or (failure.if_ever_met and not ever_met):
            return None
        blamed = [each for each in spans if each.failing not in (EVERY_RELEASE, "")] or spans[:1]
        blamed.sort(key=lambda each: not each.meeting)
        if any(each.package not in stack.versions for each in blamed):
            return None  # it is up to a package whose version is not known
        span = blamed[0]
        rule = Rule(
            id=wording.rule_id(need),
            kind="breakage",
            summary=wording.summary(
                need, span, stack.versions[span.package], self._advice(need, stack)
            ),
            error=f"{failure.exception}: {failure.message}",
            packages=tuple(each.package for each in blamed),
            ranges={each.package: each.failing for each in blamed},
            checks=(),
            releases_run={},
            stacks=(),
            basis="source",
        )
        # A module may gain an attribute at run time, and a patched class any signature.
        is_patched = need.op not in ("import", "from") and top_module(need) in self._rewritten
        # Flags may rule each other out, as where one picks a class and another its keywords.
        is_credible = ever_met or not (need.op == "attr" or failure.is_behind_flag)
        return rule, failure.is_sure and is_credible and not is_patched
