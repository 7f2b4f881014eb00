"""What changes between two releases of one library."""

from collections.abc import Iterator

from hf_compat.answers import Explanation
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.index.replacements import replacement
from hf_compat.store.values import history

_SET_BY_USERS = ("Trainer", "Config", "Arguments")


def between(package: str, span: str) -> Explanation:
    index, package = Index(), package.lower().replace("_", "-")
    old, dots, new = span.partition("..")
    if package not in index.manifest.packages or not dots:
        raise UsageError("give an indexed package and two releases, as in: trl 0.14.0..1.0.0")
    for each in (old, new):
        if each not in index.releases(package):
            raise UsageError(f"{package} {each} is not a release that the index has.")
    breaking, silent = list(_gone(index, package, old, new)), list[str]()
    known = load_behaviours()
    for name in known.probes(package):
        before, now = (history(package, name).at(each) for each in (old, new))
        if not before or not now or before.value == now.value:
            continue
        if change := known.changes.get(name):
            words = f"{change.summary}: {before.value} becomes {now.value}"
            (silent if change.silent else breaking).append(words)
        elif not now.raises:
            silent.append(f"the default of {name} goes from {before.value} to {now.value}")
    facts = {"breaking": "\n".join(breaking), "silent": "\n".join(silent)}
    summary = f"Known changes: {len(breaking)} that raise an error, and {len(silent)} that do not."
    return Explanation(
        f"{package} {span}", "upgrade", summary, {k: e for k, e in facts.items() if e}
    )


def _gone(index: Index, package: str, old: str, new: str) -> Iterator[str]:
    """Exported names, and the arguments of trainers and their configs. Models' own are too many."""
    # Beside the same other packages, so that their changes are not taken for its own.
    before, now = (index.at({**index.beside(package, new), package: each}) for each in (old, new))
    root = next(module for module, owner in index.roots.items() if owner == package)
    for name in sorted(each for each in index.names(root) if not each.startswith("_")):
        was = before.find(f"{root}.{name}").found
        if not was or ".models." in was.module or "dummy" in was.module:
            continue
        lookup, gone = now.find(f"{root}.{name}"), [f"{root}.{name}"]
        if lookup.status != "missing":
            is_set = lookup.found and name.endswith(_SET_BY_USERS)
            one = before.signature(was) if is_set else None
            other = now.signature(lookup.found) if one and lookup.found else None
            lost = set(one.names) - set(other.names) if one and other else set()
            gone = [f"{root}.{name}.{each}" for each in sorted(lost)]
        for each in gone:
            found = replacement(index, now, each)
            yield f"{each} is gone" + (f"; use {found.new}" if found else "")
