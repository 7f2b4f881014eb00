"""What code is about: its tasks, and the hazards that concern it."""

from collections.abc import Iterable, Sequence
from fnmatch import filter as matching

from hf_compat.catalog.scripts import load_conventions
from hf_compat.questions.scripts.guards import modules_in
from hf_compat.rules.rule import Rule
from hf_compat.sources.scripts.terms import dotted_name
from hf_compat.sources.scripts.uses import Reading, Use

_OFF = {"", "null", "none", "~", "false", "no", "0"}


def switches(reading: Reading) -> set[str]:
    """The keywords and config keys that are set to something true."""
    texts = (pair for section in reading.sections for pair in section.texts.items())
    return {key for key, text in texts if text.lower() not in _OFF} | reading.switched_on


def tasks(reading: Reading, used: Iterable[str]) -> tuple[str, ...]:
    conventions = load_conventions()
    signs = {f"{top}.{part}" for top, *parts in (e.split(".") for e in used) for part in parts}
    signs |= {f"{each}=" for each in switches(reading)}
    found = [task for task, names in conventions.tasks.items() if not signs.isdisjoint(names)]
    return tuple(each for each in found if conventions.only_with.get(each, each) in found)


class Mentions:
    def __init__(self, reading: Reading, uses: Sequence[Use]) -> None:
        self._texts = [cell.text for source in reading.sources.values() for cell in source.cells]
        self._plain, careful = set[str](), set[str]()
        for need, guard, caught in {(each.need, each.guard, each.caught) for each in uses}:
            (careful if caught or any(modules_in(guard)) else self._plain).add(dotted_name(need))
        # A name that is only used behind a version test or a fallback has been seen to.
        self._seen_to = _last_names(careful) - _last_names(self._plain)

    def touch(self, rule: Rule) -> bool:
        """A hazard that matrix/scripts.toml has no words for concerns all code."""
        known = load_conventions().hazard_words
        probes = {each.probe for each in rule.checks}
        if not probes or not probes <= known.keys():
            return True
        return any(
            matching(self._plain, word) if "*" in word else any(word in e for e in self._texts)
            for probe in probes
            for word in known[probe]
            if word not in self._seen_to
        )


def _last_names(dotted: Iterable[str]) -> set[str]:
    return {each.rpartition(".")[2] for each in dotted}
