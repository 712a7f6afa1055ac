"""Listen on loopback, say where, and run the app until Ctrl-C."""

import secrets
import socket
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

from villi.errors import VilliError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8455  # a browser keeps unsent strokes by port, so a restart should come back on the same one
GRACE_SECONDS = 1  # for open requests, at Ctrl-C


def serve(folder: Path, port: int | None = None, *, browser: bool = True) -> None:
    """The address is printed before the libraries load. A browser that comes early waits in the socket's queue."""
    if not folder.is_dir():
        cause = "this is a file; give the folder that holds it" if folder.exists() else "there is no such folder"
        raise VilliError(f"{folder}: {cause}")
    with _listener(port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe()
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        print(f"villi is at {address}\nPress Ctrl-C to stop. Labels are saved as you make them.", flush=True)
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

        import uvicorn

        from villi.app.guard import Guard
        from villi.app.handlers import Handlers
        from villi.app.routes import application

        with closing(Handlers(folder)) as handlers, suppress(KeyboardInterrupt):
            config = uvicorn.Config(
                Guard(application(handlers), port, token),
                log_level="warning",  # an access log would hold the token
                lifespan="off",
                proxy_headers=False,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
            uvicorn.Server(config).run([listener])


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError:
        if port is None:
            return _listener(0)
        raise VilliError(f"port {port} is in use or not allowed; choose another, or leave out --port") from None
