"""Turn requests into calls of the handlers, and what they return into responses."""

import inspect
import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from villi.app.handlers import Handlers
from villi.app.live import watch
from villi.errors import VilliError

STATIC = Path(__file__).with_name("static")
MOST_BYTES = 128 * 2**20  # of a request: a sheet, or a frame


def application(handlers: Handlers) -> Starlette:
    """A handler called `get_this_that` answers GET /api/this/that, and likewise for POST."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and then no module loads
    routes = [
        Route(f"/api/{path.replace('_', '/')}", _endpoint(handler), methods=[method])
        for name, handler in inspect.getmembers(handlers, inspect.ismethod)
        for method, _, path in [name.partition("_")]
        if method in ("get", "post")
    ]
    return Starlette(
        routes=[
            *routes,
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Route("/reports/{name:path}", _endpoint(handlers.report)),
            WebSocketRoute("/api/live", partial(watch, handlers.workspace, handlers.jobs)),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        max_body_size=MOST_BYTES,
    )


def _endpoint(handler: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    """Parameters come from the query, and `body` from the body. Each is checked against its annotation."""
    parameters = inspect.signature(handler).parameters.values()
    fields: list[Any] = [
        (one.name, one.annotation, *[one.default] * (one.default is not one.empty)) for one in parameters
    ]
    query_type = msgspec.defstruct("Query", [field for field in fields if field[0] != "body"])
    body_type = next((one.annotation for one in parameters if one.name == "body"), None)

    async def endpoint(request: Request) -> Response:
        try:
            query = msgspec.convert({**request.query_params, **request.path_params}, query_type, strict=False)
            arguments = msgspec.structs.asdict(query)
            if body_type is not None:
                body = await request.body()
                arguments["body"] = body if body_type is bytes else msgspec.json.decode(body, type=body_type)
            answer = await run_in_threadpool(partial(handler, **arguments))
        except (VilliError, OSError, msgspec.DecodeError) as error:
            return PlainTextResponse(str(error), 400)
        return (
            answer
            if isinstance(answer, Response)
            else Response(msgspec.json.encode(answer), media_type="application/json")
        )

    return endpoint
