"""Each name's state in each release, as the symbols page draws it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from hf_compat.answers import SymbolHistory
from hf_compat.catalog.renames import load_renames
from hf_compat.index import view
from hf_compat.index.lookup import Index
from hf_compat.index.manifest import runs
from hf_compat.index.replacements import latest_replacement
from hf_compat.index.storage import PackageFile
from hf_compat.index.view import Lookup, Symbol, View
from hf_compat.snapshot import cache
from hf_compat.store.tables import Tables
from hf_compat.versions import in_range
from hf_compat.web.site import settings
from hf_compat.web.site.settings import Carried

SHARDS = ["".join(each) for each in product(f"{ascii_lowercase}_", repeat=2)]
_LETTERS = {"found": "p", "missing": "m", "unknown": "u"}


class Strip(NamedTuple):
    name: str
    states: str  # oldest first, as in m3p10d2: 3 releases miss it, 10 have it, 2 deprecate it
    replacement: str
    defaults: dict[str, str]  # by the first release with each


def strip_of(index: Index, history: SymbolHistory) -> Strip:
    lists = {"d": history.deprecated, "p": history.present, "u": history.unknown}
    letters = (
        next((key for key, held in lists.items() if any(in_range(each, e) for e in held)), "m")
        for each in index.releases(history.package)
    )
    return Strip(history.name, _packed(letters), history.replacement or "", history.defaults)


def shard_of(name: str) -> str:
    """By the first two letters of its last part. symbols.js does the same."""
    return re.sub("[^a-z]", "_", f"{name.rpartition('.')[2].lower().lstrip('_')}__"[:2])


class Shards:
    """Going through the index takes a while, and no run changes it, so the result is kept."""

    def __init__(self, index: Index, carried: Carried) -> None:
        self._index, self._carried = index, carried

    def __getitem__(self, shard: str) -> list[Strip]:
        return list(self._tables.list(f"shard/{shard}", Strip))

    @cached_property
    def _tables(self) -> Tables:
        code = (Path(__file__).read_text("utf-8"), repr(self._carried))
        key = cache.fingerprint([self._index.folder, Path(view.__file__).parent], repr(code))
        return cache.remembered(str(settings.FILE), key, None, self._compile)

    def _compile(self) -> Tables:
        shards, tables = defaultdict(list), Tables()
        for package in self._carried.packages:
            if self._index.releases(package):
                for strip in _Package(self._index, package, self._carried).strips():
                    shards[shard_of(strip.name)].append(strip)
        for shard, strips in shards.items():
            tables.put(f"shard/{shard}", sorted(strips))
        return tables


class _Package:
    """Looks a name up only in the releases where its records change."""

    def __init__(self, index: Index, package: str, carried: Carried) -> None:
        self._index, self._package, self._carried = index, package, carried
        self._file = PackageFile(index.folder / f"{package}.zip")
        self._views = [index.at(index.beside(package, e)) for e in index.releases(package)]
        self._members: dict[str, dict[str, list[str]]] = {}

    def strips(self) -> Iterator[Strip]:
        changes: dict[str, set[int]] = defaultdict(set)
        for module in filter(self._carried.has_module, self._file.modules()):
            changes[module] |= (own := self._edges(module, ""))
            for name in self._file.rows(module):
                if name.isidentifier() and self._belongs(module, name):
                    dotted = f"{module}.{name}"
                    changes[dotted] |= own | self._edges(module, name)
                    if "." not in module and self._is_opened(module, name):
                        changes |= self._parts(dotted)
        strips = (self._strip(name, edges) for name, edges in changes.items())
        return (each for each in strips if "p" in each.states or "d" in each.states)

    def _belongs(self, module: str, name: str) -> bool:
        """Not what a module merely imports, unless it took it from its package and stopped."""
        rows, root = self._file.rows(module), module.partition(".")[0]
        if name.startswith("__") or name in ("logger", "TYPE_CHECKING"):
            return False
        if any(record.kind not in ("alias", "maybe") for _, record in rows[name]):
            return True
        is_own = any(record.detail.startswith((root, ":")) for _, record in rows[name])
        is_gone = not any(mask >> (len(self._views) - 1) for mask, _ in rows[name])
        return is_own and (is_gone or any(record.has("package") for _, record in rows[""]))

    def _is_opened(self, module: str, name: str) -> bool:
        """A function, whose name is in lower case, or one of the chosen classes."""
        return name.islower() or self._carried.has_members(f"{module}.{name}")

    def _edges(self, module: str, qualname: str) -> set[int]:
        masks = (mask for mask, _ in self._file.rows(module).get(qualname, ()))
        return {each for mask in masks for first, last in runs(mask) for each in (first, last + 1)}

    def _parts(self, owner: str) -> dict[str, set[int]]:
        """A class's members and parameters, with the releases in which each comes or goes."""
        edges: dict[str, set[int]] = defaultdict(set)
        shared, before, was = set[int](), set[tuple[str, object]](), ""
        for at, stack in enumerate(self._views):
            symbol = stack.find(owner).found
            now = set(self._held(stack, symbol)) if symbol else set()
            if not (now or before):
                continue
            for name, _ in now ^ before:
                edges[name].add(at)
            if was != (status := stack.find(f"{owner}.no_such_name").status):
                shared.add(at)
            before, was = now, status
        shared |= self._edges(*owner.split(".")) | self._edges(owner.partition(".")[0], "")
        return {f"{owner}.{name}": each | shared for name, each in edges.items()}

    def _held(self, stack: View, symbol: Symbol) -> Iterator[tuple[str, object]]:
        """What it inherits from another package belongs to that one."""
        if symbol.kind not in ("class", "function") or symbol.package != self._package:
            return
        order = stack.mro(symbol)[0] if symbol.kind == "class" else []
        foreign = [each for each in order if each.package != self._package]
        fields = (stack.signature(each) for each in foreign[:1] if each.record.has("dataclass"))
        skipped = {name for each in fields if each for name in each.names}
        maker = stack.member(symbol, "__init__").found if order else symbol
        renamed = maker.record.values("renamed") if maker else []
        if signature := stack.signature(symbol):
            for name in {*signature.names} - skipped:
                yield name, any(each.startswith(f"{name}>") for each in renamed)
        for cls in (each for each in order if each not in foreign):
            for name in self._members_of(cls):
                if member := stack.defined(cls.module, f"{cls.qualname}.{name}"):
                    yield name, (cls.name, member.deprecated)

    def _members_of(self, cls: Symbol) -> list[str]:
        if cls.module not in self._members:
            found = self._members[cls.module] = defaultdict[str, list[str]](list)
            for owner, _, name in (each.rpartition(".") for each in self._file.rows(cls.module)):
                found[owner] += [name] if name.isidentifier() and not name.startswith("__") else []
        return self._members[cls.module][cls.qualname]

    def _strip(self, name: str, edges: set[int]) -> Strip:
        letters, count = "", len(self._views)
        while (at := len(letters)) < count:
            lookup = self._look_up(self._views[at], name)
            if (symbol := lookup.found) and symbol.package == self._package:
                edges = edges | self._edges(symbol.module, symbol.qualname)
            elif symbol:  # another package may deprecate it at any time
                edges = edges | {at + 1}
            letters += _letter(lookup) * (min((e for e in edges if e > at), default=count) - at)
        # Asking is slow, and only a name with a notice or a declared successor has much to gain.
        is_replaced = "d" in letters or load_renames().of(name)
        successor = latest_replacement(self._index, name) if is_replaced else None
        return Strip(
            name, _packed(letters), successor.new if successor else "", self._defaults(name)
        )

    def _defaults(self, name: str) -> dict[str, str]:
        """Only of settings, since asking in every release is slow."""
        is_a_setting = re.fullmatch(r"\w+\.\w+(Config|Arguments)\.\w+", name)
        views = self._views if is_a_setting else []
        values = ((each.versions[self._package], each.default(name)) for each in views)
        runs = groupby(((first, value) for first, value in values if value), lambda each: each[1])
        return dict(next(each) for _, each in runs)

    def _look_up(self, stack: View, name: str) -> Lookup:
        """Following the exports of modules that are left out would take half of the time."""
        module, _, last = name.partition(".")
        if (own := stack.defined(module, last)) and own.kind == "alias":
            is_left_out = not self._carried.has_module(own.record.detail.partition(":")[0])
            if is_left_out and not own.record.has("maybe"):
                return Lookup("found", own)
        return stack.find(name)


def _letter(lookup: Lookup) -> str:
    return "d" if lookup.found and lookup.found.deprecated else _LETTERS[lookup.status]


def _packed(letters: Iterable[str]) -> str:
    return "".join(f"{letter}{len(list(run))}" for letter, run in groupby(letters))
