"""Which packages a failure names, and which it merely points at. Runs decide about the latter."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hf_compat.catalog.schema import Catalog
from hf_compat.store.records import Observation
from hf_compat.versions import PYTHON

# Every forward pass goes through these, whoever is at fault.
_PLUMBING = re.compile(r"/(nn/modules/module|utils/_contextlib|autograd/grad_mode)\.py|^<")
_MODEL_CODE = re.compile(r'File "(\w+/models/|[^"]*transformers_modules)')
# The line that raised these asks another package for something, and the message says which.
_ASKS_OF = re.compile(
    r"cannot import name '\w+' from '(\w+)|No module named '(\w+)|module '(\w+)[\w.]*' has no attr"
    r"|requires [`']?([\w-]+)[`']? ?(?:[<>]=?|\d)|^\w+: ([\w-]+)[<>]=?\d\S* is required"
)
# These are about one interface, so the packages that the probe merely drives play no part.
_OF_AN_INTERFACE = re.compile(
    r"unexpected keyword argument|positional arguments? but"
    r"|(?<!'NoneType' )(?<!'list' )(?<!'dict' )object ('\w+' )?has no attribute"
)


class Clues(NamedTuple):
    named: tuple[str, ...]  # culprits, because the error says so
    likely: tuple[str, ...]  # those, the traceback's packages, and the ones that the probe drives
    others: tuple[str, ...]  # whatever else was imported, and Python
    doubted: tuple[str, ...]  # suspects until the failure has been seen on two of their releases
    is_complete: bool = False  # whether the error names both who asks and who does not provide


def clues(catalog: Catalog, seen: Observation, touched: Iterable[str]) -> Clues:
    packages, parts = catalog.packages, catalog.dependencies
    modules, folders = _modules(catalog), _folders(seen)
    framed = [modules[each] for each in folders if each in modules]
    worded = [modules[each] for each in re.findall(r"\w+", seen.error.lower()) if each in modules]
    driven = (name for name in catalog.probes[seen.probe].needs if name in packages)
    found = dict.fromkeys((*worded, *framed, *sorted(driven, key=parts.backend.__eq__)))
    # A package such as tokenizers moves with transformers, so it is tried after that one.
    leaders = found.keys() - {parts.backend}
    likely = tuple(sorted(found, key=lambda name: packages[name].follows in leaders))
    touched = set(touched)
    others = (*(name for name in packages if name in touched and name not in likely), PYTHON)

    asks = _ASKS_OF.search(seen.error)
    if asks:
        provider = modules.get(asks[asks.lastindex or 0].lower())
        if named := tuple(dict.fromkeys(filter(None, (provider, raised_in(catalog, seen))))):
            return Clues(named, likely, others, (), is_complete=not is_masked(seen))
    if _OF_AN_INTERFACE.search(seen.error) and folders:
        return Clues(tuple(filter(None, [raised_in(catalog, seen)])), likely, others, ())
    return Clues((), likely, others, likely)


def raised_in(catalog: Catalog, seen: Observation) -> str:
    """The tracked package whose line raised the error, if it was one."""
    return next((_modules(catalog).get(each, "") for each in _folders(seen)), "")


def _modules(catalog: Catalog) -> dict[str, str]:
    return {
        module: name
        for name, package in catalog.packages.items()
        for module in (name, name.replace("-", "_"), *package.modules)
    }


def _folders(seen: Observation) -> list[str]:
    """Of the traceback's frames, innermost first."""
    files = re.findall(r'File "([^"]+)"', seen.traceback.partition("\nwhich surfaced as")[0])
    return [each.partition("/")[0] for each in reversed(files) if not _PLUMBING.search(each)]


def is_masked(seen: Observation) -> bool:
    """A lazy module swallows an AttributeError, and Python then says that the name is missing."""
    files = re.findall(r'File "([^"]+)"', seen.traceback)
    lazy = re.search(r"cannot import name '\w+' from '(\w+)' \(\1/__init__\.py\)", seen.error)
    return bool(lazy) and seen.stage == "import" and files[-1:] != [] and "probes/" in files[-1]


def outside_model_code(seen: Observation) -> bool:
    """Whether the library raised it in code that every model goes through."""
    if seen.stage == "import":
        return True
    return (
        'File "' in seen.traceback
        and not seen.error.startswith("WrongValue")
        and not _MODEL_CODE.search(seen.traceback)
    )
