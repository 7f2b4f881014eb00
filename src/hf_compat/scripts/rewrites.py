"""The edits for failing uses. One is offered only if the code then does what it did before."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from hf_compat.index.replacements import Replacement
from hf_compat.scripts import replacements
from hf_compat.scripts.edits import Change, Editor
from hf_compat.scripts.needs import Failure
from hf_compat.scripts.reader.terms import Term, term
from hf_compat.scripts.reader.uses import Place, Reading, Use
from hf_compat.scripts.stacks import Stack


class Rewriter:
    def __init__(self, reading: Reading, uses: Sequence[Use], stack: Stack) -> None:
        self._reading, self.stack = reading, stack
        self.editor = Editor(reading.sources)
        self._distinct = list({each.need: each for each in uses}.values())
        self._files: dict[Term, set[str]] = defaultdict(set)
        for each in uses:
            self._files[each.need].add(each.place.file)
        self._drop_in = cache(self._find_drop_in)
        self._sections = {at: each for each in reading.sections for at in each.keys.values()}

    def changes(
        self, failing: Sequence[Use], reads_may_stay: bool = False
    ) -> dict[Use, list[Change]]:
        """An old attribute that is still read raises an error. One that is still set does not."""
        found = {use: self._changes(use) for use in failing}
        renamed: dict[str, list[Use]] = defaultdict(list)
        for use in failing:
            if use.need.op in ("keyword", "attr") and found[use]:
                renamed[use.need.args[1]].append(use)
        for name, uses in renamed.items():
            if self._leaves_other_uses(name, uses, reads_may_stay):
                # A key that cannot be followed is left, and listed. Other calls need not wait.
                given = self._reading.given
                direct = [e for e in uses if e.place in given and not given[e.place].is_key]
                is_apart = reads_may_stay and not self._leaves_other_uses(name, direct, True)
                found.update({e: [] for e in uses if not (is_apart and e in direct)})
        return found

    def is_beside(self, place: Place, key: str) -> bool:
        """Whether the config or launch line with a key at that place has this one too."""
        return key in self._sections[place].keys

    def _find_drop_in(self, need: Term) -> Replacement | None:
        found = replacements.replacement_for(need, self.stack)
        fits = found and replacements.is_drop_in(need, found, self.stack, self._distinct)
        return found if fits else None

    def _changes(self, use: Use) -> list[Change]:
        need = use.need
        if need.op == "override":
            added = replacements.new_parameters(need, self.stack)
            return self.editor.add_parameters(use.place, added)
        if need.op == "import" or (need.op == "from" and self._drop_in(need)):
            return self._moved_imports(use)
        if not (found := self._drop_in(need)):
            return []
        if need.op == "keyword" and not self._suits(use, found):
            return []
        return self.editor.rename(use.place, need.args[1], found.name)

    def _moved_imports(self, use: Use) -> list[Change]:
        homeless = []

        def home(module: str, name: str) -> str | None:
            wanted = term("from", module, name)
            if use.need.op == "from" and not isinstance(self.stack.outcome(wanted), Failure):
                return None
            if not (found := self._drop_in(wanted)):
                homeless.append(name)
            return found.new if found else ""

        changes = self.editor.move_imports(use.place, home)
        return [] if homeless and use.need.op == "import" else changes

    def _suits(self, use: Use, found: Replacement) -> bool:
        """Not if the new keyword is given too, or would read this value in another way."""
        value = None
        if section := self._sections.get(use.place):
            if found.name in section.keys:
                return False
            with suppress(ValueError):
                value = json.loads(section.texts.get(use.need.args[1], "").rstrip("."))
        elif use.place.file in self._files.get(term("keyword", use.need.args[0], found.name), ()):
            return False
        elif (given := self._reading.given.get(use.place)) and given.value.op == "const":
            value = given.value.args[0]
        return bool(found.declared and found.declared.keeps_meaning_of(value))

    def _leaves_other_uses(self, name: str, uses: Sequence[Use], reads_may_stay: bool) -> bool:
        """Whether the old name may still be set or read somewhere, once these are renamed."""
        given = self._reading.given
        is_key = any(
            given[use.place].is_key if use.place in given else not reads_may_stay
            for use in uses
            if use.need.op == "keyword"
        )
        others: set[Place] = self.editor.mentions(name, is_key, reads_may_stay)
        return bool(others - {use.place for use in uses} - self._reading.own_attributes)
