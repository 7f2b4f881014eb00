"""What changes between two releases of one library."""

from collections.abc import Iterator
from typing import NamedTuple

from hf_compat.answers import Explanation
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.catalog.renames import load_renames
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.index.replacements import replacement
from hf_compat.index.view import View
from hf_compat.store.values import history

_SET_BY_USERS = ("Trainer", "Config", "Arguments")


class Changes(NamedTuple):
    breaking: list[str]
    silent: list[str]


def between(package: str, span: str) -> Explanation:
    package, (old, dots, new) = package.lower().replace("_", "-"), span.partition("..")
    breaking, silent = changes(Index(), package if dots else "", old, new)
    facts = {"breaking": "\n".join(breaking), "silent": "\n".join(silent)}
    summary = f"Known changes: {len(breaking)} that raise an error, and {len(silent)} that do not."
    return Explanation(
        f"{package} {span}", "upgrade", summary, {k: e for k, e in facts.items() if e}
    )


def changes(index: Index, package: str, old: str, new: str) -> Changes:
    if package not in index.manifest.packages:
        raise UsageError("give an indexed package and two releases, as in: trl 0.14.0..1.0.0")
    for each in (old, new):
        if each not in index.releases(package):
            raise UsageError(f"{package} {each} is not a release that the index has.")
    found = measured(package, old, new)
    # Beside the same other packages, so that their changes are not taken for its own.
    before, now = (index.at({**index.beside(package, new), package: each}) for each in (old, new))
    gone = []
    for name in _public(index, package, before, now):
        if now.find(name).status == "missing" or _is_refused(now, name):
            gone.append(f"{name} is gone{_rewrite(index, now, name)}")
        elif not history(package, name).at(old):
            was, default = before.default(name), now.default(name)
            # None mostly stands for a value that is worked out later.
            if was and default and was != default and "None" not in (was, default):
                found.silent.append(_of_default(name, was, default))
    return Changes([*gone, *found.breaking], found.silent)


def measured(package: str, old: str, new: str) -> Changes:
    found, known = Changes([], []), load_behaviours()
    for name in known.probes(package):
        before, now = (history(package, name).at(each) for each in (old, new))
        if not before or not now or before.value == now.value:
            continue
        if change := known.changes.get(name):
            words = f"{change.summary}; {change.advice}"
            (found.silent if change.silent else found.breaking).append(words)
        elif not now.raises:
            found.silent.append(_of_default(name, before.value, now.value))
    return found


def _of_default(name: str, old: str, new: str) -> str:
    return f"the default of {name} goes from {old} to {new}; pass {name.split('.')[-1]}={old}"


def _public(index: Index, package: str, before: View, now: View) -> Iterator[str]:
    """Exported names, and the arguments of trainers and their configs. Models' own are too many."""
    root = next(module for module, owner in index.roots.items() if owner == package)
    for name in sorted(each for each in index.names(root) if not each.startswith("_")):
        was = before.find(dotted := f"{root}.{name}").found
        if was and ".models." not in was.module and "dummy" not in was.module:
            yield dotted
            is_set = name.endswith(_SET_BY_USERS) and now.find(dotted).found
            signature = before.signature(was) if is_set else None
            yield from (f"{dotted}.{each}" for each in sorted(signature.names if signature else ()))


def _is_refused(now: View, name: str) -> bool:
    """An argument may be gone where an attribute of its name is not."""
    owner, _, last = name.rpartition(".")
    found = now.find(owner).found
    signature = now.signature(found) if found and found.kind == "class" else None
    return bool(signature and last not in signature.names)


def _rewrite(index: Index, now: View, name: str) -> str:
    if found := replacement(index, now, name):
        return f"; use {found.new}"
    declared = load_renames().keywords.get(name.rpartition(".")[2])
    if not declared or declared.unsafe:
        return ""
    return f"; use {declared.new}" if declared.new else "; leave it out"
