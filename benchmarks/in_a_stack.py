"""Runs inside a stack. It prints the symbols that Python finds there, and then, for each script
on a line of stdin, the traceback that running it gives."""

import contextlib
import importlib
import inspect
import json
import linecache
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOTS = sys.argv[1].split(",")
Symbol = tuple[str, str, str, Any]  # its kind, owner and name, and the root that defines it


def _root(thing: object) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _definer(cls: type, name: str) -> str:
    has = (e for e in cls.__mro__ if name in vars(e) or name in vars(e).get("__annotations__", ()))
    return _root(next(has, cls))


def _parameters(owner: str, function: Any, root: str) -> Iterator[Symbol]:
    with contextlib.suppress(TypeError, ValueError):
        listed = inspect.signature(function).parameters.values()
        is_class = inspect.isclass(function) and hasattr(function, "__dataclass_fields__")
        named = [e for e in listed if e.kind in (e.POSITIONAL_OR_KEYWORD, e.KEYWORD_ONLY)]
        for each in named:
            yield "keyword", owner, each.name, _definer(function, each.name) if is_class else root
        count = sum(e.kind == e.POSITIONAL_OR_KEYWORD and e.name != "self" for e in named)
        if not is_class:
            yield from (("arguments", owner, str(each), root) for each in range(count + 1))


def _of_class(owner: str, cls: type) -> Iterator[Symbol]:
    yield from _parameters(owner, cls, _definer(cls, "__init__"))
    for name in dir(cls):
        if name[0] != "_":
            yield "attribute", owner, name, _definer(cls, name)
            if inspect.isfunction(method := inspect.getattr_static(cls, name, None)):
                yield from _parameters(f"{owner}.{name}", method, _definer(cls, name))


def symbols() -> Iterator[Symbol]:
    for entry in sys.argv[2].split(","):
        root, _, name = entry.partition(".")
        with contextlib.suppress(Exception):
            getattr(importlib.import_module(root), name)
    for root in ROOTS:
        package = importlib.import_module(root)
        folder = Path(str(package.__file__)).parent
        for path in sorted(folder.rglob("*.py")):
            parts = path.relative_to(folder.parent).with_suffix("").parts
            *above, last = parts[:-1] if path.stem == "__init__" else parts
            if above and not any(each[0] == "_" for each in (*above, last)):
                yield "module", ".".join(above), last, root
        yield from (("name", root, name, root) for name in dir(package) if name[0].isupper())
    for module_name, module in sorted(sys.modules.items()):
        if module_name.partition(".")[0] not in ROOTS or "dummy" in module_name:
            continue
        for name, thing in sorted(vars(module).items()):
            is_defined = inspect.isclass(thing) or inspect.isfunction(thing)
            if is_defined and name[0] != "_" and thing.__module__ == module_name:
                yield "name", module_name, name, _root(thing)
                if inspect.isclass(thing):
                    yield from _of_class(f"{module_name}:{name}", thing)
                else:
                    yield from _parameters(f"{module_name}:{name}", thing, _root(thing))


def run(script: str) -> str:
    Path("train.py").write_text(script, encoding="utf-8")
    linecache.clearcache()
    try:
        exec(compile(script, "train.py", "exec"), {"__name__": "__main__"})
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        return "".join(traceback.format_exception(type(error), error, frames))
    return ""


if __name__ == "__main__":
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        print(json.dumps(list(symbols())), file=answers, flush=True)
        for line in sys.stdin:
            print(json.dumps(run(json.loads(line))), file=answers, flush=True)
