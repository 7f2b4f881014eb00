"""Runs one probe and writes what happened. The runner outside decides what it means."""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from . import bytecode, patterns
from .case import Case

FRAMES_KEPT = 6
PROBES_FOLDER = os.path.dirname(os.path.abspath(__file__))


class Lookups:
    """An import hook that finds nothing, and notes every module and distribution asked for."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self.names.add(name.partition(".")[0])

    def find_distributions(self, context: Any = None) -> list[Any]:
        if getattr(context, "name", None):
            self.names.add(context.name)
        return []

    def invalidate_caches(self) -> None:
        """importlib.metadata calls this on its finders."""


def describe(error: BaseException) -> dict[str, Any]:
    """The root exception, under wrappers such as transformers' "Failed to import"."""
    root = error
    while root.__cause__ is not None and root.__cause__.__traceback__ is not None:
        root = root.__cause__
    frames = [
        frame
        for frame in traceback.extract_tb(root.__traceback__)
        if not frame.filename.startswith(("<frozen", bytecode.__file__))
    ]
    lines = traceback.format_list(frames[-FRAMES_KEPT:])
    kind = type(root)
    module = "" if kind.__module__ == "builtins" else f"{kind.__module__}."
    summary = f"{module}{kind.__qualname__}: {str(root).strip()}"
    lines.append(summary)
    if root is not error:
        lines.append(f"\nwhich surfaced as {type(error).__name__}: {str(error).strip()}")
    return {
        "error": summary,
        "traceback": "".join(lines),
        "raised_in_probe": bool(frames) and frames[-1].filename.startswith(PROBES_FOLDER),
    }


def run(request_path: str, lookups: Lookups) -> NoReturn:
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    # Ends this process even if the runner was killed and cannot.
    signal.alarm(request["deadline"])
    inherited = patterns.compiled()
    report: dict[str, Any] = {"stage": "import"}
    try:
        script, function = request["entry"].split(":")
        probe = getattr(importlib.import_module(f"probes.{script}"), function)
        report["stage"] = "run"
        probe(Case(request["fixture"], request["assets"], request["device"], request["kind"]))
    except BaseException as error:  # some libraries report faults through SystemExit
        traceback.print_exc()
        report.update(describe(error))
    loaded = {name.partition(".")[0] for name in list(sys.modules)}
    report["looked_for"] = sorted(lookups.names | loaded)
    with open(request["report"] + ".part", "w", encoding="utf-8") as file:
        json.dump(report, file)
    os.replace(request["report"] + ".part", request["report"])
    patterns.write_new(Path(request_path + ".patterns"), inherited)
    sys.stdout.flush()
    os._exit(0)  # tearing torch down takes a second and proves nothing


def serve(lookups: Lookups) -> None:
    """Forks for each line on stdin, `import MODULE` or `run REQUEST`, and replies with one line.

    A child that imports its module takes over as the server, until it reads `leave`. One that
    cannot leaves no trace.
    """
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    patterns.keep_all()
    while (line := sys.stdin.readline()) not in ("", "leave\n"):
        verb, _, subject = line.rstrip("\n").partition(" ")
        if child := os.fork():
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if verb == "run":
                patterns.compile_from(Path(subject + ".patterns"))
            replies.write(f"{exit_code}\n")
        elif verb == "run":
            replies.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            run(subject, lookups)
        else:
            try:
                importlib.import_module(subject)
            except BaseException:
                os._exit(1)
            gc.freeze()  # or each child's collector would copy every page that was just imported
            replies.write("ready\n")
    os._exit(0)


def main(arguments: list[str]) -> None:
    if folder := os.environ.get("COMPAT_BYTECODE"):  # set by a sweep
        bytecode.keep_in(Path(folder))
        gc.set_threshold(500_000)  # collecting takes a fifth of an import and frees next to nothing
    lookups = Lookups()
    sys.meta_path.insert(0, lookups)
    del sys.argv[1:]  # frameworks read their own options from here
    if arguments[0] == "--serve":
        serve(lookups)
    else:
        run(arguments[0], lookups)
