"""One rule for a cause that was both run and read. The source gives the ends of its ranges."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.rules.identity import without_number
from hf_compat.rules.rule import Rule
from hf_compat.rules.space import Space
from hf_compat.store.matrix import Matrix, union

Read = Callable[[str], Sequence[Rule]]  # the source's rules that have an id


def merged(matrix: Matrix, learned: Sequence[Rule], read: Read) -> list[Rule]:
    """A learned rule stays as it is unless the source accounts for all of its failures."""
    merger, found = _Merger(matrix), list[Rule]()
    for rule in learned:
        for part in merger.parts(rule, read(without_number(rule.id))) or [rule]:
            twins = (at for at, e in enumerate(found) if (e.id, e.ranges) == (part.id, part.ranges))
            if part.basis == "source" and (at := next(twins, None)) is not None:
                found[at] = merger.joined(found[at], part)
            else:
                found.append(part)
    return _numbered(found)


class _Merger:
    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.space = matrix, Space(matrix)

    def parts(self, learned: Rule, read: Sequence[Rule]) -> list[Rule]:
        left, found = self.matrix.mask_of(learned.stacks), []
        inside = [(self.matrix.inside(each.ranges), each) for each in read]
        inside.sort(key=lambda each: -(each[0] & left).bit_count())
        for stacks, rule in inside:
            # A pass outranks what was read.
            if stacks & left and not stacks & self._passes(rule, (*rule.checks, learned.checks[0])):
                found.append(self._confirmed(rule, learned, stacks & left))
                left &= ~stacks
        return [] if left else found

    def joined(self, one: Rule, other: Rule) -> Rule:
        return self._confirmed(one, other, self.matrix.mask_of((*one.stacks, *other.stacks)))

    def _passes(self, rule: Rule, cases: Iterable[ProbeCase]) -> int:
        ran = replace(rule, checks=tuple(cases)).affected(self.matrix.cases)
        return union(e.passed | e.flaky for e in map(self.matrix.column, ran))

    def _confirmed(self, read: Rule, learned: Rule, stacks: int) -> Rule:
        inside = self.matrix.inside(read.ranges)
        shown = [e for e in learned.checks if not inside & self._passes(learned, [e])]
        return replace(
            read,
            summary=learned.summary if learned.upstream else read.summary,
            error=learned.error,
            checks=tuple(dict.fromkeys((*shown, *read.checks))),
            releases_run={name: self.space[name].held(stacks) for name in read.ranges},
            stacks=self.matrix.ids_of(stacks),
            upstream=learned.upstream,
        )


def _numbered(rules: Iterable[Rule]) -> list[Rule]:
    """Each further range of one cause gets a number."""
    counts, found = Counter[str](), []
    for rule in rules:
        counts[name := without_number(rule.id)] += 1
        found.append(replace(rule, id=name if counts[name] == 1 else f"{name}-{counts[name]}"))
    return found
