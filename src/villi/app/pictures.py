"""Fetch any frame of any file quickly. A still is a video of one frame, at 0 seconds."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import cv2

from villi.app.folder import Item
from villi.arrays import Array
from villi.data.images import decode_image
from villi.data.video import Frame, VideoReader, decode_frames
from villi.errors import VilliError, located

RECENT_FRAMES = 6  # a picture, its paint and its map are asked for one after the other
OPEN_VIDEOS = 2
POOL = 200  # frames of the folder that the draft proposes from, and learns given labels from
INSTANT = 1e-4  # seconds; shorter than any frame, and longer than any rounding of its time
FULL_SIDE = 4096  # the longer side of a picture as the browser gets it, at most
JPEG_QUALITY = 93


class Place(NamedTuple):
    name: str
    seconds: float = 0.0


@dataclass(frozen=True)
class Film:
    last: float  # the time of the last frame
    rate: float


class Pictures:
    """Each of these keeps its own place in a video, so work in the background does not move the viewer's."""

    def __init__(self) -> None:
        self._reader = lru_cache(OPEN_VIDEOS)(_Reader)
        self._recent = OrderedDict[tuple[Path, float], Frame]()
        self._lock = Lock()

    def frame(self, item: Item, seconds: float = 0.0, *, exact: bool = True) -> Frame:
        if (frame := self._recent.get((item.path, seconds))) is not None:
            return frame
        with located(item.name):
            if item.video:
                frame = self._reader(item.path).frame_at(seconds, exact=exact)
            else:
                frame = Frame(0, 0.0, decode_image(item.path))
        with self._lock:
            self._recent[item.path, frame.seconds] = frame
            if len(self._recent) > RECENT_FRAMES:
                self._recent.popitem(last=False)
        return frame

    def film(self, item: Item) -> Film:
        with located(item.name):
            reader = self._reader(item.path)
            return Film(max(0, (reader.duration or _played(item.path)) - 1 / reader.rate), reader.rate)

    def before(self, item: Item, seconds: float) -> Iterator[Frame]:
        """The frames before that time, nearest first."""
        while seconds > 0:
            frame = self.frame(item, seconds - INSTANT)
            yield frame
            seconds = frame.seconds if frame.seconds < seconds else 0

    def after(self, item: Item, seconds: float) -> Iterator[Frame]:
        with located(item.name), closing(decode_frames(item.path, seconds + INSTANT)) as frames:
            yield from frames


class _Reader(VideoReader):
    """Closes its file when the cache, and any request that is still reading, has let go of it."""

    def __del__(self) -> None:
        with suppress(AttributeError):  # it never opened
            self.close()


def jpeg(picture: Array) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


@lru_cache
def _played(path: Path) -> float:
    """How long a video lasts whose header does not say."""
    seconds = 0.0
    with suppress(VilliError):
        for frame in decode_frames(path):
            seconds = frame.seconds
    return seconds
