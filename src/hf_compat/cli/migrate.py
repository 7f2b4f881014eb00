"""The `migrate` command."""

from argparse import ArgumentParser, Namespace

from hf_compat.cli import options as shared
from hf_compat.cli.output import emit, tell
from hf_compat.cli.rehearse import stand_in_options
from hf_compat.commands.migrate import migrate
from hf_compat.errors import UsageError
from hf_compat.formats import documents, migration


def migrate_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, shared.PLAIN)
    add("paths", nargs="*", metavar="PATH", help="files or folders (default: the project)")
    shared.versions(parser)
    shared.repeatable(parser, "--to", metavar="SPEC", help="or a file (default: the newest)")
    add("--write", action="store_true", help="apply the edits")
    add("--unsafe", action="store_true", help="also make edits that may change the result")
    add("--run", action="store_true", help="rehearse the command after --, before and after")
    stand_in_options(parser)


def migrate_command(options: Namespace) -> int:
    if options.run != bool(options.words):
        raise UsageError("--run goes with a command, as in: --run -- python train.py")
    answer = migrate(
        options.paths,
        requirements=options.requirements,
        env=options.env,
        to=options.to,
        python=options.python,
        write=options.write,
        unsafe=options.unsafe,
        run=options.words,
        model=options.model,
        data=options.data,
        progress=tell,
        results=options.results,
    )
    is_json = options.format == "json"
    emit(
        documents.as_json(answer) if is_json else migration.text(answer, options.verbose),
        options.output,
    )
    return answer.exit_code
