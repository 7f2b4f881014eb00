"""The `compat` command, and the one place where errors become exit codes."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module

from hf_compat.cli.output import tell, tolerate_any_encoding
from hf_compat.errors import CompatError

# Each command's module has the functions NAME_options and NAME_command.
COMMANDS = {
    "resolve": ("resolve", "the best stack for a model and task"),
    "check": ("check", "the verdict on your own versions"),
    "rehearse": ("rehearse", "run your own training command on a tiny model"),
    "migrate": ("migrate", "move a project to the newest libraries"),
    "diagnose": ("diagnose", "from a traceback to its remedy"),
    "preflight": ("preflight", "faults in a checkpoint and its data"),
    "symbol": ("symbols", "which releases have a name"),
    "list": ("browse", "browse the matrix"),
    "explain": ("browse", "the evidence for an id"),
    "sweep": ("sweep", "run the planned stacks that lack results"),
    "audit": ("sweep", "repeat a sample of a sweep in fresh processes"),
    "measure": ("sweep", "run the behaviour probes on the releases that lack values"),
    "index": ("symbols", "read the releases that the symbol index lacks"),
    "merge": ("store", "add other stores' results to yours"),
    "table": ("publish", "the best stack for each model and task"),
    "report": ("publish", "what broke and was mended"),
    "site": ("publish", "write the static site"),
    "serve": ("publish", "serve the site and the JSON routes"),
    "update": ("store", "fetch a published matrix"),
}


def add_options(name: str, parser: ArgumentParser) -> None:
    module_name = COMMANDS[name][0]
    if module_name == "sweep" and os.name != "posix":
        raise CompatError("probes need Linux or macOS; on Windows, use WSL.")
    module = import_module(f"hf_compat.cli.{module_name}")
    getattr(module, f"{name}_options")(parser)
    parser.set_defaults(handler=getattr(module, f"{name}_command"))


def parse(arguments: Sequence[str]) -> Namespace:
    """Only the command that was typed is imported: some would triple another's time."""
    top = ArgumentParser(
        prog="compat",
        description="Which versions of the fine-tuning libraries work together, from real runs.",
        epilog="Exit codes: 0 verified, 1 broken, 2 usage or tool error, 3 untested.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="store_true", help="show the version and evidence's date")
    top.add_argument("-v", "--verbose", dest="logs", action="store_true", help="log each step")
    commands = top.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    typed = next((each for each in arguments if not each.startswith("-")), None)
    # The others are listed only in the top's help and errors.
    is_first = bool(arguments) and arguments[0] in COMMANDS
    for name in arguments[:1] if is_first else COMMANDS:
        summary = COMMANDS[name][1]
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == typed:
            add_options(name, parser)
    # argparse would take the command after -- for more paths.
    end = arguments.index("--") if typed == "migrate" and "--" in arguments else len(arguments)
    options = top.parse_args(arguments[:end], Namespace(words=arguments[end + 1 :]))
    if options.version:
        options.handler = import_module("hf_compat.cli.version").version_command
    elif options.command is None:
        top.error("the following arguments are required: COMMAND")
    options.verbose = options.logs or getattr(options, "verbose", False)
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(500_000)  # evidence is many small objects, and none of it is garbage
    tolerate_any_encoding()
    verbose = False
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        if verbose := options.verbose:
            from hf_compat.log import show_steps

            show_steps(tell)
        return int(options.handler(options))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CompatError, OSError) as error:
        tell(f"compat: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python's own exit code would be 1, which says `broken`
        tell(f"compat: internal error, which says nothing of your versions: {error!r}")
        tell(_traceback() if verbose else "Repeat it with -v, and report the output.")
        return 2


def _traceback() -> str:
    import traceback

    return traceback.format_exc()
