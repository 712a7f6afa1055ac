"""The live socket: a frame in, its outlines out. The page sends the next frame only once it has the answer."""

from contextlib import ExitStack, suppress
from typing import Any

import cv2
import msgspec
import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from villi.app.edits import OnFrame
from villi.app.outlines import seen
from villi.app.using import Jobs
from villi.app.workspace import Workspace
from villi.arrays import Image
from villi.errors import VilliError

SIDE = 960  # of a file's frames, as of a camera's; the encoder sees fewer pixels still
WIDTH_BYTES = 4  # before a camera's RGBA pixels


class Watcher:
    """With a saved model, or with the draft if it has no name."""

    def __init__(self, workspace: Workspace, jobs: Jobs, name: str) -> None:
        path = jobs.model(name) if name else None

        from villi.model.model import load
        from villi.scanning.live import Live

        if (model := load(path) if path else workspace.learner.model) is None:
            raise VilliError("there is no model yet; paint some healthy tissue and some disease")
        self.workspace, self.live = workspace, Live(model)

    def answer(self, message: str | bytes) -> dict[str, Any]:
        self.workspace.learner.rest()
        found = self.live.push(self._image(message))
        return seen(found) | {"stale": found.stale}

    def _image(self, message: str | bytes) -> Image:
        if isinstance(message, str):
            place = msgspec.json.decode(message, type=OnFrame)
            return self.workspace.pictures.frame(self.workspace.item(place.name), place.seconds).thumbnail(SIDE)
        width, pixels = int.from_bytes(message[:WIDTH_BYTES]), np.frombuffer(message, np.uint8)[WIDTH_BYTES:]
        if not width or not pixels.size or pixels.size % (4 * width):
            raise VilliError("the camera gave no whole picture")
        return cv2.cvtColor(pixels.reshape(-1, width, 4), cv2.COLOR_RGBA2RGB)


async def watch(workspace: Workspace, jobs: Jobs, socket: WebSocket) -> None:
    """An answer that is a string says why it has stopped."""
    await socket.accept()
    with suppress(WebSocketDisconnect), ExitStack() as running:
        try:
            watcher = await run_in_threadpool(Watcher, workspace, jobs, socket.query_params.get("model", ""))
            running.enter_context(watcher.live)
            while (message := await socket.receive())["type"] == "websocket.receive":
                await socket.send_json(
                    await run_in_threadpool(watcher.answer, message.get("text") or message.get("bytes") or b"")
                )
        except (VilliError, msgspec.DecodeError) as error:
            await socket.send_json(str(error))
            await socket.close()
