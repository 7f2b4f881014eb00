"""The `symbol` and `index` commands."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import hf_compat as api
from hf_compat.answers import EXIT_CODES
from hf_compat.cli import options as shared
from hf_compat.cli.output import emit, tell
from hf_compat.commands import symbol
from hf_compat.formats import documents
from hf_compat.index.manifest import SHIPPED


def symbol_options(parser: ArgumentParser) -> None:
    shared.common(parser, shared.PLAIN)
    parser.add_argument("name", metavar="NAME", help="such as trl.SFTConfig.max_seq_length")


def symbol_command(options: Namespace) -> int:
    history = api.symbol(options.name)
    render = documents.as_json if options.format == "json" else symbol.as_text
    emit(render(history), options.output)
    return 0 if history.present else EXIT_CODES["untested"]


def index_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("packages", nargs="*", metavar="PACKAGE", help="default: all, with the neighbours")
    add("--into", type=Path, default=SHIPPED, metavar="DIR", help="default: results/symbols")
    shared.repeatable(
        parser, "--relink", metavar="GROUP", help="tasks or a neighbour; fetch no list"
    )
    add("-v", "--verbose", action="store_true", help="log each step")


def index_command(options: Namespace) -> int:
    from hf_compat.catalog.loading import load_catalog
    from hf_compat.index.extract.update import update_index
    from hf_compat.linker.update import relink

    catalog = load_catalog()
    added = [] if options.relink else update_index(options.into, catalog, options.packages, tell)
    linked = relink(options.into, catalog, tell, options.relink)
    print(f"New releases read: {len(added)}. Groups linked: {len(linked)}.")
    return 0
