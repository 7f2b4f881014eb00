"""Gathers the uses in a module or a function, each once for all the releases that make it."""

from collections import defaultdict
from typing import NamedTuple

from hf_compat.linker.diagrams import (
    UNKNOWN,
    Value,
    apply,
    both,
    cases,
    either,
    packages,
    possibly,
    select,
    surely,
)
from hf_compat.linker.evaluation import UNBOUND, Frame
from hf_compat.linker.expressions import Expr, Shape


class Site(NamedTuple):
    package: str
    mask: int
    path: str
    line: int


class Use(NamedTuple):
    """By kind: import (of `name` from `owner`), attribute, method (`name` called on `owner`),
    call (of `owner`), callback (a call of the parameter `owner`), unbound and raise.
    """

    kind: str
    owner: Value
    name: str = ""
    shape: Shape | None = None


def _is_unbound(leaf: Value) -> bool:
    return leaf is UNBOUND


class Uses:
    def __init__(self) -> None:
        self.sites: dict[Use, list[Site]] = defaultdict(list)
        self._reached: dict[Use, dict[int, Value]] = defaultdict(dict)

    def add(self, frame: Frame, first_line: int = 0) -> None:
        """Inside a function, only what surely runs counts: most of its guards test data."""
        always_called = frame.evaluator.settings.always_called
        for kind, guard, line, caught, *details in frame.scope.uses:
            if caught or not (reached := frame.holds(guard)):
                continue
            if first_line:
                callee: Value = details[0] if kind == "call" else ("",)
                is_usual = callee[0] == "attribute" and callee[2] in always_called
                is_callback = callee[0] == "variable" and frame.parameter(callee)
                reached = (
                    possibly(reached) if is_usual else reached if is_callback else surely(reached)
                )
            if reached:
                site = Site(frame.file.package, frame.file.mask, frame.file.path, first_line + line)
                getattr(self, f"_{kind}")(frame, site, reached, *details)

    def conditions(self, everything: int) -> list[tuple[Use, Value]]:
        """In the order of their lines. `everything` is the mask of their package."""
        found = []
        for use in sorted(self.sites, key=lambda each: self.sites[each][-1].line):
            masks = self._reached[use]
            branches = [*masks.items(), (everything & ~sum(masks), False)]
            package = self.sites[use][0].package
            found.append((use, select(package, branches) if package else masks[0]))
        return found

    def _note(self, use: Use, site: Site, reached: Value) -> None:
        if reached and use.owner is not UNKNOWN:
            masks = self._reached[use]
            if site.mask not in masks:
                self.sites[use].append(site)
            masks[site.mask] = either(masks.get(site.mask, False), reached)

    def _import(self, frame: Frame, site: Site, reached: Value, module: str, names: Expr) -> None:
        module = frame.absolute(module)
        for name in ("", *names):
            self._note(Use("import", module, name), site, reached)

    def _load(self, frame: Frame, site: Site, reached: Value, chain: Expr) -> None:
        if chain[0] == "attribute":
            self._load(frame, site, reached, chain[1])
            self._note(Use("attribute", frame.value(chain[1]), chain[2]), site, reached)
        elif chain[0] == "variable" and not chain[3] and frame.may_be_unbound(chain):
            unbound = both(reached, apply(_is_unbound, frame.value(chain)))
            self._note_if_foreign(Use("unbound", "", chain[1]), frame, site, unbound)

    def _note_if_foreign(self, use: Use, frame: Frame, site: Site, reached: Value) -> None:
        """A release that fails whatever else is installed has been misread."""
        here = both(frame.evaluator.releases.among(site.package, site.mask), surely(reached))
        if packages(here) - {site.package}:
            self._note(use, site, here)

    def _call(
        self, frame: Frame, site: Site, reached: Value, callee: Expr, shape: Expr, _: Expr
    ) -> None:
        if callee[0] == "attribute":
            use = Use("method", frame.value(callee[1]), callee[2], Shape(*shape))
        elif callee[0] == "variable" and (parameter := frame.parameter(callee)):
            use = Use("callback", parameter, "", Shape(*shape))
        else:
            use = Use("call", frame.value(callee), "", Shape(*shape))
        self._note(use, site, reached)

    def _raise(self, frame: Frame, site: Site, reached: Value, kind: str, message: Expr) -> None:
        if reached is True or not surely(reached):
            return
        text = frame.value(message)
        if message[0] == "text" and (text is UNKNOWN or packages(text) - {site.package}):
            text = "".join(each[1] if each[0] == "constant" else "..." for each in message[1:])
        for condition, words in cases(text):
            words = words.strip().partition("\n")[0] if isinstance(words, str) else "..."
            self._note_if_foreign(Use("raise", kind, words), frame, site, both(reached, condition))
