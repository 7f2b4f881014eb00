"""The commands that read the evidence: resolve, list and explain."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from hf_compat import api
from hf_compat.cli import formats, text
from hf_compat.model.answers import ModelItem, StackItem, TaskItem
from hf_compat.model.breakages import Breakage
from hf_compat.model.errors import DataError
from hf_compat.store.files import write_atomically

EXIT_CODES = {"verified": 0, "broken": 1, "untested": 3}
RESOLUTION_FORMATS = {
    "text": text.resolution,
    "json": formats.as_json,
    "requirements": formats.requirements,
    "constraints": formats.constraints,
}


def resolve(options: Namespace) -> int:
    answer = api.resolve(
        options.model,
        options.task or ["lora"],
        holds=options.holds,
        variant=options.variant,
        framework=options.framework,
        python=options.python,
        platform=options.platform,
        device=options.device,
        results=options.results,
    )
    for_pip = options.format in ("requirements", "constraints")
    if for_pip and not answer.pins:
        # An empty file would install or constrain nothing, and might replace a good one.
        sys.stderr.write(text.resolution(answer))
    else:
        _emit(RESOLUTION_FORMATS[options.format](answer), options.output)
    return EXIT_CODES[answer.verdict]


def list_items(options: Namespace) -> int:
    items: Sequence[ModelItem | TaskItem | StackItem | Breakage]
    if options.kind == "models":
        items = api.list_models()
    elif options.kind == "tasks":
        items = api.list_tasks()
    elif options.kind == "stacks":
        items = api.list_stacks(device=options.device, results=options.results)
    else:
        items = api.list_breakages(device=options.device, results=options.results)
    if options.format == "json":
        _emit(formats.as_json({"items": items}), options.output)
    else:
        _emit(text.listing(items), options.output)
    return 0


def explain(options: Namespace) -> int:
    explained = api.explain(options.id, device=options.device, results=options.results)
    render = formats.as_json if options.format == "json" else text.explanation
    _emit(render(explained), options.output)
    return 0


def _emit(content: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        sys.stdout.write(content)
        sys.stdout.flush()
    elif output.exists() and not output.is_file():  # /dev/null or a pipe must not be replaced
        try:
            output.write_text(content, encoding="utf-8")
        except OSError as error:
            raise DataError(f"cannot write {output}: {error.strerror}") from error
    else:
        write_atomically(output.resolve(), content.encode())
