"""The commands that publish the matrix: table, report, site and serve."""

import socket
from argparse import ArgumentParser, Namespace
from pathlib import Path

import hf_compat
from hf_compat.cli import options as shared
from hf_compat.cli import options as values
from hf_compat.cli.output import emit, tell
from hf_compat.commands.browse.changes import changes
from hf_compat.errors import ToolError, UsageError
from hf_compat.formats import documents, tables
from hf_compat.inputs.text import read_text
from hf_compat.question.options import open_store

_START, _END = "<!-- compat table -->\n", "<!-- /compat table -->"


def table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, tables.FORMATS)
    shared.repeatable(parser, "--task", help="a column; repeatable (default: all)")
    add("--into", type=Path, metavar="FILE", help="replace the marked table in a Markdown file")


def table_command(options: Namespace) -> int:
    rows = hf_compat.table(options.task, device=options.device, results=options.results)
    if options.into is None:
        emit(tables.FORMATS[options.format](rows), options.output)
        return 0
    before, _, rest = read_text(str(options.into)).partition(_START)
    if _END not in rest:
        raise UsageError(f"{options.into} needs the lines {_START.strip()} and {_END}.")
    emit(before + _START + tables.markdown(rows) + rest[rest.index(_END) :], options.into)
    return 0


def report_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, ("markdown", "json"))
    add("--baseline", type=Path, required=True, metavar="DIR", help="the store as it was before")


def report_command(options: Namespace) -> int:
    before, after = (open_store(e, options.device) for e in (options.baseline, options.results))
    found = changes(before.evidence(), after.evidence())
    emit((documents.as_json if options.format == "json" else tables.changes)(found), options.output)
    return 0


def site_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write it")


def site_command(options: Namespace) -> int:
    from hf_compat.web.site import pages, writing

    count = writing.write(pages.Site(open_store(options.results, options.device)), options.output)
    print(f"{count} files written. Open {options.output / 'index.html'}.")
    return 0


def serve_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("--host", default="127.0.0.1", help="default: 127.0.0.1")
    add("--port", type=values.port, default=8000, help="default: 8000; 0 takes any that is free")


def serve_command(options: Namespace) -> int:
    try:
        import uvicorn

        from hf_compat.web.service.app import create_app
    except ModuleNotFoundError as error:
        raise ToolError("serve needs its extra: pip install 'hf-compat[serve]'") from error
    app = create_app(options.results, options.device)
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
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    return 0
