"""Reads a user's code once, and then answers for any number of stacks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING

from hf_compat.catalog.conventions import load_conventions
from hf_compat.index.lookup import Index
from hf_compat.inputs.checkpoints import Checkpoint
from hf_compat.rules.rule import Rule
from hf_compat.scripts import topics
from hf_compat.scripts.behaviours import Behaviours, Met
from hf_compat.scripts.configs import config_uses
from hf_compat.scripts.findings import CodeFinding, Failing, Finder
from hf_compat.scripts.reader import reader
from hf_compat.scripts.reader.parsing import is_config, is_python
from hf_compat.scripts.reader.terms import TRUE, is_unreached, top_module
from hf_compat.scripts.reader.uses import Place, Reading, Use
from hf_compat.scripts.rewrites import Rewriter
from hf_compat.scripts.stacks import Stacks

if TYPE_CHECKING:
    from hf_compat.scripts.reader.launches import Launch

__all__ = [
    "Code",
    "CodeFinding",
    "read_launches",
    "read_model_code",
    "read_project",
    "read_script_text",
    "read_scripts",
    "read_to_rewrite",
]


class Code:
    def __init__(
        self, reading: Reading, index: Index, generating: bool = False, flags_count: bool = True
    ) -> None:
        self._reading, self._stacks = reading, Stacks(index, generating, flags_count)

    @property
    def files(self) -> list[str]:
        """The Python files and notebooks that were read, and the configs that feed a class."""
        feeding = {use.place.file for use in self._uses} | self._reading.named
        return [e for e in self._reading.sources if e in feeding or is_python(e)]

    @property
    def notes(self) -> list[str]:
        """About what was skipped."""
        feeding = {use.place.file for use in self._uses}
        idle = sorted(filter(is_config, self._reading.named - feeding))
        advice = "does not evidently feed an arguments class, so its keys were not checked."
        return [*self._reading.notes, *(f"{each} {advice}" for each in idle)]

    @cached_property
    def packages(self) -> tuple[str, ...]:
        """The tracked and neighbouring packages that it cannot run without."""
        sure = [e for e in self._uses if e.guard is TRUE and not e.caught]
        found = (self._stacks.index.package_of(top_module(e.need)) for e in sure)
        switches, implies = topics.switched_on(self._reading, sure), load_conventions().implies
        implied = (package for keyword, package in implies.items() if keyword in switches)
        return tuple(dict.fromkeys(filter(None, (*found, *implied))))

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        return topics.tasks(self._reading, self._reached)

    @cached_property
    def possible_tasks(self) -> tuple[str, ...]:
        """With those of code that is not evidently reached, as through a table of functions."""
        return topics.tasks(self._reading, self._uses)

    @cached_property
    def switched_tasks(self) -> tuple[str, ...]:
        return topics.switched_tasks(self._reading, self._reached)

    @property
    def checkpoints(self) -> list[str]:
        return topics.checkpoints(self._reading)

    def mentions(self, words: Sequence[str]) -> bool:
        return self._mentions.has_any(words)

    def count_uses(self, versions: Mapping[str, str]) -> tuple[int, int]:
        """How many uses of the libraries it has, and how many of them could not be checked."""
        stack, checked = self._stacks.at(versions), dict[tuple[Place, str], bool]()
        for use in self._uses:
            key = (use.place, use.need.op)
            checked[key] = checked.get(key, True) and stack.can_check(use)
        return len(checked), sum(not each for each in checked.values())

    @property
    def trusts_remote_code(self) -> bool:
        return "trust_remote_code" in topics.switched_on(self._reading, self._uses)

    def touches(self, rule: Rule) -> bool:
        """Whether a hazard concerns this code."""
        return self._mentions.touch(rule)

    def unchecked(self, versions: Mapping[str, str]) -> list[str]:
        """The packages that it needs and of which nothing can be claimed, each with the reason."""
        return [
            f"{name} {versions[name]}, which is not indexed"
            if name in versions
            else f"{name}, of which the input gives no release"
            for name in self.packages
            if not self._stacks.index.has(name, versions.get(name, "0"))
        ]

    def library_has(self, dotted: str, versions: Mapping[str, str]) -> bool:
        return self._stacks.index.at(versions).find(dotted).status != "missing"

    def findings(self, versions: Mapping[str, str], with_edits: bool = False) -> list[CodeFinding]:
        """In the order of files and lines. Nothing is claimed of a package that is not listed."""
        found = self._finder.findings(self._stacks.at(versions), with_edits)
        told = {(each.file, each.cell, each.line) for each in found}
        met = map(_as_finding, self.behaviours.crashes(versions))
        found += [each for each in met if (each.file, each.cell, each.line) not in told]
        return sorted(found, key=lambda each: (each.file, each.cell or 0, each.line))

    def silent_changes(self, old: Mapping[str, str], new: Mapping[str, str]) -> list[CodeFinding]:
        return list(map(_as_finding, self.behaviours.between(old, new)))

    def failing(self, versions: Mapping[str, str]) -> tuple[Rewriter, list[Failing]]:
        """The uses themselves, and what can rename them."""
        stack = self._stacks.at(versions)
        return Rewriter(self._reading, self._uses, stack), self._finder.failing(stack)

    @property
    def sources(self) -> list[str]:
        return list(self._reading.sources)

    @cached_property
    def behaviours(self) -> Behaviours:
        return Behaviours(self._reading, self._uses, self._stacks.index)

    @cached_property
    def _uses(self) -> list[Use]:
        return [*self._reading.uses, *config_uses(self._reading, self._stacks.names)]

    @cached_property
    def _reached(self) -> list[Use]:
        """Without what no entry point gets to, unless that leaves nothing."""
        return [e for e in self._uses if not is_unreached(e.guard)] or self._uses

    @cached_property
    def _mentions(self) -> topics.Mentions:
        return topics.Mentions(self._reading, self._uses)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._reading, self._uses, self._stacks)


def _as_finding(met: Met) -> CodeFinding:
    place = met.place
    return CodeFinding(met.rule, place.file, place.line, place.cell or None, met.is_certain)


def read_scripts(paths: Sequence[str | PathLike[str]]) -> Code:
    """Files, notebooks, configs and folders. A named file that cannot be read is a UsageError."""
    index = Index()
    return Code(reader.read_paths([fspath(e) for e in paths], index.roots, named=True), index)


def read_project(root: str | PathLike[str]) -> Code:
    """All but what git ignores and virtual environments. What cannot be read gets a note."""
    index = Index()
    return Code(reader.read_paths([fspath(root)], index.roots, named=False), index)


def read_to_rewrite(paths: Sequence[str], named: bool, commands: Mapping[str, str]) -> Code:
    """With the launch lines in Markdown, and with shell scripts that are on no disk."""
    index = Index()
    reading = reader.read_paths(paths, index.roots, named=named, docs=True, commands=commands)
    return Code(reading, index)


def read_launches(launches: "Sequence[Launch]") -> Code:
    index = Index()
    return Code(reader.read_launches(launches, index.roots), index)


def read_script_text(text: str, name: str = "script.py") -> Code:
    """No file is opened. The name's suffix says whether it is a notebook or a config."""
    index = Index()
    return Code(reader.read_pasted(text, name, index.roots), index)


def read_model_code(model: str | Checkpoint, *, generating: bool = True) -> Code:
    """A folder's or a Hub id's own code. Unless `generating`, what only that runs is uncertain."""
    if isinstance(model, str):
        from hf_compat.inputs.checkpoints import open_checkpoint

        model = open_checkpoint(model)
    index = Index()
    return Code(reader.read_checkpoint(model, index.roots), index, generating, False)
