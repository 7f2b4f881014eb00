"""Every breakage, hazard and pitfall, with the errors that it was seen to raise."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from hf_compat.catalog.schema import Pitfall
from hf_compat.rules.fingerprints import Signature, signatures, words_of
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.exits import Exits, borders, nearest_exits
from hf_compat.store.matrix import union
from hf_compat.store.records import Observation
from hf_compat.store.results import StackResults


class Cause(Struct, frozen=True):
    id: str
    signatures: list[Signature]
    stacks: tuple[str, ...]
    breakage: Rule | None = None  # None for a pitfall
    exits: dict[str, Exits] = {}
    borders: dict[str, Exits] = {}  # where no run shows an exit
    errors: tuple[str, ...] = ()  # a pitfall's, the commonest first


def causes(known: Evidence) -> list[Cause]:
    pitfalls = (_of_pitfall(known, name, each) for name, each in known.catalog.pitfalls.items())
    return [*(_of_breakage(known, each) for each in known.breakages), *pitfalls]


def _of_breakage(known: Evidence, breakage: Rule) -> Cause:
    stacks = (known.stacks[each] for each in breakage.stacks)
    results = (each.results.get(case) for each in stacks for case in breakage.checks)
    seen = (one for one in results if one and one.error and breakage.is_shown_by(one))
    exits = {package: nearest_exits(known, breakage, package) for package in breakage.packages}
    unproven = () if any(map(any, exits.values())) else breakage.packages
    near = {package: borders(known, [breakage], package) for package in unproven}
    found = signatures(seen, breakage.packages)
    return Cause(breakage.id, found, breakage.stacks, breakage, exits, near)


def _of_pitfall(known: Evidence, name: str, pitfall: Pitfall) -> Cause:
    matrix = known.stacks
    columns = (matrix.column(case) for case in matrix.cases if case.probe in pitfall.triggers)
    failed = matrix.ids_of(union(each.failed | each.flaky for each in columns))
    seen = {each: list(_triggered(known, pitfall, matrix[each])) for each in failed}
    found = signatures((one for each in seen.values() for one in each), ())
    errors = Counter(
        one.error for each in seen.values() for one in each if "<work>" not in one.error
    )
    wordings = {" ".join(words_of(error)[:12]): error for error, _ in errors.most_common()[::-1]}
    commonest = tuple(sorted(wordings.values(), key=lambda error: (-errors[error], error)))
    stacks = tuple(stack for stack, each in seen.items() if each)
    return Cause(name, found, stacks, errors=commonest)


def _triggered(known: Evidence, pitfall: Pitfall, measured: StackResults) -> Iterator[Observation]:
    """Leaves out errors that the stack also gives without the fault."""
    triggers = {probe for each in known.catalog.pitfalls.values() for probe in each.triggers}
    results = measured.results.values()
    for seen in results:
        if seen.probe in pitfall.triggers and (seen.outcome, seen.stage) == ("fail", "run"):
            others = (each.error for each in results if each.probe not in triggers)
            if seen.error not in others:
                yield seen
