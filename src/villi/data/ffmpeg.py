"""Decode and encode video with FFmpeg, which is handed an open file and may open nothing else."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby
from typing import Any, BinaryIO

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from villi.arrays import Image
from villi.data.display import turned
from villi.data.files import HEAD_BYTES, USUAL_FRAME_RATE
from villi.data.pixels import MOST_PIXELS, as_levels, check_area
from villi.errors import VilliError

# Playlists and image sequences name other files or addresses, so their demuxers are not on this list.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf,h264,hevc,mpegvideo"
LIMITS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", "max_pixels": str(MOST_PIXELS)}
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
TRANSPORT_PACKETS = (188, 192, 204)  # bytes; an MPEG transport stream is a whole number of one of them
MISSING_FRAMES = 2.5  # a container may overstate its length by this many frames
BT_709 = 1  # FFmpeg's number for its matrix, primaries and transfer curve


class Video:
    """An open video. FFmpeg hides damage, and stops quietly where a file ends, so both are looked for."""

    def __init__(self, file: BinaryIO) -> None:
        self.start = file.read(HEAD_BYTES)
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        try:  # the time stamps that FFmpeg would invent ignore the order of B-frames
            self.container = av.open(file, "r", options=LIMITS, container_options={"fflags": "-genpts"})
        except av.FFmpegError:
            raise VilliError(
                "the video is cut off before its index, damaged, or not MP4, MOV, AVI, MKV, WMV or MPEG; "
                "copy or export it again"
            ) from None
        streams: Any = self.container.streams
        self.stream = streams.best("video")
        if self.stream is None or self.stream.codec_context is None:
            self.close()
            raise VilliError("the file holds no video in a known codec; export it as H.264")
        self.rate = float(self.stream.guessed_rate or USUAL_FRAME_RATE)
        self.frames: int | None = self.stream.frames or None

    def close(self) -> None:
        self.container.close()

    def pictures(self) -> Iterator[tuple[float | None, Image]]:
        """Each frame's time stamp in seconds, if it has one, and its upright RGB pixels."""
        converter = VideoReformatter()
        for _, run in groupby(self._whole_frames(), _form):
            frames = iter(run)
            first = next(frames)
            turn = _turn(first)
            deep = first.format.components[0].bits > 8
            frames = chain([first], frames)
            for frame in _deinterlaced(frames, first) if first.interlaced_frame else frames:
                rgb = converter.reformat(frame, format="rgb48le" if deep else "rgb24")
                yield frame.time, turned(rgb.to_ndarray(), *turn)

    def _whole_frames(self) -> Iterator[Any]:
        codec = self.stream.codec_context
        check_area(codec.height, codec.width)
        if not codec.width:  # FFmpeg forgets a size that is past `max_pixels`
            raise VilliError(
                f"the video's frames are past the limit of {MOST_PIXELS // 10**6} megapixels, "
                "or it is cut off before the first; export it again"
            )
        codec.options = {"max_pixels": LIMITS["max_pixels"]}
        codec.thread_type = "SLICE"  # with a thread a frame, errors are lost and damage is flagged by chance
        count = packets = reached = 0
        for packet in self.container.demux(self.stream):
            if packet.size:
                packets += 1
                reached = max(reached, max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0))
            try:
                frames = self.stream.decode(None if packet.is_corrupt else packet)
            except av.InvalidDataError:
                if count:
                    raise _damaged(count) from None
                continue  # a recording may begin between key frames
            for frame in frames:
                if frame.is_corrupt:
                    raise _damaged(count)
                frame.pts = frame.dts if frame.pts is None else frame.pts
                count += 1
                yield frame
            if packet.is_corrupt:
                raise _damaged(count)
        if not count or self._ends_early(packets, reached):
            raise _damaged(count)

    def _ends_early(self, packets: int, reached: int) -> bool:
        """Whether the container promises more than its packets, which reach so far in the stream's ticks."""
        kind, stream = self.container.format.name, self.stream
        if kind.startswith("matroska"):
            return self.size < _matroska_size(self.start)
        if kind == "mpegts":
            return all(self.size % length for length in TRANSPORT_PACKETS)
        # An edit list or dropped frames leave fewer packets too. FFmpeg shortens a cut AVI file's duration.
        promised = stream.frames if kind == "avi" else stream.duration or 0
        return packets < stream.frames and (promised - reached) * stream.time_base * self.rate > MISSING_FRAMES


def _matroska_size(start: bytes) -> int:
    """The length that the file's Segment element states (RFC 8794, 4), or 0 if a live recording left none."""
    before, mark, after = start.partition(MATROSKA_SEGMENT)
    if not after:
        return 0
    width = 9 - after[0].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(after[:width]) & unknown
    return 0 if size == unknown else len(before + mark) + width + size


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


def _damaged(count: int) -> VilliError:
    return VilliError(f"the video is cut off or damaged after {count} frames; copy or export it again")


def encode(file: BinaryIO, images: Iterable[Image], frames_per_second: float) -> None:
    with av.open(file, "w", format="mp4") as container:
        rate = Fraction(frames_per_second).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        codec, converter = stream.codec_context, VideoReformatter()
        codec.pix_fmt = "yuv420p"  # the one form that every player shows
        codec.colorspace = codec.color_primaries = codec.color_trc = BT_709
        for index, image in enumerate(images):
            rgb = image[..., :3] if image.dtype == np.uint8 else (as_levels(image[..., :3]) >> 8).astype(np.uint8)
            even = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], mode="edge")
            if not index:
                codec.height, codec.width = even.shape[:2]
            frame = converter.reformat(
                av.VideoFrame.from_ndarray(even, format="rgb24"),
                codec.width,
                codec.height,
                codec.pix_fmt,
                dst_colorspace="ITU709",
                dst_color_range="MPEG",
            )
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
