"""What code is about: its tasks, and the hazards that concern it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import filter as matching

from hf_compat.catalog.conventions import load_conventions
from hf_compat.rules.rule import Rule
from hf_compat.scripts.guards import modules_in
from hf_compat.scripts.reader.terms import dotted_name, top_module
from hf_compat.scripts.reader.uses import Reading, Use

_OFF = {"", "null", "none", "~", "false", "no", "0"}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# As in `model_name: str = "org/name"` and `add_argument("--model", default="org/name")`.
_DEFAULT_MODEL = re.compile(
    r"""(?im)^[^#\n]{0,80}?model(?:_name|_id|_path|_name_or_path)?\b[^#\n]{0,80}?"""
    r"""(?:\(\s*default\s*)?=\s*["'](\w[\w.-]*/\w[\w.-]*)["']"""
)


def settings(reading: Reading, uses: Iterable[Use]) -> Iterator[tuple[str, str | None]]:
    """Each keyword and config key, with its value as text. None where that is not evident."""
    for section in reading.sections:
        yield from ((key, text.lower()) for key, text in section.texts.items())
    for use in uses:
        if use.need.op == "keyword" and (given := reading.given.get(use.place)):
            is_evident = given.value.op == "const"
            yield use.need.args[1], str(given.value.args[0]).lower() if is_evident else None


def switched_on(reading: Reading, uses: Iterable[Use]) -> set[str]:
    """The keywords and config keys that are set to something true."""
    return {key for key, text in settings(reading, uses) if text is not None and text not in _OFF}


def tasks(reading: Reading, uses: Sequence[Use]) -> tuple[str, ...]:
    conventions, used = load_conventions(), map(dotted_name, {each.need for each in uses})
    signs = {f"{top}.{part}" for top, *parts in (e.split(".") for e in used) for part in parts}
    signs |= {f"{each}=" for each in switched_on(reading, uses)}
    found = [task for task, names in conventions.tasks.items() if not signs.isdisjoint(names)]
    return tuple(each for each in found if conventions.only_with.get(each, each) in found)


def switched_tasks(reading: Reading, uses: Sequence[Use]) -> tuple[str, ...]:
    """Such as grad-accum. A value that the run decides may well turn it on."""
    if not any("Trainer" in dotted_name(each) for each in {use.need for use in uses}):
        return ()
    # accelerate's keywords of the same names serve a loop of the user's own.
    given = list(settings(reading, (e for e in uses if top_module(e.need) != "accelerate")))
    overridden = {each.need.args[1] for each in uses if each.need.op == "override"}
    return tuple(
        task
        for task, switch in load_conventions().switches.items()
        if switch.unless not in overridden
        and any(key == switch.keyword and text not in (*_OFF, *switch.off) for key, text in given)
    )


def checkpoints(reading: Reading) -> list[str]:
    """What a launch line names, or the code loads, or else its configs and defaults name."""
    keywords = load_conventions().checkpoints.keywords
    in_configs = [e.texts[key] for e in reading.sections for key in keywords if key in e.texts]
    flags = (e.texts.get(key, "") for e in reading.sections if e.is_launch for key in keywords)
    if launched := list(dict.fromkeys(filter(_HUB_ID.fullmatch, flags))):
        return launched
    texts = (cell.text for source in reading.sources.values() for cell in source.cells)
    defaults = (name for text in texts for name in _DEFAULT_MODEL.findall(text))
    return list(dict.fromkeys(reading.loaded or filter(_HUB_ID.fullmatch, in_configs or defaults)))


class Mentions:
    def __init__(self, reading: Reading, uses: Sequence[Use]) -> None:
        self._texts = [cell.text for source in reading.sources.values() for cell in source.cells]
        self._plain, careful = set[str](), set[str]()
        for need, guard, caught in {(each.need, each.guard, each.caught) for each in uses}:
            (careful if caught or any(modules_in(guard)) else self._plain).add(dotted_name(need))
        # A name that is only used behind a version test or a fallback has been seen to.
        self._seen_to = _last_names(careful) - _last_names(self._plain)

    def has_any(self, words: Sequence[str]) -> bool:
        return any(word in text for word in words for text in self._texts)

    def touch(self, rule: Rule) -> bool:
        """A hazard that matrix/scripts.toml has no words for concerns all code."""
        known = load_conventions().hazard_words
        probes = {each.probe for each in rule.checks}
        if not probes or not probes <= known.keys():
            return True
        return any(
            matching(self._plain, word) if "*" in word else self.has_any([word])
            for probe in probes
            for word in known[probe]
            if word not in self._seen_to
        )


def _last_names(dotted: Iterable[str]) -> set[str]:
    return {each.rpartition(".")[2] for each in dotted}
