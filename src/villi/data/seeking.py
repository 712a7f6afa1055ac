"""Start decoding at a key frame, with the index and time that a pass from the beginning gives it.

MP4, MOV and AVI list every frame, so there it takes one look-up. Other containers are skimmed: their packets are
counted but not decoded. Where each field of an interlaced frame is a packet of its own, that counts too many.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import Any

LISTING_CONTAINERS = ("mov", "avi")
STAMPED_CONTAINERS = ("matroska", "asf", *LISTING_CONTAINERS)  # the rest may restart their stamps, so seek by byte


@dataclass(frozen=True)
class KeyFrame:
    packets: int  # of frames that are shown, before it in the file
    seconds: float
    position: int  # in bytes
    stamp: int | None


class Clock:
    """Times frames by their stamps. Where those are missing or jump back, steady steps bridge it."""

    def __init__(self, due: float = 0) -> None:
        self.due, self.last = due, -1.0
        self.origin: float | None = None

    def time(self, stamp: float | None, step: float) -> float:
        if stamp is not None and (self.origin is None or stamp - self.origin < self.last):
            self.origin = stamp - self.due
        self.last = self.due if stamp is None or self.origin is None else stamp - self.origin
        self.due = self.last + step
        return self.last


def listed_key_frame(container: Any, stream: Any, seconds: float) -> KeyFrame | None:
    """The last key frame before that time, by the container's own list of frames."""
    entries = stream.index_entries
    first = next(packet for packet in container.demux(stream) if not packet.is_discard)
    origin = first.dts if first.pts is None else stream.start_time or 0
    target = origin + int(seconds / stream.time_base)
    while target > origin:
        container.seek(target, stream=stream)
        packet = next(container.demux(stream))
        if packet.is_discard or not packet.size or _stamp(packet) <= origin:
            break
        if (time := float((_stamp(packet) - origin) * stream.time_base)) < seconds:
            before = islice(entries, bisect_left(entries, packet.pos, key=lambda entry: entry.pos + entry.size - 1))
            return KeyFrame(sum(not entry.is_discard for entry in before), time, packet.pos, _stamp(packet))
        target = min(target, packet.dts) - 1
    return None


def skimmed_key_frames(container: Any, stream: Any, after: KeyFrame | None, step: float) -> Iterator[KeyFrame]:
    """The key frames that follow a known one, or the first."""
    packets = dropwhile(lambda packet: not packet.is_keyframe, packets_from(container, stream, after))
    count, clock, key = after.packets if after else 0, Clock(after.seconds if after else 0), None
    for number, packet in enumerate(packet for packet in packets if packet.size):
        if packet.is_keyframe:
            stamp = None if packet.pts is None else float(packet.pts * stream.time_base)
            key, opening, seconds = packet, not number and not after, clock.time(stamp, step)
            if number and packet.pos is not None:
                yield KeyFrame(count, seconds, packet.pos, _stamp(packet))
        elif key is None or not is_leading(packet, key):
            key = None
            clock.time(None, step)
            clock.last = seconds  # these come out of order, so only key frames can tell of a jump back
        elif opening:
            continue  # it needs a frame from before the recording began
        count += 1


def packets_from(container: Any, stream: Any, key: KeyFrame | None) -> Iterator[Any]:
    """None at all if the container cannot find that key frame again."""
    if key is None:
        return container.demux(stream)
    if container.format.name.startswith(STAMPED_CONTAINERS):
        container.seek(key.stamp, stream=stream)
    else:
        container.seek(key.position, stream=stream, unsupported_byte_offset=True)
    packets = container.demux(stream)
    for packet in packets:
        if (packet.pos, _stamp(packet)) == (key.position, key.stamp):  # in WMV, several frames share a position
            return chain([packet], packets)
        if (packet.pos or 0) > key.position:
            break
    return iter(())


def is_leading(packet: Any, key: Any) -> bool:
    """Whether it is shown before the key frame that it follows in the file, and so may need earlier frames."""
    if packet.pts is None or packet.is_keyframe:
        return False
    return packet.pts == packet.dts if key.pts is None else packet.pts < key.pts  # AVI stamps only its B-frames


def _stamp(packet: Any) -> Any:
    return packet.dts if packet.pts is None else packet.pts
