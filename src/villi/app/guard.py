"""Let in only the user's own browser tab: the right host, origin and token."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",  # patients' pictures stay out of the browser's disk cache
}
REFUSAL = "Open the whole address that `villi open` printed, with its token."


@dataclass(frozen=True)
class Guard:
    """The token comes once in the address, and after that in a cookie."""

    app: ASGIApp
    port: int
    token: str

    @property
    def cookie(self) -> str:
        return f"villi-{self.port}"  # cookies do not tell ports apart

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        if not self._admits(connection):
            refusal = PlainTextResponse(REFUSAL, 403, HEADERS) if scope["type"] == "http" else WebSocketClose()
            return await refusal(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if "token" in connection.query_params:
                    headers["set-cookie"] = f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict"
            await send(message)

        return await self.app(scope, receive, send_guarded)

    def _admits(self, connection: HTTPConnection) -> bool:
        host = connection.headers.get("host")
        own = f"http://{host}"
        # A page on another port of this machine is the same site, so the browser sends the cookie for it too.
        from_here = connection.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        token = connection.query_params.get("token", connection.cookies.get(self.cookie, "") if from_here else "")
        return (
            host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
            and connection.headers.get("origin", own) == own
            and secrets.compare_digest(token.encode(), self.token.encode())
        )
