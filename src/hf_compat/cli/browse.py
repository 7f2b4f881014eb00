"""The `list` and `explain` commands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import hf_compat as api
from hf_compat.answers import ModelItem, StackItem, TaskItem
from hf_compat.cli import options as shared
from hf_compat.cli.output import emit
from hf_compat.formats import documents, text
from hf_compat.rules.rule import Rule


def list_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, shared.PLAIN)
    add("kind", type=str.lower, choices=["models", "tasks", "breakages", "stacks"])


def list_command(options: Namespace) -> int:
    items: Sequence[ModelItem | TaskItem | StackItem | Rule]
    if options.kind == "models":
        items = api.list_models()
    elif options.kind == "tasks":
        items = api.list_tasks()
    elif options.kind == "stacks":
        items = api.list_stacks(device=options.device, results=options.results)
    else:
        items = api.list_breakages(device=options.device, results=options.results)
    if options.format == "json":
        emit(documents.as_json({"items": items}), options.output)
    else:
        emit(text.listing(items), options.output)
    return 0


def explain_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, shared.PLAIN)
    add("id", metavar="ID", help="a stack, model, task, probe, pitfall, breakage or failure")
    add("releases", nargs="?", default="", metavar="OLD..NEW", help="if ID is a package")


def explain_command(options: Namespace) -> int:
    explained = api.explain(
        options.id, options.releases, device=options.device, results=options.results
    )
    if options.format == "json":
        emit(documents.as_json(explained), options.output)
    else:
        emit(text.explanation(explained, options.verbose), options.output)
    return 0
