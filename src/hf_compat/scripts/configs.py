"""The class that a config's keys evidently feed, and so what the config needs."""

import re
from collections.abc import Callable, Iterator
from functools import reduce

from hf_compat.catalog.conventions import ConfigClass, load_conventions
from hf_compat.scripts.reader.terms import (
    TRUE,
    UNKNOWN,
    Term,
    both,
    dotted_name,
    named,
    negated,
    term,
)
from hf_compat.scripts.reader.uses import Reading, Section, Use

Names = Callable[[str], frozenset[str]]  # what a class has in any release
_TARGET = "_target_"  # Hydra's
_DOTTED = re.compile(r"\w+(\.\w+){1,9}")


def config_uses(reading: Reading, names: Names) -> Iterator[Use]:
    classes = load_conventions().configs
    fed = {dotted_name(e).removesuffix(".__init__").rpartition(".")[2] for e in reading.fed}
    for section in reading.sections:
        if _DOTTED.fullmatch(target := section.texts.get(_TARGET, "")):
            keys = [each for each in section.keys if not each.startswith("_")]
            yield from (Use(_keyword(target, each), section.keys[each], TRUE) for each in keys)
            continue
        for base, declared in classes.items():
            if not declared.extends and _is_for(section, declared):
                family = {k: v for k, v in classes.items() if base in (k, v.extends)}
                yield from _of_family(section, family, base, reading, fed, names)


def _is_for(section: Section, declared: ConfigClass) -> bool:
    if section.is_launch:
        return bool(declared.companions)  # only such classes go through a parser
    return not section.keys.keys().isdisjoint(declared.signs)


def _of_family(
    section: Section,
    family: dict[str, ConfigClass],
    base: str,
    reading: Reading,
    fed: set[str],
    names: Names,
) -> Iterator[Use]:
    declared, keys = family[base], section.keys.keys() - reading.own_fields
    is_fed = [each for each in family if each.rpartition(".")[2] in fed]
    if section.is_launch and not is_fed:
        return
    if (
        not keys
        or not (section.is_launch or keys.isdisjoint(declared.not_with))
        or not keys & names(base)
    ):
        return
    words = set(re.findall(r"[a-z0-9]+", " ".join(section.path).lower()))
    pointed = [each for each, about in family.items() if not words.isdisjoint(about.words)]
    chosen = [each for each in pointed if each in is_fed] or is_fed or pointed
    fitting = _fitting(keys, chosen or list(family), base, names)
    taken = keys & names(fitting[0])
    others = keys - taken
    foreign = others.difference(*map(names, declared.companions)) if others else others
    if len(foreign) >= len(keys) - len(foreign) or (len(keys) < 2 and not chosen):
        return
    is_named = next(iter(section.keys.values())).file in reading.named
    guard = TRUE if is_named or is_fed else UNKNOWN
    if (saved := declared.saved) and saved.key in section.texts:
        if section.texts[saved.key] != saved.value:
            return
        version = term("apply", "parse", term("version", base.partition(".")[0]))
        since = term("apply", "parse", term("const", saved.lenient.removeprefix(">=")))
        guard = both(guard, term("compare", "<", version, since))
    # One parser hands each key to whichever of its classes takes it.
    beside = [each for each in declared.companions if each.rpartition(".")[2] in fed]
    for key in sorted(taken):
        # A key that only a subclass has may as well be for a class of the user's own.
        is_evident = bool(chosen) or not foreign or key in names(base)
        # Where several classes fit alike, the key fails only if none of them takes it.
        refused = (negated(term("works", _keyword(each, key))) for each in (*fitting[1:], *beside))
        tests = reduce(both, refused, guard if is_evident else both(guard, UNKNOWN))
        yield Use(_keyword(fitting[0], key), section.keys[key], tests)
    for key in sorted(others):
        if takers := [each for each in beside if key in names(each)]:
            refused = (negated(term("works", _keyword(each, key))) for each in takers[1:])
            yield Use(_keyword(takers[0], key), section.keys[key], reduce(both, refused, guard))


def _fitting(keys: set[str], candidates: list[str], base: str, names: Names) -> list[str]:
    """Those that take the most keys. The base class stands for all if it is one of them."""
    if base in candidates and keys <= names(base):
        return [base]
    counts = {each: len(keys & names(each)) for each in candidates}
    best = [each for each, count in counts.items() if count == max(counts.values())]
    return [base] if base in best else best


def _keyword(cls: str, key: str) -> Term:
    return term("keyword", named(cls), key)
