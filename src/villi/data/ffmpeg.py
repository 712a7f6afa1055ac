"""Decode and encode video with FFmpeg, which is handed an open file and may open nothing else."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from villi.arrays import Image
from villi.data import seeking
from villi.data.files import HEAD_BYTES, USUAL_FRAME_RATE
from villi.data.frame import Frame
from villi.data.pictures import BT_709, pictures
from villi.data.pixels import MOST_PIXELS, as_levels, check_area
from villi.data.seeking import Clock, KeyFrame
from villi.errors import VilliError

# Playlists and image sequences name other files or addresses, so their demuxers are not on this list.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,asf,h264,hevc,mpegvideo"
LIMITS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none", "max_pixels": str(MOST_PIXELS)}
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
# A transport packet is 188 bytes that begin with G, and some recorders add 4 or 16.
PARTIAL_PACKET = re.compile(rb"((G.{187}){4}|(G.{191}){4}|(G.{203}){4})G.{0,186}\Z", re.DOTALL)
TRANSPORT_PACKETS = (188, 192, 204)
VIDEO_PACKET, PARALLEL_FRAMES = b"\0\0\1\xe0", 10
LONGEST_TRAILER = 2**24  # bytes of index and sound that may follow the last frame
MISSING_FRAMES = 2.5  # a container may overstate its length by this many frames


class Video:
    """A video in an open file. FFmpeg hides damage, and stops quietly where a file ends, so both are looked for."""

    def __init__(self, file: BinaryIO, rate: float | None = None) -> None:
        """A `rate` times the frames that have no stamps, in place of the stream's own."""
        self.file, self.size = file, file.seek(0, io.SEEK_END)
        self.start, self.end = (self._read(at, size) for at, size in [(0, HEAD_BYTES), (self.size - 1024, 1024)])
        self.keys: list[KeyFrame] = []  # those skimmed so far
        self._open()
        self.rate = rate or float(self.stream.guessed_rate or USUAL_FRAME_RATE)
        self.count: int | None = self.stream.frames or None
        ticks, microseconds = self.stream.duration, self.container.duration
        self.duration = float(ticks * self.stream.time_base) if ticks else microseconds and microseconds / 1e6

    def close(self) -> None:
        self.container.close()

    def frames(self, start: float = 0) -> Iterator[Frame]:
        """The frames from a key frame before `start` on. An earlier iterator must not be used again."""
        key, first = None, None
        with suppress(av.FFmpegError, VilliError, StopIteration):  # then the pass from the beginning decides
            while start > 0 and not first and (key := self._key_frame(key.seconds if key else start)):
                found = next(frames := self._frames(key))
                first = found if found.seconds < start else None
        yield from chain([first], frames) if first else self._frames(None)

    def _read(self, position: int, size: int) -> bytes:
        self.file.seek(max(0, position))
        return self.file.read(size)

    def _open(self) -> None:
        self.file.seek(0)
        try:  # the time stamps that FFmpeg would invent ignore the order of B-frames
            self.container = av.open(self.file, "r", options=LIMITS, container_options={"fflags": "-genpts"})
        except av.FFmpegError:
            raise VilliError(
                "the video is cut off before its index, damaged, or not MP4, MOV, AVI, MKV, WMV or MPEG; "
                "copy or export it again"
            ) from None
        streams: Any = self.container.streams
        self.stream, self.unread = streams.best("video"), True
        if self.stream is None or self.stream.codec_context is None:
            self.close()
            raise VilliError("the file holds no video in a known codec; export it as H.264")

    def _rewind(self) -> None:
        """Not every container can seek back to its first frame, and not every decoder forgets its last."""
        if not self.unread:
            self.close()
            self._open()
        self.unread = False

    def _key_frame(self, seconds: float) -> KeyFrame | None:
        if self.container.format.name.startswith(seeking.LISTING_CONTAINERS) and len(self.stream.index_entries) > 1:
            self._rewind()
            return seeking.listed_key_frame(self.container, self.stream, seconds)
        if not self.keys or self.keys[-1].seconds < seconds:
            self._rewind()
            known = self.keys[-1] if self.keys else None
            for key in seeking.skimmed_key_frames(self.container, self.stream, known, 1 / self.rate):
                self.keys.append(key)
                if key.seconds >= seconds:
                    break
        place = bisect_left(self.keys, seconds, key=lambda key: key.seconds)
        return self.keys[place - 1] if place else None

    def _frames(self, key: KeyFrame | None) -> Iterator[Frame]:
        self._rewind()
        packets, index, clock = seeking.packets_from(self.container, self.stream, key), 0, Clock()
        if key:
            opening, index = list(islice(packets, 1)), key.packets
            for packet in packets:
                if not seeking.is_leading(packet, opening[0]):
                    opening.append(packet)
                    break
                index += 1
            unstamped = index - key.packets if opening and opening[0].pts is None else 0
            packets, clock = chain(opening, packets), Clock(key.seconds + unstamped / self.rate)
        for number, picture in enumerate(pictures(self._whole_frames(packets, key, index), self.stream), index):
            yield Frame(number, round(clock.time(picture.frame.time, 1 / self.rate), 9), picture)

    def _whole_frames(self, packets: Iterable[Any], key: KeyFrame | None, before: int) -> Iterator[Any]:
        codec = self.stream.codec_context
        check_area(codec.height, codec.width)
        if not codec.width:  # FFmpeg forgets a size that is past `max_pixels`
            raise VilliError(
                f"the video's frames are past the limit of {MOST_PIXELS // 10**6} megapixels, "
                "or it is cut off before the first; export it again"
            )
        codec.options = {"max_pixels": LIMITS["max_pixels"]}
        codec.thread_type = "SLICE"  # with a thread a frame, errors are lost and damage is flagged by chance
        # A transport stream flags a whole packet where two recordings were joined, so there the decoder judges.
        trusted = self.container.format.name != "mpegts"
        count, read, reached, position = before, before, 0, 0
        for packet in packets:
            if packet.size:
                read, position = read + 1, max(position, packet.pos or 0)
                reached = max(reached, max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0))
            cut = trusted and packet.is_corrupt
            try:
                frames = self.stream.decode(None if cut else packet)
            except av.InvalidDataError:
                if count:
                    raise _damaged(count) from None
                continue  # a recording may begin between key frames
            for frame in frames:
                if frame.is_corrupt or (key and count == before and not frame.key_frame):
                    raise _damaged(count)
                frame.pts = frame.dts if frame.pts is None else frame.pts
                count += 1
                yield frame
            if cut:
                raise _damaged(count)
        if count == before or self._ends_early(read, reached):
            raise _damaged(count)
        if self._goes_on(position):
            raise VilliError(f"another recording is joined to the video after {count} frames; give them as two files")

    def _goes_on(self, position: int) -> bool:
        """Whether another recording, which FFmpeg passes over, follows the last packet."""
        kind, rest = self.container.format.name, self._read(position, LONGEST_TRAILER)
        if kind == "mpegts":  # under another track number; a parallel track would end within a few frames
            return rest.count(VIDEO_PACKET) > PARALLEL_FRAMES
        return kind.startswith(("mov", "asf")) and self.start[:16] in rest

    def _ends_early(self, packets: int, reached: int) -> bool:
        """Whether the container promises more than its packets, which reach so far in the stream's ticks."""
        kind, stream = self.container.format.name, self.stream
        if kind.startswith("matroska"):
            return self.size < _matroska_size(self.start)
        if kind == "mpegts":
            return all(self.size % length for length in TRANSPORT_PACKETS) and bool(PARTIAL_PACKET.search(self.end))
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
