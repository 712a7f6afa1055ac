"""Stream or seek the frames of a video or a multi-frame DICOM file, and write frames as a video."""

import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any, Self

from villi.arrays import Image
from villi.data.files import VIDEO_SUFFIXES, decoding, head, is_dicom
from villi.data.frame import Frame as Frame
from villi.errors import VilliError, located

TIME_SLACK = 1e-6  # seconds; a frame's time, written out to six decimals, still finds that frame
NEAR = 1.0  # seconds ahead, which it is quicker to decode than to seek


class VideoReader:
    """An open video or DICOM file. `rate`, `count` and `duration` are its header's; the last two may be None."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._dicom: Any = None
        self._source: Any
        self._kind = "DICOM file" if is_dicom(head(Path(path))) else "video"
        with decoding(self._kind), ExitStack() as opened:
            file = opened.enter_context(Path(path).open("rb"))
            if self._kind != "video":
                from villi.data.dicom import Dicom

                self._source = self._dicom = Dicom(file)
            if not self._dicom or self._dicom.holds_video:
                from villi.data.ffmpeg import Video

                video = Video(self._dicom.video(), self._dicom.rate) if self._dicom else Video(file)
                self._source = opened.enter_context(closing(video))
            self._opened = opened.pop_all()
        stated = self._dicom or self._source
        self.rate: float = self._source.rate
        self.count: int | None = stated.count
        self.duration: float | None = self._source.duration or stated.duration
        self._lock, self._ahead = Lock(), self._frames(0)
        self._shown: Frame | None = None
        self._next: Frame | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._ahead.close()
            self._opened.close()

    def frame_at(self, seconds: float, *, exact: bool = True) -> Frame:
        """The frame on the screen at that time, or the last if the video ends before. Any thread may ask.

        Stepping forward costs one frame. Without `exact`, so does a jump, which stops at a key frame before it.
        """
        seconds = max(0, seconds) + TIME_SLACK
        with self._lock:
            shown, self._shown = self._shown, None  # an error leaves nothing to go on from
            if shown is None or not shown.seconds <= seconds <= shown.seconds + NEAR:
                self._ahead = self._frames(seconds - 2 / self.rate if exact else seconds)
                shown, self._next = next(self._ahead), None
                if not exact:
                    seconds = shown.seconds
            while shown.seconds < seconds - TIME_SLACK * 2:
                self._next = self._next or next(self._ahead, None)
                if self._next is None or self._next.seconds > seconds:
                    break
                shown, self._next = self._next, None
            self._shown = shown
            return shown

    def frame(self, index: int) -> Frame:
        """The frame with that index, or the last if there are fewer."""
        found = self.frame_at(index / self.rate)
        if found.index == index:
            return found
        start = found.seconds  # the rate varies
        with self._lock:
            self._shown = None
            while (found := next(frames := self._frames(start))).index > max(0, index):
                start = found.seconds - (found.index - index) / self.rate
            for later in islice(frames, max(0, index - found.index)):
                found = later
            self._shown, self._next, self._ahead = found, None, frames
            return found

    def _frames(self, start: float) -> Generator[Frame]:
        with decoding(self._kind):
            yield from self._source.frames(start)
            if self._dicom and self._dicom.holds_video:
                self._dicom.check_closed()


def is_video(path: str | os.PathLike[str]) -> bool:
    """Whether the file is named as a video, or is DICOM with several frames."""
    if Path(path).suffix.lower() in VIDEO_SUFFIXES:
        return True
    with suppress(VilliError), decoding("DICOM file"):
        if is_dicom(head(Path(path))):
            from villi.data.dicom import Dicom

            with Path(path).open("rb") as file:
                dicom = Dicom(file)
                return dicom.count > 1 or dicom.holds_video
    return False


def frame_count(path: str | os.PathLike[str]) -> int | None:
    """How many frames the file's header promises, for showing progress. None if it does not say."""
    with suppress(VilliError), VideoReader(path) as reader:
        return reader.count
    return None


def duration(path: str | os.PathLike[str]) -> float | None:
    """How many seconds the file's header promises. None if it does not say."""
    with suppress(VilliError), VideoReader(path) as reader:
        return reader.duration
    return None


def frame_at(path: str | os.PathLike[str], seconds: float) -> Frame:
    """The frame on the screen at that time. For many, keep a `VideoReader`."""
    with located(os.fspath(path)), VideoReader(path) as reader:
        return reader.frame_at(seconds)


def read_frames(path: str | os.PathLike[str], start: float | None = None, end: float | None = None) -> Iterator[Frame]:
    """The frames as a player shows them, one in memory at a time: from `start` seconds, up to but without `end`.

    A file that is cut off or damaged yields the frames before the fault, and then raises.
    """
    with located(os.fspath(path)):
        yield from decode_frames(Path(path), start, end)


def decode_frames(path: Path, start: float | None = None, end: float | None = None) -> Generator[Frame]:
    """As `read_frames`, for callers that name the file in errors themselves."""
    start, end = (start or 0) - TIME_SLACK, math.inf if end is None else end - TIME_SLACK
    with VideoReader(path) as reader, closing(reader._frames(start)) as frames:
        for frame in frames:
            if frame.seconds >= end:
                return
            if frame.seconds >= start:
                yield frame


def write_video(path: str | os.PathLike[str], images: Iterable[Image], frames_per_second: float = 25) -> None:
    """Write RGB images as H.264 in MP4, at the size of the first. An odd side gains a pixel."""
    from villi.data import ffmpeg

    with Path(path).open("wb") as file:
        ffmpeg.encode(file, images, frames_per_second)
