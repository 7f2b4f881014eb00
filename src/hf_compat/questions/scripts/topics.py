"""What code is about: its tasks, and the hazards that concern it."""

from collections.abc import Collection, Iterable
from fnmatch import filter as matching

from hf_compat.catalog.scripts import load_conventions
from hf_compat.rules.rule import Rule
from hf_compat.sources.scripts.uses import Reading

_OFF = {"", "null", "none", "~", "false", "no", "0"}


def tasks(reading: Reading, used: Iterable[str]) -> tuple[str, ...]:
    conventions = load_conventions()
    signs = {f"{top}.{part}" for top, *parts in (e.split(".") for e in used) for part in parts}
    texts = (pair for section in reading.sections for pair in section.texts.items())
    switches = {key for key, text in texts if text.lower() not in _OFF} | reading.switched_on
    signs |= {f"{each}=" for each in switches}
    found = [task for task, names in conventions.tasks.items() if not signs.isdisjoint(names)]
    return tuple(each for each in found if conventions.only_with.get(each, each) in found)


def touches(reading: Reading, used: Collection[str], rule: Rule) -> bool:
    """A hazard that matrix/scripts.toml has no words for concerns all code."""
    known = load_conventions().hazard_words
    probes = {each.probe for each in rule.checks}
    if not probes or not probes <= known.keys():
        return True
    texts = [cell.text for source in reading.sources.values() for cell in source.cells]
    return any(
        matching(used, word) if "*" in word else any(word in text for text in texts)
        for probe in probes
        for word in known[probe]
    )
