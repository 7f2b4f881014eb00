"""Monitors and link checkers ask with HEAD, which FastAPI's routes would refuse."""

from starlette.types import ASGIApp, Receive, Scope, Send


class HeadAsGet:
    """The server still knows the method, and so leaves the body out."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_head = scope.get("method") == "HEAD"
        await self.app({**scope, "method": "GET"} if is_head else scope, receive, send)
