"""A set of versions, ready to be asked about a user's code."""

from collections.abc import Callable, Mapping
from functools import cache

from packaging.utils import canonicalize_name

from hf_compat.index.lookup import Index
from hf_compat.index.view import Symbol
from hf_compat.scripts.guards import can_be, decide, is_cut_off
from hf_compat.scripts.needs import Failure, Outcome, UseChecker
from hf_compat.scripts.reader.terms import Term, top_module
from hf_compat.scripts.reader.uses import Use
from hf_compat.versions import PYTHON


class Stacks:
    """Makes each stack once, since ranges are found by asking the same ones again and again."""

    def __init__(self, index: Index, generating: bool, flags_count: bool) -> None:
        """With `flags_count`, a line that only some runs reach fails as surely as any other."""
        self.index, self.generating, self.flags_count = index, generating, flags_count
        self._made: dict[frozenset[tuple[str, str]], Stack] = {}
        self.names: Callable[[str], frozenset[str]] = cache(lambda e: frozenset(index.names(e)))
        self._callers = cache(index.self_callers)

    def at(self, versions: Mapping[str, str]) -> "Stack":
        packages = self.index.manifest.packages
        key = frozenset(e for e in versions.items() if e[0] in packages or e[0] == PYTHON)
        if key not in self._made:
            self._made[key] = Stack(self, dict(key))
        return self._made[key]

    def names_of(self, cls: Symbol) -> frozenset[str]:
        """By its public name if it has one, since classes move between modules."""
        public = f"{cls.module.partition('.')[0]}.{cls.qualname}"
        return self.names(public) or self.names(cls.name)

    def callers(self, cls: Symbol) -> list[str]:
        return self._callers(cls.package, cls.module, cls.qualname)


class Stack:
    def __init__(self, stacks: Stacks, versions: dict[str, str]) -> None:
        self.stacks, self.versions, self.generating = stacks, versions, stacks.generating
        self._needs: dict[str, UseChecker] = {}

    def package_of(self, module: str) -> str:
        return self.stacks.index.package_of(module) or canonicalize_name(module)

    def version_of(self, module: str) -> str | None:
        return self.versions.get(self.package_of(module))

    def needs_for(self, thing: Term) -> UseChecker:
        """Where a base class's package is not listed, its release of the same day stands in."""
        module = top_module(thing)
        if module not in self._needs:
            index, package, known = self.stacks.index, self.package_of(module), {}
            if package in self.versions and package in index.manifest.packages:
                known = {**index.beside(package, self.versions[package]), **self.versions}
            self._needs[module] = UseChecker(index.at(known), self.stacks)
        return self._needs[module]

    def outcome(self, need: Term) -> Outcome:
        return self.needs_for(need).outcome(need)

    def failure(self, use: Use) -> Failure | None:
        """Sure only if the line is known to be reached."""
        outcome = self.outcome(use.need)
        if not isinstance(outcome, Failure) or outcome.exception in use.caught:
            return None
        executes = decide(use.guard, self)
        if executes is not None:
            return outcome if executes else None
        if self.stacks.flags_count and can_be(True, use.guard, self):
            return outcome._replace(is_behind_flag=True)
        return outcome._replace(is_sure=False)

    def can_check(self, use: Use) -> bool:
        """Not a call whose arguments come from outside the code, whatever else is known of it."""
        is_partial = use.need.op == "arguments" and not use.need.args[3]
        return not is_partial and self.outcome(use.need) is not None

    def stops_at(self, use: Use) -> bool:
        """Whether the use fails, or something that it depends on is not there at all."""
        if self.outcome(use.need) is not None:
            return self.failure(use) is not None
        is_absent = not use.caught and is_cut_off(use.need, self.needs_for(use.need))
        return is_absent and decide(use.guard, self) is not False
