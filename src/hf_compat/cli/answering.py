"""The commands that read the evidence: resolve, list and explain."""

import sys
from argparse import Namespace
from collections.abc import Sequence

import hf_compat as api
from hf_compat.cli import formats, text
from hf_compat.cli.output import emit, tell
from hf_compat.model.answers import EXIT_CODES, ModelItem, StackItem, TaskItem
from hf_compat.model.breakages import Breakage

RESOLUTION_FORMATS = {
    "text": text.resolution,
    "json": formats.as_json,
    "requirements": formats.requirements,
    "constraints": formats.constraints,
}


def resolve(options: Namespace) -> int:
    answer = api.resolve(
        "llama" if options.model is None else options.model,
        options.task or ["lora"],
        holds=options.holds,
        requirements=options.requirements,
        run=options.run,
        trust_remote_code=options.trust_remote_code,
        budget=options.budget,
        progress=tell,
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
        emit(RESOLUTION_FORMATS[options.format](answer), options.output)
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
        emit(formats.as_json({"items": items}), options.output)
    else:
        emit(text.listing(items), options.output)
    return 0


def explain(options: Namespace) -> int:
    explained = api.explain(options.id, device=options.device, results=options.results)
    render = formats.as_json if options.format == "json" else text.explanation
    emit(render(explained), options.output)
    return 0
