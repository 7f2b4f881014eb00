"""The `compat` command: its options, and the one place where errors become exit codes."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from hf_compat.cli import answering, values
from hf_compat.model.errors import CompatError
from hf_compat.model.evidence import Device
from hf_compat.store import locations
from hf_compat.store.merging import merge


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CompatError, OSError) as error:
        print(f"compat: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="compat",
        description="Which versions of the fine-tuning libraries work together, from real runs.",
        epilog="Exit codes: 0 verified, 1 broken, 2 usage or tool error, 3 untested.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(
        title="commands", dest="command", required=True, metavar="COMMAND"
    )

    def command(
        name: str, summary: str, run: object, formats: Sequence[str] = ()
    ) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run)
        common = sub.add_argument_group("common options")
        if formats:
            common.add_argument("--format", type=str.lower, choices=formats, default="text")
            common.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to FILE")
        common.add_argument("--device", type=str.lower, choices=get_args(Device), default="cpu")
        common.add_argument("--results", type=Path, metavar="DIR", help="use this store alone")
        return sub

    formats = list(answering.RESOLUTION_FORMATS)
    add = command("resolve", "the best verified stack", answering.resolve, formats).add_argument
    add("--model", default="llama", help="a family or a Hub id (default: llama)")
    add("--task", action="append", help="repeat it if several must hold (default: lora)")
    add("--with", action="append", dest="holds", default=[], metavar="SPEC", help="hold a version")
    add("--variant", help="one revision of the model's code (default: all must pass)")
    add("--framework", help="llamafactory or xtuner")
    add("--python", metavar="X.Y", help="allow no other Python (default: prefer the active one)")
    add("--platform", help="such as linux-x86_64 (default: this machine's)")

    add = command("list", "browse the matrix", answering.list_items, ["text", "json"]).add_argument
    add("kind", type=str.lower, choices=["models", "tasks", "breakages", "stacks"])

    add = command(
        "explain", "the evidence for an id", answering.explain, ["text", "json"]
    ).add_argument
    add("id", metavar="ID", help="a stack, model, task, probe, pitfall, breakage or failure")

    add = command("sweep", "run the declared stacks that lack results", _run_probes).add_argument
    add(
        "--plan", action="append", default=[], help="a stack's id or tag; repeatable (default: all)"
    )
    add(
        "--jobs", type=values.positive, default=1, metavar="N", help="stacks at a time (default: 1)"
    )
    add(
        "--budget",
        type=values.seconds,
        metavar="T",
        help="start no probe after 90s, 20m or 2h, say",
    )
    add(
        "--shard",
        type=values.shard,
        metavar="I/N",
        help="run part I of N; compat merge joins the parts",
    )
    add(
        "--disk-budget",
        type=values.size,
        metavar="SIZE",
        help="evict old downloads to stay near 12G, say",
    )
    add("--dry-run", action="store_true", help="list the stacks in order, and run nothing")

    add = command(
        "audit", "repeat a sample of a sweep in fresh processes", _run_probes
    ).add_argument
    add("--stack", metavar="ID", help="repeat all of this stack's checks instead")
    add(
        "--stacks",
        type=values.positive,
        default=5,
        metavar="N",
        help="stacks to sample (default: 5)",
    )
    add(
        "--checks",
        type=values.positive,
        default=10,
        metavar="N",
        help="checks on each (default: 10)",
    )
    add("--seed", type=int, help="makes the sample repeatable")

    add = command("merge", "add other stores' results to yours", _merge).add_argument
    add("sources", nargs="+", type=Path, metavar="DIR", help="stores to copy from")
    return parser


def _merge(options: Namespace) -> int:
    target = options.results.expanduser() if options.results else locations.user_results()
    added = merge([source.expanduser() for source in options.sources], target)
    print(f"{added} runs added to {target}.")
    return 0


def _run_probes(options: Namespace) -> int:
    if os.name != "posix":
        raise CompatError("probes need Linux or macOS; on Windows, use WSL.")
    from hf_compat.cli import running  # its imports would triple every other command's start-up

    return running.sweep(options) if options.command == "sweep" else running.audit(options)
