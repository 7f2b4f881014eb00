"""The commands that publish the matrix and fetch it: table, report, site, serve and update."""

import socket
import tempfile
from argparse import Namespace
from pathlib import Path

import hf_compat
from hf_compat.advisor.overview.changes import changes
from hf_compat.api.options import open_library
from hf_compat.cli import formats, tables
from hf_compat.cli.output import emit, tell
from hf_compat.inputs.text import read_text
from hf_compat.model.errors import ToolError, UsageError
from hf_compat.store import published

_ARCHIVE = "data/results.zip"
_START, _END = "<!-- compat table -->\n", "<!-- /compat table -->"


def table(options: Namespace) -> int:
    rows = hf_compat.table(options.task, device=options.device, results=options.results)
    if options.into is None:
        emit(tables.FORMATS[options.format](rows), options.output)
        return 0
    before, _, rest = read_text(str(options.into)).partition(_START)
    if _END not in rest:
        raise UsageError(f"{options.into} needs the lines {_START.strip()} and {_END}.")
    emit(before + _START + tables.markdown(rows) + rest[rest.index(_END) :], options.into)
    return 0


def report(options: Namespace) -> int:
    before, after = (open_library(e, options.device) for e in (options.baseline, options.results))
    found = changes(before.knowledge(), after.knowledge())
    emit((formats.as_json if options.format == "json" else tables.changes)(found), options.output)
    return 0


def site(options: Namespace) -> int:
    from hf_compat.site import pages, writing

    count = writing.write(pages.Site(open_library(options.results, options.device)), options.output)
    print(f"{count} files written. Open {options.output / 'index.html'}.")
    return 0


def serve(options: Namespace) -> int:
    try:
        import uvicorn

        from hf_compat.service.app import create_app
    except ModuleNotFoundError as error:
        raise ToolError("serve needs its extra: pip install 'hf-compat[serve]'") from error
    open_library(options.results, options.device).knowledge(())  # a damaged store stops it here
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise ToolError(
            f"cannot listen on {options.host}:{options.port}: {error.strerror}"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{options.host}]" if ":" in options.host else options.host
    tell(f"Serving on http://{host}:{listener.getsockname()[1]}/")
    config = uvicorn.Config(create_app(options.results, options.device), log_level="warning")
    uvicorn.Server(config).run([listener])
    return 0


def update(options: Namespace) -> int:
    source = options.source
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
        if not path.exists():
            raise UsageError(
                f"--from takes a site's URL, its folder or a store, and there is no {source}."
            )
        count = published.install(path / _ARCHIVE if (path / _ARCHIVE).exists() else path, source)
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
        return published.install(file, url)
