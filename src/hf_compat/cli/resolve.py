"""The `resolve` command."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import hf_compat as api
from hf_compat.answers import exit_code
from hf_compat.cli import options as shared
from hf_compat.cli import options as values
from hf_compat.cli.output import emit, tell
from hf_compat.commands.resolve.api import DEFAULT_BUDGET
from hf_compat.formats import documents, text

RESOLUTION_FORMATS = {
    "json": documents.as_json,
    "requirements": documents.requirements,
    "constraints": documents.constraints,
}


def resolve_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, ("text", *RESOLUTION_FORMATS))
    shared.question(parser, "lora", "allow no other Python (default: prefer the active one)")
    shared.repeatable(parser, "--with", dest="holds", metavar="SPEC", help="hold a version")
    shared.files(parser, "hold the tracked versions in this file")
    add("--project", metavar="DIR", help="lock all that this repository needs to train")
    shared.repeatable(parser, "--entry", metavar="FILE", help="the project's script to lock for")
    shared.repeatable(parser, "--exclude", metavar="GLOB", help="the project's files to pass over")
    shared.repeatable(parser, "--data", help="for --run: data in place of what cannot be had")
    add("--cuda", metavar="X.Y", help="keep to torch releases with this build, or cpu")
    add("--run", action="store_true", help="run an untested answer, and go on until one works")
    budget = "how long --run may search (default: 10m)"
    add("--budget", type=values.seconds, default=DEFAULT_BUDGET, metavar="T", help=budget)


def _project_here(options: Namespace) -> Path | None:
    """A bare `resolve` is about the project that it is typed in, if that uses the libraries."""
    given = (options.model, options.task, options.script, options.requirements, options.holds)
    if any((*given, options.framework, options.cuda, options.extra, options.group)):
        return None
    from hf_compat.inputs import project

    return project.root() if options.exclude or project.uses_libraries() else None


def resolve_command(options: Namespace) -> int:
    answer = api.resolve(
        options.model,
        options.task or None,
        holds=options.holds,
        requirements=options.requirements,
        extras=options.extra,
        groups=options.group,
        script=options.script,
        project=options.project or _project_here(options),
        entries=options.entry,
        exclude=options.exclude,
        data=options.data,
        cuda=options.cuda,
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
    elif options.format == "text":
        emit(text.resolution(answer, options.verbose), options.output)
    else:
        emit(RESOLUTION_FORMATS[options.format](answer), options.output)
    return exit_code(answer.verdict, answer.outlook, options.accept)
