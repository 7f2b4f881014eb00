"""The routes. No request runs a probe, installs anything, or reads a file or URL that it names."""

import mimetypes
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hf_compat.answers import as_document
from hf_compat.commands import paste as pasting
from hf_compat.commands import symbol as symbols
from hf_compat.commands.browse import between
from hf_compat.commands.browse.table import badge
from hf_compat.commands.check import api as checking
from hf_compat.commands.resolve import api as resolving
from hf_compat.diagnosis import api as diagnosing
from hf_compat.errors import CompatError, UsageError
from hf_compat.store.records import Device
from hf_compat.web.service.memory import Memory
from hf_compat.web.service.middleware import BodyLimit, HeadAsGet
from hf_compat.web.service.questions import (
    CheckBody,
    DiagnoseBody,
    PasteBody,
    ResolveQuery,
    encodable,
)
from hf_compat.web.site.symbols import strip_of
from hf_compat.web.site.wording import for_the_page

# The site's pages send this header, and get the same answer ready to be shown.
_VIEW = "Compat-View"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Vary": _VIEW,
}
_ERRORS: dict[int | str, dict[str, str]] = {
    400: {"description": "The question cannot be understood; `error` names the cause"},
    413: {"description": "The body is over 10 MB"},
    503: {"description": "The results cannot be read"},
}


def _json(content: bytes, status: int = 200) -> Response:
    return Response(content, status, _HEADERS, "application/json")


def _document(answer: object) -> bytes:
    return msgspec.json.encode(as_document(answer))


def _refusal(status: int, error: str) -> Response:
    return _json(_document({"error": encodable(error)}), status)


def create_app(results: Path | None = None, device: Device = "cpu") -> FastAPI:
    # The documentation pages would load their scripts from elsewhere.
    app = FastAPI(
        title="compat", version="1", docs_url=None, redoc_url=None, responses=dict(_ERRORS)
    )
    app.add_middleware(BodyLimit, refusal=_refusal)
    app.add_middleware(HeadAsGet)
    memory = Memory(results, device)
    # A damaged store stops the service before it listens, and the first visitor does not wait.
    memory.now().page("index.html")

    def shown(request: Request, part: str, answer: object, **values: object) -> bytes:
        if _VIEW not in request.headers:
            return _document(answer)
        return _document({"html": memory.now().site.part(part, answer=answer, **values)})

    @app.get("/v1/resolve")
    def resolve(request: Request, query: Annotated[ResolveQuery, Query()]) -> Response:
        """As `compat resolve --format json`."""
        now, key = memory.now(), ("resolve", request.scope["query_string"])

        def work_out() -> bytes:
            asked = query.request(now.library)
            answer = resolving.answer(now.library, asked)
            is_helpful = _VIEW in request.headers and answer.verdict != "verified"
            nearest = now.site.nearest_pass(answer, asked.holds) if is_helpful else None
            return shown(request, "resolution", answer, nearest=nearest)

        return _json(now.remembered((*key, _VIEW in request.headers), work_out))

    @app.get("/v1/badge")
    def resolve_badge(request: Request, query: Annotated[ResolveQuery, Query()]) -> Response:
        """The verdict of /v1/resolve, in shields.io's endpoint format."""
        now, key = memory.now(), ("badge", request.scope["query_string"])

        def work_out() -> bytes:
            asked = query.request(now.library)
            return msgspec.json.encode(badge(resolving.answer(now.library, asked)))

        return _json(now.remembered(key, work_out))

    @app.post("/v1/check")
    def check(request: Request, body: CheckBody) -> Response:
        """As `compat check -r - --format json`. A range is left open, and a script is only read."""
        return _json(_document(checking.answer(memory.now().library, body.request())))

    @app.post("/v1/paste")
    def paste(request: Request, body: PasteBody) -> Response:
        """Whichever of `diagnose`, `check`, `resolve` and `migrate` the text asks for."""
        now = memory.now()
        answers = pasting.answer(now.library, now.index, encodable(body.text), body.request())
        return _json(shown(request, "paste", answers, asked=body))

    @app.get("/v1/changes")
    def changes(request: Request, package: str, old: str, new: str) -> Response:
        """As `compat explain PACKAGE OLD..NEW`."""
        now = memory.now()

        def work_out() -> bytes:
            return shown(
                request, "changes", between.changes(now.index, package, old, new)._asdict()
            )

        return _json(now.remembered((package, old, new, _VIEW in request.headers), work_out))

    @app.post("/v1/diagnose")
    def diagnose(request: Request, body: DiagnoseBody) -> Response:
        """As `compat diagnose --format json`."""
        now = memory.now()
        answer = diagnosing.answer(now.library, now.index, encodable(body.log))
        return _json(shown(request, "diagnosis", answer))

    @app.get("/v1/symbol")
    def symbol(request: Request, name: str) -> Response:
        """As `compat symbol --format json`."""
        index = memory.now().index
        answer = symbols.answer(index, name)
        if _VIEW in request.headers:
            return _json(_document({"strip": strip_of(index, answer), "similar": answer.similar}))
        return _json(_document(answer))

    @app.get("/v1/breakages")
    def breakages() -> Response:
        """As `compat list breakages --format json`."""
        return _json(_document({"items": memory.now().library.evidence().breakages}))

    @app.get("/healthz")
    def health() -> Response:
        """Whether the results can be read, and the date of the newest."""
        newest = memory.now().library.newest_evidence
        return _json(_document({"status": "ok", "newest_evidence": newest}))

    @app.exception_handler(CompatError)
    def explain_error(request: Request, error: CompatError) -> Response:
        words = for_the_page(str(error)) if _VIEW in request.headers else ""
        return _refusal(400 if isinstance(error, UsageError) else 503, words or str(error))

    @app.exception_handler(RequestValidationError)
    def explain_invalid(request: Request, error: RequestValidationError) -> Response:
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        return _refusal(400, "; ".join(causes)[:1000])

    @app.exception_handler(HTTPException)
    def page_or_refusal(request: Request, error: HTTPException) -> Response:
        """What no route has may be a file of the site. Its name is looked up, and never opened."""
        name = request.scope["path"].removeprefix("/") or "index.html"
        if error.status_code != 404 or request.method != "GET" or name.startswith("v1/"):
            refusal = _refusal(error.status_code, error.detail)
            refusal.headers.update(error.headers or {})
            return refusal
        try:
            now = memory.now()
            if name in now.site.files:
                return Response(now.page(name), 200, _HEADERS, mimetypes.guess_type(name)[0])
            return Response(now.site.missing(name), 404, _HEADERS, "text/html")
        except CompatError as trouble:
            return explain_error(request, trouble)

    return app
