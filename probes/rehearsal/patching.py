"""Wraps a library's functions once the user's code has imported it, and never before."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
from collections import defaultdict
from typing import Any, Callable, TypeVar

from .journal import obstacle_in, write

Hook = TypeVar("Hook", bound=Callable[..., Any])
_hooks: dict[str, list[Callable[[Any], None]]] = defaultdict(list)


def on_import(*modules: str) -> Callable[[Hook], Hook]:
    def register(hook: Hook) -> Hook:
        for each in modules:
            _hooks[each].append(hook)
        return hook

    return register


def around(owner: Any, *names: str) -> Callable[[Hook], Hook]:
    """The wrapper gets the original first. A name that this release lacks is left so."""

    def apply(wrapper: Hook) -> Hook:
        for name in names:
            if (found := inspect.getattr_static(owner, name, None)) is not None:
                setattr(owner, name, _wrapped(found, wrapper))
        return wrapper

    return apply


def _wrapped(original: Any, wrapper: Callable[..., Any]) -> Any:
    if isinstance(original, (classmethod, staticmethod)):
        return type(original)(_wrapped(original.__func__, wrapper))

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return wrapper(original, *args, **kwargs)
        except Exception as error:
            # The code may swallow it, and fail later in a way that does not tell.
            if obstacle := obstacle_in(error):
                write("obstacle", text=obstacle)
            raise

    return call


class Finder:
    """Finds nothing itself: it has the hooks run after the module that another finder found."""

    def __init__(self) -> None:
        self._seeking: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _hooks or name in self._seeking:
            return None
        self._seeking.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._seeking.discard(name)
        # A project may have a package of its own that is named like a library.
        if spec and spec.loader and ("." in name or "-packages" in (spec.origin or "")):
            load = spec.loader.exec_module

            def load_and_patch(module: Any) -> None:
                try:
                    load(module)
                except Exception as error:
                    # The code may swallow it, and fail later in a way that does not tell.
                    if name == "deepspeed" and not isinstance(error, (ImportError, AttributeError)):
                        write("obstacle", text=f"deepspeed does not import on this CPU ({error})")
                    raise
                for hook in _hooks.pop(name, ()):
                    try:
                        hook(sys.modules.get(name, module))
                    except Exception as error:
                        write(
                            "obstacle", text=f"this release of {name} cannot be rehearsed ({error})"
                        )
                        raise

            spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec
