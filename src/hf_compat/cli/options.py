"""Every command's options."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from hf_compat.api.resolving import DEFAULT_BUDGET
from hf_compat.cli import values
from hf_compat.model.errors import CompatError
from hf_compat.model.evidence import Device

Add = Callable[..., Any]
_PLAIN = ("text", "json")


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="compat",
        description="Which versions of the fine-tuning libraries work together, from real runs.",
        epilog="Exit codes: 0 verified, 1 broken, 2 usage or tool error, 3 untested.",
        allow_abbrev=False,
    )
    commands = top.add_subparsers(
        title="commands", dest="command", required=True, metavar="COMMAND"
    )

    def command(name: str, summary: str, handler: str, formats: Sequence[str] = ()) -> Add:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=_imported_late(handler))
        add = sub.add_argument_group("common options").add_argument
        if formats:
            add("--format", type=str.lower, choices=formats, default=formats[0])
            add("-o", "--output", type=Path, metavar="FILE", help="write to FILE")
        add("--device", type=str.lower, choices=get_args(Device), default="cpu")
        add("--results", type=Path, metavar="DIR", help="use this store alone")
        return sub.add_argument

    for_pip, for_ci = ("requirements", "constraints"), ("markdown", "github", "sarif")
    _resolve(command("resolve", "the best verified stack", "answering.resolve", _PLAIN + for_pip))
    _check(command("check", "the verdict on your own versions", "checking.check", _PLAIN + for_ci))
    _diagnose(command("diagnose", "from a traceback to its remedy", "diagnosing.diagnose", _PLAIN))
    summary = "faults in a checkpoint and its data"
    _preflight(command("preflight", summary, "preflighting.preflight", _PLAIN))

    add = command("list", "browse the matrix", "answering.list_items", _PLAIN)
    add("kind", type=str.lower, choices=["models", "tasks", "breakages", "stacks"])
    add = command("explain", "the evidence for an id", "answering.explain", _PLAIN)
    add("id", metavar="ID", help="a stack, model, task, probe, pitfall, breakage or failure")

    _sweep(command("sweep", "run the planned stacks that lack results", "running.sweep"))
    _audit(command("audit", "repeat a sample of a sweep in fresh processes", "running.audit"))
    add = command("merge", "add other stores' results to yours", "merging.merge")
    add("sources", nargs="+", type=Path, metavar="DIR", help="stores to copy from")
    _publishing(command)
    return top


def _imported_late(handler: str) -> Callable[[Namespace], int]:
    """No command waits for another's imports, some of which would triple its time."""
    module, function = handler.split(".")

    def run(options: Namespace) -> int:
        if module == "running" and os.name != "posix":
            raise CompatError("probes need Linux or macOS; on Windows, use WSL.")
        return int(getattr(import_module(f"hf_compat.cli.{module}"), function)(options))

    return run


def _repeatable(add: Add, *flags: str, **options: str) -> None:
    add(*flags, action="append", default=[], **options)


def _files(add: Add, help: str) -> None:
    _repeatable(add, "-r", "--requirement", dest="requirements", metavar="FILE", help=help)


def _question(add: Add, tasks: str, python: str) -> None:
    add("--model", help="a family, a Hub id or a checkpoint's folder (default: llama)")
    add("--trust-remote-code", action="store_true", help="let --run execute the model's own code")
    _repeatable(add, "--task", help=f"repeat it if several must hold (default: {tasks})")
    add("--variant", help="one revision of the model's code (default: all)")
    add("--framework", help="llamafactory or xtuner")
    add("--python", metavar="X.Y", help=python)
    add("--platform", help="such as linux-x86_64 (default: this machine's)")


def _resolve(add: Add) -> None:
    _question(add, "lora", "allow no other Python (default: prefer the active one)")
    _repeatable(add, "--with", dest="holds", metavar="SPEC", help="hold a version")
    _files(add, "hold the tracked versions in this file")
    add("--run", action="store_true", help="if none is known, search for a stack that works")
    budget = "how long --run may search (default: 10m)"
    add("--budget", type=values.seconds, default=DEFAULT_BUDGET, metavar="T", help=budget)


def _check(add: Add) -> None:
    _files(add, "requirements, a lock or a pasted list; - for stdin (default: the project's)")
    add("--env", metavar="PYTHON", help="an interpreter, or an environment's folder")
    _question(add, "all that the packages can do", "default: the input's, or the active one")
    _repeatable(add, "--upgrade", metavar="SPEC", help="check what this upgrade would give")
    add("--baseline", metavar="FILE", help="the versions before a change; only a regression fails")
    _repeatable(add, "--keep", metavar="NAME", help="a package that the fix should leave alone")
    _repeatable(add, "--ignore", metavar="ID", help="a finding or warning to set aside")
    add("--allow-untested", action="store_true", help="exit with 0, not 3, if untested")
    add("--run", action="store_true", help="install and probe whatever is not verified")
    add("--script", metavar="FILE", help="with --run, your own smoke test must pass too")


def _versions(add: Add) -> None:
    _files(add, "your versions, as for check")
    add("--env", metavar="PYTHON", help="your versions, from an interpreter or environment")
    add("--python", metavar="X.Y", help="default: the input's, or the active one")


def _diagnose(add: Add) -> None:
    add("log", nargs="?", default="-", metavar="LOG", help="a file, or - for stdin (the default)")
    _versions(add)


def _preflight(add: Add) -> None:
    add("checkpoint", metavar="CHECKPOINT", help="a folder or a Hub id")
    add("--data", metavar="FILE", help="a JSON, JSON Lines or parquet file, or a folder of them")
    add("--media-dir", metavar="DIR", help="where the data's relative paths start")
    add("--adapter", metavar="CHECKPOINT", help="an adapter that you will load on top")
    _repeatable(add, "--task", help="what you will run (default: any kind of training)")
    _versions(add)


def _sweep(add: Add) -> None:
    _repeatable(add, "--plan", help="a plan, or a stack's id or tag (default: all)")
    _repeatable(add, "--narrow", metavar="TEXT", help="narrow breakages whose id or error has TEXT")
    add(
        "--jobs", type=values.positive, default=1, metavar="N", help="stacks at a time (default: 1)"
    )
    add("--budget", type=values.seconds, metavar="T", help="start no probe after 20m or 2h, say")
    add("--shard", type=values.shard, metavar="I/N", help="run part I of N, for compat merge")
    add("--disk-budget", type=values.size, metavar="SIZE", help="keep downloads near 12G, say")
    add("--dry-run", action="store_true", help="list the stacks in order, and run nothing")


def _audit(add: Add) -> None:
    add("--stack", metavar="ID", help="repeat all of this stack's checks instead")
    add("--stacks", type=values.positive, default=5, metavar="N", help="how many (default: 5)")
    add("--checks", type=values.positive, default=10, metavar="N", help="on each (default: 10)")
    add("--seed", type=int, help="makes the sample repeatable")


def _publishing(command: Callable[..., Add]) -> None:
    summary, formats = "the best stack for each model and task", ("markdown", "csv", "json")
    add = command("table", summary, "publishing.table", formats)
    _repeatable(add, "--task", help="a column; repeatable (default: all)")
    add("--into", type=Path, metavar="FILE", help="replace the marked table in a Markdown file")
    add = command("report", "what broke and was mended", "publishing.report", ("markdown", "json"))
    add("--baseline", type=Path, required=True, metavar="DIR", help="the store as it was before")
    add = command("site", "write the static site", "publishing.site")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write it")
    add = command("serve", "serve the site and the JSON routes", "publishing.serve")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", type=values.port, default=8000, help="default: 8000; 0 takes any that is free")
    add = command("update", "fetch a published matrix", "publishing.update")
    add("--from", dest="source", required=True, metavar="URL_OR_DIR", help="a site, or a store")
