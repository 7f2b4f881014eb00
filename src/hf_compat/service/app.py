"""The routes. No request runs a probe, installs anything, or reads a file or URL that it names."""

import mimetypes
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

import hf_compat
from hf_compat.answers import as_document
from hf_compat.errors import CompatError, UsageError
from hf_compat.evidence.records import Device
from hf_compat.questions.browse.table import badge
from hf_compat.questions.check import api as checking
from hf_compat.questions.check.request import CheckRequest
from hf_compat.questions.options import open_library, stores_for
from hf_compat.questions.resolve import api as resolving
from hf_compat.service.head import HeadAsGet
from hf_compat.service.limits import BodyLimit
from hf_compat.site.pages import Site
from hf_compat.snapshot.library import Library

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
}
_MOST_VALUES = 50
_ANSWERS_KEPT = 2000
_ERRORS: dict[int | str, dict[str, str]] = {
    400: {"description": "The question cannot be understood; `error` names the cause"},
    413: {"description": "The body is over 10 MB"},
    503: {"description": "The results cannot be read"},
}


class CheckBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    requirements: str
    model: str = "llama"
    tasks: list[str] = Field([], max_length=_MOST_VALUES)
    python: str | None = None
    variant: str | None = None
    framework: str | None = None
    platform: str | None = None


class DiagnoseBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    log: str


class ResolveQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str = "llama"
    task: list[str] = Field(["lora"], max_length=_MOST_VALUES)
    holds: list[str] = Field([], alias="with", max_length=_MOST_VALUES)
    python: str | None = None
    variant: str | None = None
    framework: str | None = None
    platform: str | None = None


def _json(content: bytes, status: int = 200) -> Response:
    return Response(content, status, _HEADERS, "application/json")


def _document(answer: object) -> Response:
    return _json(msgspec.json.encode(as_document(answer)))


def _refusal(status: int, error: str) -> Response:
    return _json(msgspec.json.encode(as_document({"error": _encodable(error)})), status)


def _encodable(text: str) -> str:
    """JSON can carry half a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def create_app(results: Path | None = None, device: Device = "cpu") -> FastAPI:
    # The documentation pages would load their scripts from elsewhere.
    app = FastAPI(
        title="compat", version="1", docs_url=None, redoc_url=None, responses=dict(_ERRORS)
    )
    app.add_middleware(BodyLimit, refusal=_refusal)
    app.add_middleware(HeadAsGet)
    answers: dict[object, Response] = {}

    def state() -> object:
        """Results are written by renaming, which moves their folder's time."""
        folders = (store / each for store in stores_for(results) for each in ("runs", "releases"))
        return date.today(), *((str(e), e.stat().st_mtime_ns) for e in folders if e.exists())

    @lru_cache(1)
    def library(_: object) -> Library:
        return open_library(results, device)

    @lru_cache(1)
    def site(now: object) -> Site:
        return Site(library(now), is_served=True)

    async def remembered(key: object, work_out: Callable[[], Response]) -> Response:
        key = key, state()
        if (found := answers.get(key)) is None:
            if len(answers) >= _ANSWERS_KEPT:
                answers.clear()
            found = answers[key] = await run_in_threadpool(work_out)
        return _json(bytes(found.body))

    def resolved(query: ResolveQuery) -> hf_compat.Resolution:
        options = query.model_dump(exclude={"model", "task", "holds"})
        holds = [each for each in query.holds if each]
        request = resolving.ResolveRequest(
            query.model, query.task, holds=holds, **options, sealed=True
        )
        return resolving.answer(library(state()), request)

    @app.get("/v1/resolve")
    async def resolve(query: Annotated[ResolveQuery, Query()]) -> Response:
        """As `compat resolve --format json`."""
        return await remembered(repr(query), lambda: _document(resolved(query)))

    @app.get("/v1/badge")
    async def resolve_badge(query: Annotated[ResolveQuery, Query()]) -> Response:
        """The verdict of /v1/resolve, in shields.io's endpoint format."""
        key = "badge", repr(query)
        return await remembered(key, lambda: _json(msgspec.json.encode(badge(resolved(query)))))

    @app.post("/v1/check")
    def check(body: CheckBody) -> Response:
        """As `compat check -r - --format json`, for pinned versions."""
        text, options = _encodable(body.requirements), body.model_dump(exclude={"requirements"})
        request = CheckRequest(text=text, **options, sealed=True)
        return _document(checking.answer(library(state()), request))

    @app.post("/v1/diagnose")
    def diagnose(body: DiagnoseBody) -> Response:
        """As `compat diagnose --format json`."""
        return _document(hf_compat.diagnose(_encodable(body.log), device=device, results=results))

    @app.get("/v1/breakages")
    def breakages() -> Response:
        """As `compat list breakages --format json`."""
        return _document({"items": library(state()).knowledge().breakages})

    @app.get("/healthz")
    def health() -> Response:
        """Whether the results can be read, and the date of the newest."""
        return _document({"status": "ok", "newest_evidence": library(state()).newest_evidence})

    @app.exception_handler(CompatError)
    def explain_error(request: Request, error: CompatError) -> Response:
        return _refusal(400 if isinstance(error, UsageError) else 503, str(error))

    @app.exception_handler(RequestValidationError)
    def explain_invalid(request: Request, error: RequestValidationError) -> Response:
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        return _refusal(400, "; ".join(causes)[:1000])

    @app.exception_handler(HTTPException)
    def page_or_refusal(request: Request, error: HTTPException) -> Response:
        """What no route has may be a file of the site. Its name is looked up, and never opened."""
        name = request.scope["path"].lstrip("/") or "index.html"
        is_read = error.status_code == 404 and request.method in ("GET", "HEAD")
        if is_read and (render := site(state()).files.get(name)):
            return Response(render(), 200, _HEADERS, mimetypes.guess_type(name)[0])
        refusal = _refusal(error.status_code, error.detail)
        refusal.headers.update(error.headers or {})
        return refusal

    return app
