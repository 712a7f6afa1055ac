"""FFmpeg's decoded frames, turned into what a player shows."""

import re
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from villi.arrays import Array, Image
from villi.data.display import turned
from villi.data.frame import fitted, shrunk
from villi.data.pixels import check_area

BT_709, UNTAGGED = 1, 2  # FFmpeg's numbers for a matrix, primaries and a transfer curve
PLANAR = re.compile(r"yuvj?4\d\dp")  # of 8 bits
HD_WIDTH, SD_HEIGHT = 1280, 576  # as in mpv, untagged video this wide, or higher than this, is BT.709


class _Converters(threading.local):
    """Each keeps its tables from frame to frame, and serves one thread."""

    def __init__(self) -> None:
        self.whole, self.grey, self.small = VideoReformatter(), VideoReformatter(), VideoReformatter()


_converters = _Converters()


class VideoPicture:
    def __init__(self, frame: Any, size: tuple[int, int], turn: tuple[bool, int, int]) -> None:
        self.frame, self.size, self.turn = frame, size, turn
        if frame.colorspace == UNTAGGED and (frame.width >= HD_WIDTH or frame.height > SD_HEIGHT):
            frame.colorspace = BT_709

    def image(self) -> Image:
        form = "rgb48le" if self.frame.format.components[0].bits > 8 else "rgb24"
        return turned(_converters.whole.reformat(self.frame, *self.size, form).to_ndarray(), *self.turn)

    def thumbnail(self, side: int, grey: bool) -> Array:
        width, height = fitted(*self.size, side)
        converter, form = (_converters.grey, "gray") if grey else (_converters.small, "rgb24")
        frame = _shrunk(self.frame, width, height) if PLANAR.fullmatch(self.frame.format.name) else self.frame
        small = converter.reformat(frame, width, height, form, interpolation="AREA", dst_color_range="JPEG", threads=1)
        return turned(small.to_ndarray(), *self.turn)


def _shrunk(frame: Any, width: int, height: int) -> Any:
    """OpenCV reads only the pixels that it needs, where FFmpeg's scaler reads every row."""
    luma, *chroma = (
        np.frombuffer(each, np.uint8).reshape(-1, each.line_size)[:, : each.width] for each in frame.planes
    )
    stack = np.array([shrunk(luma, width, height), *(cv2.resize(smooth, (width, height)) for smooth in chroma)])
    small = av.VideoFrame.from_ndarray(stack, "yuvj444p" if "j" in frame.format.name else "yuv444p")
    small.colorspace, small.color_range = frame.colorspace, frame.color_range
    return small


def pictures(frames: Iterable[Any], stream: Any) -> Iterator[VideoPicture]:
    """Deinterlaced, with square pixels, and upright."""
    for _, run in groupby(frames, _form):
        first = next(run)
        aspect = float(stream.sample_aspect_ratio or 1)
        size = round(first.width * max(1, aspect)), round(first.height / min(1, aspect))  # no detail is lost
        check_area(size[1], size[0])
        turn, whole = _turn(first), chain([first], run)  # noqa: B031
        for frame in _deinterlaced(whole, first) if first.interlaced_frame else whole:
            yield VideoPicture(frame, size, turn)


def _form(frame: Any) -> tuple[int, int, str, bool]:
    return frame.width, frame.height, frame.format.name, frame.interlaced_frame


def _turn(frame: Any) -> tuple[bool, int, int]:
    """The quarter turn and mirroring that the frame's display matrix asks for."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    (x_to_x, x_to_y), (y_to_x, y_to_y) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    swap = abs(x_to_y) > abs(x_to_x)
    down, across = (x_to_y, y_to_x) if swap else (y_to_y, x_to_x)
    return swap, -1 if down < 0 else 1, -1 if across < 0 else 1


def _deinterlaced(frames: Iterable[Any], like: Any) -> Iterator[Any]:
    graph = Graph()
    source = graph.add(
        "buffer",
        video_size=f"{like.width}x{like.height}",
        pix_fmt=like.format.name,
        time_base=str(like.time_base),
        colorspace=str(int(like.colorspace)),
        range=str(int(like.color_range)),
    )
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for frame in chain(frames, [None]):
        graph.vpush(frame)
        try:
            while True:
                yield graph.vpull()
        except av.BlockingIOError, av.EOFError:
            pass  # it waits for the next frame, or has given the last
