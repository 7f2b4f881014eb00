"""What to write in place of a name. `check`, `diagnose`, `symbol` and the site all ask here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from hf_compat.catalog.renames import Rename, load_renames
from hf_compat.index.lookup import Index
from hf_compat.index.view import View

_LAST_RELEASES = 3  # of those that had a name, which are the ones to carry its notice


class Replacement(NamedTuple):
    old: str
    new: str  # dotted, like the old name
    declared: Rename | None = None

    @property
    def name(self) -> str:
        return self.new.rpartition(".")[2]

    @property
    def has_same_owner(self) -> bool:
        return self.new.rpartition(".")[0] == self.old.rpartition(".")[0]

    def renamed_from(self, new: str) -> str:
        """The old name, spelt through the same module as the new one if only the name differs."""
        owner = new.rpartition(".")[0]
        return f"{owner}.{self.old.rpartition('.')[2]}" if self.has_same_owner else self.old

    @property
    def is_only_moved(self) -> bool:
        return self.old.endswith(f".{self.name}") and not self.declared

    @property
    def caveat(self) -> str:
        return self.declared.caveat if self.declared else ""


def replacement(
    index: Index, stack: View, dotted: str, exists: Callable[[str], bool] | None = None
) -> Replacement | None:
    """The first successor that the stack has. `exists` may know more names than the index."""
    for each in _successors(index, stack, dotted.replace(".__init__.", ".")):
        if stack.find(each.new).found:
            new = shortest(stack, each.new)
            return each._replace(new=new, old=each.renamed_from(new))
        # A declared name may be a keyword that only passes through, or of a package not listed.
        is_declared = each.declared and stack.find(each.new).status == "unknown"
        if is_declared or (exists and exists(each.new)):
            return each
    return None


def latest_replacement(index: Index, dotted: str) -> Replacement | None:
    """For no stack in particular: in the newest release that has lost the name, or else will."""
    package, having = index.package_of(dotted) or "", index.history(dotted).having
    if not having:
        return None
    releases = index.releases(package)
    lacking = [each for each in releases[releases.index(having[0]) :] if each not in having]
    return replacement(index, index.at(index.beside(package, (lacking or releases)[-1])), dotted)


def shortest(stack: View, dotted: str) -> str:
    """Through the outermost package that exports the name, or its class."""
    parts, symbol = dotted.split("."), stack.find(dotted).found
    if not symbol:
        return dotted
    if "." in symbol.qualname:
        return f"{shortest(stack, '.'.join(parts[:-1]))}.{parts[-1]}"
    spellings = (".".join([*parts[:count], parts[-1]]) for count in range(1, len(parts)))
    return next((each for each in spellings if stack.find(each).found == symbol), dotted)


def _successors(index: Index, stack: View, dotted: str) -> Iterator[Replacement]:
    renames = load_renames()
    owner, _, name = dotted.rpartition(".")
    if declared := renames.of(dotted):
        new = declared.new if "." in declared.new else f"{owner}.{declared.new}"
        yield Replacement(dotted, new, declared)
    for advised in _notices(index, stack, dotted):
        last = advised.rpartition(".")[2]
        for new in (advised if index.package_of(advised) else "", f"{owner}.{last}"):
            if new not in ("", dotted):
                yield Replacement(dotted, new)
    if stack.find(dotted).found:
        return
    if all(part.islower() or part == "" for part in owner.split(".")):
        yield from _moved(index, stack, dotted)
    for ending, other in renames.moved_into.items():
        if owner.endswith(ending):
            field = f"{owner.removesuffix(ending)}{other}.{name}"
            yield Replacement(dotted, field)
            if renamed := replacement(index, stack, field):
                yield renamed._replace(old=dotted)


def _notices(index: Index, stack: View, dotted: str) -> Iterator[str]:
    """What the last releases to have the name advised, going back from the stack's own."""
    package = index.package_of(dotted) or ""
    releases = index.releases(package)
    here = index.manifest.position(package, stack.versions.get(package, ""))
    owner, _, name = dotted.rpartition(".")
    asked = 0
    for release in reversed(releases if here is None else releases[: here + 1]):
        earlier = index.at(index.beside(package, release))
        symbols = [earlier.find(each).found for each in (f"{owner}.__init__.{name}", dotted)]
        yield from (each.replacement for each in symbols if each and each.replacement)
        if (asked := asked + any(symbols)) == _LAST_RELEASES:
            return


def _moved(index: Index, stack: View, dotted: str) -> Iterator[Replacement]:
    """The one place in the package that now has the name, unless that is some model's own copy."""
    owner, _, name = dotted.rpartition(".")
    if (found := stack.find(owner).found) and found.kind != "module":
        return
    places = index.search(name, [index.package_of(dotted) or ""])
    public = (each for each in places if "._" not in each.removesuffix(name))
    homes = {symbol: each for each in public if (symbol := stack.find(each).found)}
    if len(homes) == 1 and ".models." not in (home := shortest(stack, *homes.values())):
        yield Replacement(dotted, home)
