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
from hf_compat.questions.scripts.edits import Change, Editor
from hf_compat.questions.scripts.needs import Failure
from hf_compat.questions.scripts.ranges import EVERY_RELEASE, Ranges, Span
from hf_compat.questions.scripts.stacks import Stack, Stacks
from hf_compat.rules.rule import Rule
from hf_compat.sources.scripts.terms import Term, term, top_module
from hf_compat.sources.scripts.uses import Place, Use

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
    span: Span
    use: Use


class Finder:
    def __init__(self, uses: Sequence[Use], editor: Editor, stacks: Stacks) -> None:
        self._editor, self._spans = editor, cache(Ranges(stacks).spans)
        self._by_need: dict[Term, list[Use]] = defaultdict(list)
        for use in dict.fromkeys(uses):
            self._by_need[use.need].append(use)
        self._distinct = [each[0] for each in self._by_need.values()]
        imported = {top_module(each) for each in self._by_need}
        rewrites = load_conventions().rewrites
        self._rewritten = {name for each in imported for name in rewrites.get(each, ())}
        self._new_name, self._found = cache(self._find_new_name), cache(self._find)
        self._whereabouts = cache(self._find_whereabouts)
        self._new_parameters = cache(replacements.new_parameters)

    def findings(self, stack: Stack, with_edits: bool) -> list[CodeFinding]:
        found = self._found(stack)
        changes = [self._changes(e.use, e.span, stack) if with_edits else [] for e in found]
        edits = self._editor.edits(each for listed in changes for each in listed)
        return [
            CodeFinding(
                each.rule,
                each.use.place.file,
                each.use.place.line,
                each.use.place.cell or None,
                each.certain,
                tuple(dict.fromkeys(edits[change] for change in own)),
            )
            for each, own in zip(found, changes, strict=True)
        ]

    def _find(self, stack: Stack) -> list[_Found]:
        """Each cause once on a line."""
        found: dict[tuple[Place, str], _Found] = {}
        rule_of = cache(self._rule)
        for use, failure in self._failures(stack):
            if judged := rule_of(replace(use, place=_ANYWHERE), failure, stack):
                each = _Found(*judged, use)
                key = (replace(use.place, column=0), each.rule.id)
                if key not in found or each.certain > found[key].certain:
                    found[key] = each
        return [found[key] for key in sorted(found)]

    def _failures(self, stack: Stack) -> Iterator[tuple[Use, Failure]]:
        for need, uses in self._by_need.items():
            if isinstance(stack.outcome(need), Failure):
                yield from ((use, failure) for use in uses if (failure := stack.failure(use)))

    def _rule(self, use: Use, failure: Failure, stack: Stack) -> tuple[Rule, bool, Span] | None:
        need, spans = use.need, self._spans(use, stack)
        ever_met = any(each.meeting for each in spans)
        if not spans or (failure.if_ever_met and not ever_met):
            return None
        blamed = [each for each in spans if each.failing not in (EVERY_RELEASE, "")] or spans[:1]
        blamed.sort(key=lambda each: not each.meeting)
        if any(each.package not in stack.versions for each in blamed):
            return None  # it is up to a package whose version is not known
        span = blamed[0]
        name = self._new_name(need, span, stack)
        name = name or replacements.new_owner(need, span, stack, self._distinct)
        rule = Rule(
            id=wording.rule_id(need),
            kind="breakage",
            summary=wording.summary(need, span, stack.versions[span.package], name),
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
        return rule, failure.is_sure and (ever_met or need.op != "attr") and not is_patched, span

    def _find_new_name(self, need: Term, span: Span, stack: Stack) -> str:
        return replacements.new_name(need, span, stack, self._distinct)

    def _drop_in(self, need: Term, span: Span, stack: Stack) -> str:
        name = self._new_name(need, span, stack)
        return name if name and replacements.is_drop_in(need, name, stack) else ""

    def _changes(self, use: Use, span: Span, stack: Stack) -> list[Change]:
        need, editor = use.need, self._editor
        if need.op == "override":
            return editor.add_parameters(use.place, self._new_parameters(need, stack))
        name = self._drop_in(need, span, stack)
        if need.op == "import" or (need.op == "from" and name):
            homeless = []

            def home(module: str, name: str) -> str | None:
                wanted = term("from", module, name)
                if need.op == "from" and not isinstance(stack.outcome(wanted), Failure):
                    return None
                own_span = self._spans(replace(use, need=wanted, place=_ANYWHERE), stack)[0]
                if not (dotted := self._drop_in(wanted, own_span, stack)):
                    homeless.append(name)
                return dotted

            changes = editor.move_imports(use.place, home)
            return [] if homeless and need.op == "import" else changes
        if not name or (need.op == "keyword" and self._is_given_too(use, name)):
            return []
        return editor.rename(use.place, need.args[1], name)

    def _is_given_too(self, use: Use, name: str) -> bool:
        """Renaming would then repeat a keyword."""
        other = term("keyword", use.need.args[0], name)
        return (use.place.file, use.guard) in self._whereabouts(other)

    def _find_whereabouts(self, need: Term) -> set[tuple[str, Term]]:
        return {(each.place.file, each.guard) for each in self._by_need.get(need, ())}
