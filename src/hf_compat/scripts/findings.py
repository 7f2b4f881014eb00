"""The uses that a stack fails, each as a rule with its place and its edits."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hf_compat.answers import Edit
from hf_compat.catalog.conventions import load_conventions
from hf_compat.rules.rule import Rule
from hf_compat.scripts import replacements
from hf_compat.scripts.needs import Failure
from hf_compat.scripts.ranges import Ranges, Span
from hf_compat.scripts.reader.terms import Term, dotted_name, top_module
from hf_compat.scripts.reader.uses import Place, Reading, Use
from hf_compat.scripts.rewrites import Rewriter
from hf_compat.scripts.stacks import Stack, Stacks
from hf_compat.versions import EVERY_RELEASE, in_range, parse_version

LONGEST_ID = 60
_ANYWHERE = Place("", 0, 0)


def rule_id(need: Term) -> str:
    """The same for the same use in any file, however the name was imported."""
    top, *rest = (each for each in dotted_name(need).split(".") if each != "__init__")
    kind = [need.op] if need.op in ("override", "arguments") else []
    words = " ".join(["code", top, *rest[-1 if need.op == "from" else -2 :], *kind])
    name = "-".join(re.findall(r"[a-z0-9]+", words.lower()))
    if len(name) <= LONGEST_ID:
        return name
    return f"{name[: LONGEST_ID - 5].rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:4]}"


def summary(need: Term, span: Span, version: str, advice: str) -> str:
    parts = [each for each in dotted_name(need).split(".") if each != "__init__"]
    name, owner = parts[-1], ".".join(parts[:-1])
    short = parts[-2] if len(parts) > 1 else owner
    when = _when(span, version)
    if need.op == "override":
        words = f"{need.args[2].owner}.{name} does not fit the way {short} calls it {when}"
    elif need.op == "keyword":
        callee = f"{parts[-3]}.{short}" if len(parts) > 3 and parts[-3][0].isupper() else short
        words = f"{callee} takes no {name} {when}"
    elif need.op == "arguments":
        words = f"{name} does not take these arguments {when}"
    elif need.op == "import":
        words = f"there is no module {owner}.{name} {when}"
    else:
        words = f"{short if short[:1].isupper() else owner} has no {name} {when}"
    return f"{words}; {advice}" if advice else words


def _when(span: Span, version: str) -> str:
    here = parse_version(version.partition("+")[0])
    earlier = [each for each in span.meeting if parse_version(each) < here]
    later = [each for each in span.meeting if parse_version(each) > here]
    if earlier and later:
        return f"in {span.package} after {earlier[-1]} and before {later[0]}"
    if earlier:
        after = span.releases[span.releases.index(earlier[-1]) + 1 :]
        first = next((each for each in after if in_range(each, span.failing)), after[0])
        return f"since {span.package} {first}"
    if later:
        return f"before {span.package} {later[0]}"
    if span.failing != EVERY_RELEASE:  # of the other releases, nothing is known
        return f"in {span.package} {version}"
    return f"in any {span.package} release from {span.releases[0]} to {span.releases[-1]}"


class CodeFinding(Struct, frozen=True):
    rule: Rule
    file: str
    line: int
    cell: int | None  # in a notebook, counting every cell from 1
    certain: bool  # False where the line may not execute
    edits: tuple[Edit, ...] = ()


class Failing(NamedTuple):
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
        self._advice, self.failing = cache(replacements.advice_for), cache(self._find)

    def findings(self, stack: Stack, with_edits: bool) -> list[CodeFinding]:
        found = self.failing(stack)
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

    def _edits(self, found: Sequence[Failing], stack: Stack) -> dict[Use, list[Edit]]:
        rewriter = Rewriter(self._reading, self._uses, stack)
        changes = rewriter.changes([use for each in found for use in each.uses])
        edits = rewriter.editor.edits(each for listed in changes.values() for each in listed)
        return {use: [edits[each] for each in listed] for use, listed in changes.items()}

    def _find(self, stack: Stack) -> list[Failing]:
        """Each cause once on a line."""
        found: dict[tuple[Place, str], Failing] = {}
        rule_of = cache(self._rule)
        for use, failure in self._failures(stack):
            if judged := rule_of(replace(use, place=_ANYWHERE), failure, stack):
                rule, certain = judged
                key = (replace(use.place, column=0), rule.id)
                earlier = found.setdefault(key, Failing(rule, certain, []))
                earlier.uses.append(use)
                if certain and not earlier.certain:
                    found[key] = Failing(rule, certain, earlier.uses)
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
            id=rule_id(need),
            kind="breakage",
            summary=summary(need, span, stack.versions[span.package], self._advice(need, stack)),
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
