"""The `preflight` command."""

from argparse import ArgumentParser, Namespace

from rich.console import Console
from rich.progress import Progress

import hf_compat
from hf_compat.answers import FileFinding, Preflight
from hf_compat.cli import options as shared
from hf_compat.cli.output import emit
from hf_compat.formats import documents
from hf_compat.formats.layout import printable, section


def preflight_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, shared.PLAIN)
    add("checkpoint", metavar="CHECKPOINT", help="a folder or a Hub id")
    add("--data", metavar="FILE", help="a JSON, CSV, parquet or Arrow file, or a folder of them")
    add("--media-dir", metavar="DIR", help="where the data's relative paths start")
    add("--adapter", metavar="CHECKPOINT", help="an adapter that you will load on top")
    shared.repeatable(parser, "--task", help="what you will run (default: any kind of training)")
    shared.versions(parser)


def preflight_command(options: Namespace) -> int:
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not (options.data and console.is_terminal)
    ) as bar:
        task = bar.add_task("rows", total=1)
        answer = hf_compat.preflight(
            options.checkpoint,
            data=options.data,
            media_dir=options.media_dir,
            adapter=options.adapter,
            tasks=options.task,
            requirements=options.requirements,
            env=options.env,
            python=options.python,
            progress=lambda share: bar.update(task, completed=share),
            device=options.device,
            results=options.results,
        )
    emit((documents.as_json if options.format == "json" else _render)(answer), options.output)
    return 1 if answer.findings else 0


def _render(answer: Preflight) -> str:
    count = len(answer.findings)
    subject = answer.checkpoint + ("" if answer.rows is None else f" and {answer.rows:,} rows")
    heading = f"{count or 'no'} finding{'s' * (count != 1)} in {printable(subject)}"
    blocks = [[heading], *map(_finding, answer.findings), section("Note", answer.notes)]
    return "\n\n".join("\n".join(each) for each in blocks if each) + "\n"


def _finding(finding: FileFinding) -> list[str]:
    rows = ", ".join(map(str, finding.rows)) + (
        ", ..." if finding.count > len(finding.rows) else ""
    )
    return [
        f"{finding.id}: {printable(finding.where)}",
        *section("Fault", [finding.summary]),
        *section("Rows", ([f"{finding.count:,} in all: {rows}"] if finding.rows else [])),
        *section("Fix", [finding.fix]),
    ]
