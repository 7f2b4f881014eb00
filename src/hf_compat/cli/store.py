"""The commands that add to a store: merge and update."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hf_compat import locations
from hf_compat.cli import options as shared
from hf_compat.errors import ToolError, UsageError
from hf_compat.index.lookup import check_index
from hf_compat.store import merging, published

_ARCHIVE = "data/results.zip"


def merge_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("sources", nargs="+", type=Path, metavar="DIR", help="stores to copy from")


def merge_command(options: Namespace) -> int:
    target = options.results.expanduser() if options.results else locations.user_results()
    added = merging.merge([source.expanduser() for source in options.sources], target)
    print(f"{added} runs added to {target}.")
    return 0


def update_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("--from", dest="source", metavar="URL_OR_DIR", help="a site or a store (default: the last)")


def update_command(options: Namespace) -> int:
    source = published.last_source() if options.source is None else options.source
    if not source:
        raise UsageError("say where to fetch from with --from. Later updates remember it.")
    if options.results:
        raise UsageError("update writes to COMPAT_HOME. To add to another store, use compat merge.")
    if source.startswith(("http://", "https://")):
        count = _from_url(
            source
            if source.endswith(".zip")
            else f"{source.removesuffix('index.html').rstrip('/')}/{_ARCHIVE}"
        )
    else:
        path = Path(source).expanduser()
        if not os.path.exists(path):
            raise UsageError(
                f"--from takes a site's URL, its folder or a store, and there is no {source}."
            )
        count = published.install(
            path / _ARCHIVE if (path / _ARCHIVE).exists() else path, source, check_index
        )
        source = str(path.absolute())
    published.remember(source)
    print(f"{count} runs fetched. Answers now use them too.")
    return 0


def _from_url(url: str) -> int:
    import requests

    with tempfile.TemporaryFile() as file:
        try:
            with requests.get(url, stream=True, timeout=60) as response:
                response.raise_for_status()
                for chunk in response.iter_content(2**20):
                    if file.write(chunk) and file.tell() > published.LARGEST_MATRIX:
                        raise ToolError(f"{url} is larger than the limit of 1 GB.")
        except requests.RequestException as error:
            raise ToolError(f"cannot fetch the matrix: {error}") from error
        return published.install(file, url, check_index)
