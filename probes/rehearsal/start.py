"""Sets a process up for a rehearsal, and reports how it ended."""

from __future__ import annotations

import atexit
import os
import random
import sys
import traceback
from typing import Any

from . import containment, data, devices, journal, kernels, loops, saving, stand_ins, trainers
from .patching import Finder, on_import

__all__ = ["devices", "loops", "stand_ins", "trainers"]  # importing them registers their hooks
_opened: set[str] = set()


def start() -> None:
    sys.meta_path.insert(0, Finder())
    sys.meta_path.append(kernels.Finder())
    containment.guard()
    data.replace_missing_files()
    data.sample_files()
    sys.addaudithook(_note_files)
    sys.excepthook = _report
    atexit.register(_finish, os.getpid())
    random.seed(0)


@on_import("numpy.random")
def _seed(module: Any) -> None:
    module.seed(0)


def _note_files(event: str, arguments: tuple[Any, ...]) -> None:
    """A pass holds only until one of the configs that the command read changes."""
    if event == "open" and str(arguments[0]).endswith(
        (".yaml", ".yml", ".toml", ".jinja", ".json")
    ):
        _opened.add(os.path.abspath(str(arguments[0])))


def _report(kind: type[BaseException], error: BaseException, stack: Any) -> None:
    sys.__excepthook__(kind, error, stack)
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    lines = traceback.extract_tb(stack)
    own = [each for each in lines if journal.is_users(each.filename)]
    for obstacle in filter(None, map(journal.obstacle_in, chain)):
        journal.write("obstacle", text=obstacle)
    parts = traceback.format_exception(kind, error, stack)
    journal.write(
        "error",
        error=f"{kind.__name__}: {error}",
        # The rehearsal's own frames would be taken for the caller.
        traceback="".join(e for e in parts if not e.startswith(f'  File "{journal.PROBES}')),
        place={"file": os.path.abspath(own[-1].filename), "line": own[-1].lineno} if own else None,
    )


def _finish(pid: int) -> None:
    if os.getpid() != pid:
        return
    saving.check_all()
    files = (
        vars(each).get("__file__")
        for each in list(sys.modules.values())
        if hasattr(each, "__dict__")
    )
    paths = {os.path.abspath(each) for each in (*files, sys.argv[0]) if isinstance(each, str)}
    journal.write("files", paths=sorted(filter(journal.is_users, paths | _opened)))
