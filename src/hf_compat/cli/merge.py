"""The `merge` command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hf_compat import locations
from hf_compat.cli import options as shared
from hf_compat.evidence import merging


def merge_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("sources", nargs="+", type=Path, metavar="DIR", help="stores to copy from")


def merge_command(options: Namespace) -> int:
    target = options.results.expanduser() if options.results else locations.user_results()
    added = merging.merge([source.expanduser() for source in options.sources], target)
    print(f"{added} runs added to {target}.")
    return 0
