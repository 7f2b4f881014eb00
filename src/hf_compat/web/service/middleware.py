"""Answers HEAD as GET, and refuses a large body before it has been read."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hf_compat.inputs.text import LARGEST_FILE

_TOO_LARGE = f"the body is larger than the limit of {LARGEST_FILE >> 20} MB."


class HeadAsGet:
    """The server still knows the method, and so leaves the body out."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_head = scope.get("method") == "HEAD"
        await self.app({**scope, "method": "GET"} if is_head else scope, receive, send)


class BodyLimit:
    def __init__(self, app: ASGIApp, refusal: Callable[[int, str], Response]) -> None:
        self._app, self._refusal = app, refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = dict(scope.get("headers", ())).get(b"content-length", b"0")
        if int(declared) > LARGEST_FILE:
            await self._refusal(413, _TOO_LARGE)(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:  # a body in chunks declares no length
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > LARGEST_FILE:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, counted, send)
