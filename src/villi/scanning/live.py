"""Maps that keep up with a camera. Each frame is only tracked, while a thread measures the newest that it can get."""

import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from villi.arrays import Image, Region
from villi.data.dataset import Box
from villi.data.frame import Frame
from villi.errors import VilliError
from villi.grids.view import PLANE, Placement
from villi.jobs.blas import blas
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.scanning.following import FollowedMap, as_frames, as_image, steadied
from villi.scanning.motion import STILL, Motion, Tracker
from villi.tissue import Cause, Overlays

STALE = 0.6  # seconds; in time with the camera, a map is at most two measurements old


@dataclass(frozen=True, eq=False)
class _Key:
    """A frame that was measured, or is being measured."""

    seconds: float
    motion: Motion = STILL  # from it to the newest frame
    evidence: Evidence | None = None

    def after(self, step: Motion | None) -> _Key | None:
        return replace(self, motion=self.motion.then(step)) if step else None


class Live:
    """Push frames as they come, and get each one's map at once. Close it, or use it in a `with` block."""

    def __init__(self, model: Fitted, *, ignore: Region | None = None) -> None:
        self.model, self._mapper = model, model.scanner
        self._overlays, self._tracker, self._changed = Overlays(ignore), Tracker(), threading.Condition()
        self._newest: Frame | None = None
        self._shown: _Key | None = None
        self._pending: _Key | None = None
        self._earlier: _Key | None = None  # what was shown on the pending frame
        self._due = self._closed = False
        self._started = time.monotonic()
        self._fault: Exception | None = None
        self._thread = threading.Thread(target=self._keep_measuring, name="villi live", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def push(self, image: Image | Frame, seconds: float | None = None) -> FollowedMap:
        """An array is timed by the clock, unless `seconds` is given.

        At first and after a cut, the map is stale and assesses nothing, until the new view has been measured.
        """
        with self._changed:
            if self._fault or self._closed:
                raise self._fault or VilliError("this Live is closed; make a new one")
            before = self._newest
            if not isinstance(frame := image, Frame):
                seconds = time.monotonic() - self._started if seconds is None else seconds
                frame = Frame(before.index + 1 if before else 0, seconds, as_image(frame))
            step = self._tracker.step(frame)
            self._shown, self._pending = (key and key.after(step) for key in (self._shown, self._pending))
            self._newest, self._due, key = frame, True, self._shown
            self._changed.notify()
        if key is None or key.evidence is None or key.evidence.placement.shape != frame.image.shape[:2]:
            return FollowedMap(_nothing(frame, len(self.model.classes_)), self.model, frame, math.inf, stale=True)
        age = frame.seconds - key.seconds
        return FollowedMap(key.motion.carried(key.evidence), self.model, frame, age, stale=abs(age) > STALE)

    def follow(self, frames: Iterable[Frame | Image], rate: float | None = None) -> Generator[FollowedMap]:
        """The map of the newest frame, each time you ask. Frames that came in the meantime are dropped.

        A video's frames, and arrays with a `rate`, are played at their own speed.
        """
        newest: deque[FollowedMap] = deque(maxlen=1)
        arrived, stop = threading.Event(), threading.Event()

        def read() -> None:
            origin = None
            for each in frames if rate is None else as_frames(frames, rate):
                if isinstance(each, Frame):
                    origin = origin or time.monotonic() - each.seconds
                    stop.wait(origin + each.seconds - time.monotonic())
                if stop.is_set():
                    return
                newest.append(self.push(each))
                arrived.set()

        reader = ThreadPoolExecutor(1)
        reading: Future[None] = reader.submit(read)
        reading.add_done_callback(lambda _: arrived.set())
        try:
            while not reading.done() or newest:
                if newest:
                    yield newest.pop()
                else:
                    arrived.wait()
                    arrived.clear()
            reading.result()
        finally:
            stop.set()
            reader.shutdown(wait=False)

    def _keep_measuring(self) -> None:
        try:
            with blas.one_thread():
                while frame := self._take():
                    self._show(self._mapper.evidence(frame.image, self._overlays.tissue(frame.image)))
        except Exception as error:  # `push` raises it
            self._fault = error

    def _take(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._due or self._closed)
            if self._closed or self._newest is None:
                return None
            self._due, self._pending, self._earlier = False, _Key(self._newest.seconds), self._shown
            return self._newest

    def _show(self, fresh: Evidence) -> None:
        if self._earlier and self._earlier.evidence:
            fresh = steadied(fresh, self._earlier.evidence, self._earlier.motion)
        with self._changed:
            self._shown = self._pending and replace(self._pending, evidence=fresh)


def _nothing(frame: Frame, classes: int) -> Evidence:
    height, width = frame.image.shape[:2]
    placement = Placement((height, width), Box(0, 0, width, height), np.full((PLANE, PLANE), Cause.OUTSIDE, np.uint8))
    return Evidence(np.zeros((1, 1, classes), np.float32), placement)
