"""Runs inside a stack. Given modules and names on stdin, it writes what Python finds of those
names and of the modules' other public ones: whether each is there, and its parameters."""

import importlib
import inspect
import json
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

MOST_NAMES = 300  # of one module: fetching all of a lazy package's would import every model
KINDS = {
    "POSITIONAL_ONLY": "positional-only",
    "POSITIONAL_OR_KEYWORD": "either",
    "KEYWORD_ONLY": "keyword-only",
}


def parameters(thing: Any, root: str, skip: int = 0) -> list[list[Any]] | None:
    """Of the package's own callables, apart from stand-ins for those whose backend is missing."""
    is_own = str(getattr(thing, "__module__", "")).partition(".")[0] == root
    if not is_own or "Dummy" in type(thing).__name__ or "dummy" in thing.__module__:
        return None
    if inspect.isclass(thing):
        return parameters(thing.__init__, root, 1)
    if not inspect.isfunction(thing) and not inspect.ismethod(thing):
        return None
    found = list(inspect.signature(thing).parameters.values())[skip:]
    return [
        [e.name, KINDS[e.kind.name], e.default is e.empty] for e in found if e.kind.name in KINDS
    ]


def members(cls: type, root: str) -> Iterator[tuple[str, Any]]:
    for name, member in vars(cls).items():
        if name[0] != "_":
            is_routine = inspect.isfunction(member) or isinstance(
                member, staticmethod | classmethod
            )
            skip = int(inspect.isfunction(member))
            yield name, parameters(getattr(cls, name), root, skip) if is_routine else None


def facts(module_name: str, asked: list[str]) -> Iterator[tuple[str, Any]]:
    try:
        module, root = importlib.import_module(module_name), module_name.partition(".")[0]
    except (Exception, SystemExit):  # it needs a package that the stack lacks
        return
    names = sorted({*asked, *(e for e in dir(module) if e[0] != "_" and e.isidentifier())})
    for name in random.Random(0).sample(names, min(MOST_NAMES, len(names))):
        try:
            thing = getattr(module, name)
        except AttributeError:
            yield name, (False, None)
        except Exception:  # a lazy name whose module needs such a package
            continue
        else:
            yield name, (True, None)
            with suppress(Exception):  # some objects refuse to be inspected
                yield name, (True, parameters(thing, root))
                is_real = inspect.isclass(thing) and "dummy" not in module_name
                if is_real and thing.__module__ == module_name:
                    yield from ((f"{name}.{e}", (True, held)) for e, held in members(thing, root))


if __name__ == "__main__":
    seen = {
        f"{module}:{name}": fact
        for module, names in json.load(sys.stdin).items()
        for name, fact in facts(module, names)
    }
    Path(sys.argv[1]).write_text(json.dumps(seen))
