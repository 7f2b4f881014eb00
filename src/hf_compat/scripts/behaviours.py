"""Measured changes of behaviour that a user's code meets."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from hf_compat.catalog.behaviours import Behaviour, Seen, Write, load_behaviours
from hf_compat.index.lookup import Index
from hf_compat.index.view import View
from hf_compat.inputs.checkpoints import Checkpoint
from hf_compat.rules.rule import Rule
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.terms import TRUE, dotted_name, is_unreached
from hf_compat.scripts.reader.uses import Place, Reading, Use
from hf_compat.scripts.sightings import Sighting, Tree
from hf_compat.store.values import History, Stretch, history
from hf_compat.versions import ReleaseSet, is_release


class Met(NamedTuple):
    rule: Rule
    place: Place
    is_certain: bool
    tree: Tree | None = None
    node: ast.AST | None = None
    seen: Seen | None = None
    write: Write | None = None


def _rule(name: str, package: str, summary: str, error: str, versions: str) -> Rule:
    return Rule(
        id=name,
        kind="breakage",
        summary=summary,
        error=error,
        packages=(package,),
        ranges={package: versions},
        checks=(),
        releases_run={},
        stacks=(),
        basis="inferred",
    )


def rule_of(name: str, known: History, version: str) -> Rule:
    """For a release in which it has changed."""
    each, here = load_behaviours().changes[name], known.at(version)
    assert here is not None
    summary = f"since {each.package} {here.first}, {each.summary}; {each.advice}"
    values = f"its probe gives {here.value}, where it gave {known.stretches[0].value}"
    error = f"WrongValue: {values}" if each.silent else f"{each.error or here.value} ({values})"
    return _rule(name, each.package, summary, error, known.unlike(known.stretches[0].value))


def spoilt_tokenizer(checkpoint: Checkpoint, versions: Mapping[str, str]) -> Rule | None:
    name, version = "byte-level-llama", versions.get("transformers", "")
    known = history("transformers", name)
    if not (version and is_release(version) and known.has_changed_by(version)):
        return None
    kind = str(checkpoint.document("tokenizer_config.json").get("tokenizer_class"))
    is_byte_level = "ByteLevel" in str(checkpoint.document("tokenizer.json").get("pre_tokenizer"))
    return rule_of(name, known, version) if kind.startswith("Llama") and is_byte_level else None


class Behaviours:
    def __init__(self, reading: Reading, uses: Sequence[Use], index: Index) -> None:
        self._reading, self._uses, self._index = reading, uses, index
        self.tree: Callable[[str], Tree] = cache(self._parse)
        self._sightings = cache(self._find)

    def _parse(self, file: str) -> Tree:
        return Tree(file, parsing.parse(self._reading.sources[file]))

    @cached_property
    def _texts(self) -> dict[str, str]:
        sources = (each for each in self._reading.sources.values() if parsing.is_python(each.name))
        return {each.name: "\n".join(cell.text for cell in each.cells) for each in sources}

    def _trees(self, pattern: str) -> Iterator[Tree]:
        """Only a file that may have it is parsed again."""
        return (self.tree(file) for file, text in self._texts.items() if re.search(pattern, text))

    def _find(self, name: str) -> list[tuple[Tree, Sighting]]:
        if not (seen := load_behaviours().changes[name].seen):
            return []
        if seen.unless_set and any(self._trees(rf"self\.{seen.word} *=[^=]")):
            return []
        trees = (each for each in self._trees(seen.word) if seen.fits(self._texts[each.file]))
        return [(tree, each) for tree in trees for each in tree.sightings(seen)]

    @cached_property
    def _reached(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for each in (each for each in self._uses if not is_unreached(each.guard)):
            found.setdefault(each.place.file, set()).add(each.place.line)
        return found

    def _met(self, name: str, version: str, only_sure: bool = False) -> Iterator[Met]:
        each = load_behaviours().changes[name]
        for tree, sighting in self._sightings(name):
            module = getattr(sighting.node, "module", None)
            if module and self._index.at({each.package: version}).defined(module, ""):
                continue
            if sighting.is_sure or not only_sure:
                lines = self._reached.get(tree.file, ())
                is_reached = (
                    any(line in sighting.lines for line in lines)
                    or _is_hook(each)
                    or bool(module and not sighting.place.column and lines)
                )
                is_sure = sighting.is_sure or bool(each.silent and each.write and _can_tell(each))
                rule = rule_of(name, history(each.package, name), version)
                parts = tree, sighting.node, each.seen, each.write if is_sure else None
                yield Met(rule, sighting.place, is_sure and is_reached, *parts)

    def crashes(self, versions: Mapping[str, str]) -> Iterator[Met]:
        """Code that is evidently older than a change that these versions have."""
        for name, each in load_behaviours().changes.items():
            version = versions.get(each.package, "")
            can_crash = each.seen and (not each.silent or each.seen.taken_as)
            if (
                can_crash
                and version
                and is_release(version)
                and history(each.package, name).has_changed_by(version)
            ):
                yield from self._met(name, version, only_sure=True)
        yield from self._replaced_methods(versions)

    def between(self, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Met]:
        """What runs on, and does something else."""
        for name, each in load_behaviours().changes.items():
            if each.silent and each.seen and (change := _change(each.package, name, old, new)):
                told = {met.place for met in self.crashes(new) if met.rule.id == name}
                if history(each.package, name).has_changed_by(new[each.package]):
                    yield from (
                        e for e in self._met(name, new[each.package]) if e.place not in told
                    )
                    yield from self._in_configs(name, each.seen, new[each.package])
        for owner, fields in load_behaviours().defaults.items():
            for field in fields:
                change = _change(owner.partition(".")[0], f"{owner}.{field}", old, new)
                if change and not change[1].startswith("raises "):
                    known = history(owner.partition(".")[0], f"{owner}.{field}")
                    yield from self._defaults(owner, field, known, *change)
                else:
                    yield from self._gained(owner, field, old, new)
        yield from self._read_defaults(old, new)

    def _in_configs(self, name: str, seen: Seen, version: str) -> Iterator[Met]:
        """A trainer's setting may also be a key of a config, or a flag."""
        package = load_behaviours().changes[name].package
        for section in self._reading.sections if "Config" in seen.call else ():
            for key, pattern in seen.having.items():
                value = section.texts.get(key, "").capitalize()
                if (
                    key in section.keys
                    and "output_dir" in section.keys
                    and re.search(pattern, value)
                ):
                    yield Met(
                        rule_of(name, history(package, name), version), section.keys[key], False
                    )

    def _read_defaults(self, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Met]:
        known, views = load_behaviours(), (self._index.at(old), self._index.at(new))
        for owner in (e for e in known.read.classes if any(self._trees(e.partition(".")[2]))):
            for field in (e for e in known.read.fields if e not in known.defaults.get(owner, ())):
                before, now = (each.default(f"{owner}.{field}") for each in views)
                # None mostly stands for a value that is worked out later.
                if before and now and before != now and "None" not in (before, now):
                    values = self._index.changes(f"{owner}.{field}", View.default).items()
                    read = History(tuple(Stretch(*each) for each in values))
                    yield from self._defaults(owner, field, read, before, now)

    def _gained(
        self, owner: str, field: str, old: Mapping[str, str], new: Mapping[str, str]
    ) -> Iterator[Met]:
        """What a release did before it had the setting is not known, so nothing can be written."""
        package, _, cls = owner.partition(".")
        known = history(package, f"{owner}.{field}")
        if not all(package in each and is_release(each[package]) for each in (old, new)):
            return
        if not known.at(old[package]) and (now := known.at(new[package])):
            words = f"{cls} has gained {field}, whose default {now.value} may not be what it did"
            name = f"default-{cls}-{field}".lower().replace("_", "-")
            rule = _rule(
                name, package, words, f"WrongValue: {words}", f">={known.stretches[0].first}"
            )
            for tree in self._trees(cls):
                calls = (e for e in tree.calls if tree.dotted(e.func).endswith(f".{cls}"))
                lacking = (each for each in calls if tree.evidently_lacks(each, (field,)))
                yield from (Met(rule, tree.start(each), False) for each in lacking)

    def _defaults(
        self, owner: str, field: str, known: History, before: str, now: str
    ) -> Iterator[Met]:
        package, _, cls = owner.partition(".")
        versions = known.unlike(before)
        words = f"the default of {cls}'s {field} is {now}, where it was {before}"
        name = f"default-{cls}-{field}".lower().replace("_", "-")
        rule = _rule(name, package, f"{words}; set it", f"WrongValue: {words}", versions)
        for tree in self._trees(cls):
            for call in tree.calls:
                dotted = tree.dotted(call.func)
                is_of_it = dotted.startswith(f"{package}.") and dotted.endswith(f".{cls}")
                if is_of_it and tree.evidently_lacks(call, (field,)):
                    write = Write(keyword=f"{field}={before}".replace("'", '"'))
                    yield Met(rule, tree.start(call), True, tree, call, None, write)
        # Where a parser fills the class, a config or a launch line must have the value.
        is_fed = any(f".{cls}" in f".{dotted_name(each)}" for each in self._reading.fed)
        sections = [e for e in self._reading.sections if "output_dir" in e.keys]
        if is_fed and not (sections and all(field in each.keys for each in sections)):
            uses = (e for e in self._uses if e.guard is TRUE and dotted_name(e.need).endswith(cls))
            yield from [Met(rule, each.place, False) for each in uses][:1]

    def _replaced_methods(self, versions: Mapping[str, str]) -> Iterator[Met]:
        """A copy of an older method, assigned to its class, that lacks a parameter of today's."""
        for tree in self._trees(r"\.[A-Z]\w*\.\w+ *= *\(?\s*\w|\b[A-Z]\w*\.forward *="):
            functions = {getattr(each, "name", ""): each for each in tree.nodes[ast.FunctionDef]}
            for node in tree.nodes[ast.Assign]:
                match node:
                    case ast.Assign([ast.Attribute() as target], ast.Name(name)) if (
                        name in functions
                    ):
                        dotted, own = tree.dotted(target), functions[name]
                        package = self._index.package_of(dotted) if dotted else None
                        if package in versions and package and not tree.is_guarded(node):
                            assert isinstance(own, ast.FunctionDef)
                            if rule := self._misfit(dotted, own, package, versions):
                                lines = self._reached.get(tree.file, ())
                                around = tree.lines_around(node)
                                yield Met(rule, tree.start(node), any(e in around for e in lines))

    def _misfit(
        self, dotted: str, own: ast.FunctionDef, package: str, versions: Mapping[str, str]
    ) -> Rule | None:
        names = {each.arg for each in (*own.args.args, *own.args.kwonlyargs)}

        def lacked(view: View) -> list[str]:
            found = view.find(dotted).found
            signature = view.signature(found) if found else None
            theirs = signature.parameters if signature else ()
            is_copy = len(names.intersection(each.name for each in theirs)) >= 1
            # Its callers pass every parameter by name.
            return [each.name for each in theirs if is_copy and each.name not in names]

        if own.args.kwarg or not (missing := lacked(self._index.at(versions))):
            return None
        releases = self._index.releases(package)
        fails = [e for e in releases if lacked(self._index.at(self._index.beside(package, e)))]
        method = ".".join(dotted.split(".")[-2:])
        summary = f"{own.name} is put in place of {method}, whose callers pass {missing[0]}"
        error = f"TypeError: {own.name}() got an unexpected keyword argument '{missing[0]}'"
        span = ReleaseSet(tuple(releases), frozenset(fails)).range
        name = f"code-{package}-{method}-replaced".lower().replace(".", "-").replace("_", "-")
        return _rule(name, package, summary, error, span) if len(fails) < len(releases) else None


def _is_hook(behaviour: Behaviour) -> bool:
    return bool(behaviour.seen and behaviour.seen.callback)


def _can_tell(behaviour: Behaviour) -> bool:
    return bool(behaviour.seen and behaviour.seen.is_sure)


def _change(
    package: str, probe: str, old: Mapping[str, str], new: Mapping[str, str]
) -> tuple[str, str] | None:
    if not all(package in each and is_release(each[package]) for each in (old, new)):
        return None
    before, now = (history(package, probe).at(each[package]) for each in (old, new))
    is_changed = before and now and before.value != now.value and not before.raises
    return (before.value, now.value) if before and now and is_changed else None
