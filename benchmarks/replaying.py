"""Reading against running: the source rules, replayed over every stored stack."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hf_compat.catalog.loading import load_catalog
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.rules.from_source import SourceRules
from hf_compat.rules.identity import cause_of
from hf_compat.rules.rule import Rule
from hf_compat.store.files import read_runs
from hf_compat.store.records import Observation
from hf_compat.store.results import StackResults, measurements
from hf_compat.versions import PYTHON

_NAME_OR_SIGNATURE = re.compile(
    r"cannot import name|No module named|NameError|has no attribute|Could not import module"
    r"|unexpected keyword argument|positional arguments? but|missing \d+ required"
    r"|multiple values for argument"
)
_OF_A_VALUE = re.compile(r"'(NoneType|list|dict|tuple|str|int|float|bool)' object has no attribute")


class Replay(NamedTuple):
    stack: str
    seen: Observation
    certain: list[Rule]  # those that say that this check fails

    @property
    def is_readable(self) -> bool:
        """A missing name or a bad signature, as opposed to a value of the wrong type."""
        error = self.seen.error
        return bool(_NAME_OR_SIGNATURE.search(error)) and not _OF_A_VALUE.search(error)

    @property
    def has_same_cause(self) -> bool:
        return any(rule.cause == cause_of(self.seen.error) for rule in self.certain)


def replay(rules: SourceRules, stacks: Iterable[StackResults]) -> Iterator[Replay]:
    for measured in stacks:
        versions = {**measured.versions, PYTHON: measured.stack.python}
        for case, seen in measured.results.items():
            found = rules.striking(versions, [case], whole=True)
            yield Replay(measured.id, seen, [each.rule for each in found if each.certain])


def stored() -> list[Replay]:
    catalog = load_catalog()
    stacks = measurements(catalog, read_runs([SHIPPED_RESULTS]), "cpu")
    return list(replay(SourceRules(catalog), stacks.values()))


def measure(*, details: bool = False) -> Iterator[str]:
    replays = stored()
    passes = [each for each in replays if each.seen.outcome == "pass"]
    wrong = [each for each in passes if each.certain]
    yield f"{len({each.stack for each in replays})} stacks"
    yield f"passes contradicted: {len(wrong)} of {len(passes)}"
    failures = [each for each in replays if each.is_readable]
    missed = [each for each in failures if not each.certain]
    predicted, same = len(failures) - len(missed), sum(each.has_same_cause for each in failures)
    yield f"missing names and bad signatures predicted: {predicted} of {len(failures)}"
    yield f"of those, with the run's own error among the predicted: {same}"
    causes = {cause_of(each.seen.error) for each in failures}
    unread = {cause_of(each.seen.error) for each in missed}
    yield f"causes predicted in every run: {len(causes - unread)} of {len(causes)}"
    if details:
        other = [each for each in failures if each.certain and not each.has_same_cause]
        yield from _grouped("contradicted", [(e.certain[0].error, e) for e in wrong])
        yield from _grouped("missed", [(cause_of(e.seen.error), e) for e in missed])
        yield from _grouped("another error", [(cause_of(e.seen.error), e) for e in other])


def _grouped(label: str, replays: list[tuple[str, Replay]]) -> Iterator[str]:
    examples = dict(replays)
    for error, count in Counter(error for error, _ in replays).most_common():
        stack, seen, _ = examples[error]
        yield f"{label}, {count}: {error} ({seen.probe} {seen.model} on {stack})"


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in measure(details=True))
