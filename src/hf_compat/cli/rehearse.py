"""The `rehearse` command."""

import signal
import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from hf_compat.cli import options as shared
from hf_compat.cli.output import add_to_job_summary, emit, tell
from hf_compat.formats import documents, rehearsal
from hf_compat.rehearsal.api import DEFAULT_MEMORY, DEFAULT_TIMEOUT, rehearse

FORMATS = ("text", "json", "markdown", "html", "github")


def rehearse_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    parser.description = "Executes your training command on a tiny model, on this machine's CPU."
    shared.common(parser, FORMATS)
    shared.versions(parser)
    add("--baseline", metavar="FILE", help="older versions to compare with, or their environment")
    shared.upgrade(parser, "compare with this upgrade")
    add("--bisect", action="store_true", help="find the release that brought a change")
    stand_in_options(parser)
    add("--timeout", type=shared.seconds, default=DEFAULT_TIMEOUT, metavar="T", help="default: 10m")
    add("--memory", type=shared.size, default=DEFAULT_MEMORY, metavar="SIZE", help="default: 8G")
    add("words", nargs=REMAINDER, metavar="-- COMMAND", help="as you would type it")


def stand_in_options(parser: ArgumentParser) -> None:
    instead = "for one that cannot be had; or NAME=OTHER for that one"
    shared.repeatable(parser, "--model", help=f"a folder or Hub id, {instead}")
    shared.repeatable(parser, "--data", help=f"a file or Hub id, {instead}")


def rehearse_command(options: Namespace) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the command is stopped too
    answer = rehearse(
        options.words[1:] if options.words[:1] == ["--"] else options.words,
        requirements=options.requirements,
        env=options.env,
        python=options.python,
        baseline=options.baseline,
        upgrade=options.upgrade,
        model=options.model,
        data=options.data,
        bisect=options.bisect,
        timeout=options.timeout,
        memory=options.memory,
        progress=tell,
        results=options.results,
    )
    renderers = {"json": documents.as_json, "markdown": rehearsal.markdown, "html": rehearsal.html}
    render = renderers.get(options.format)
    emit(render(answer) if render else rehearsal.text(answer, options.verbose), options.output)
    if options.format == "github":
        add_to_job_summary(rehearsal.markdown(answer))
    return answer.exit_code
