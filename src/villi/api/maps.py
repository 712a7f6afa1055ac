"""Maps in memory: of one frame, of a stream of frames, and live."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any

from villi.api.models import Saved, opened
from villi.arrays import Image, Region
from villi.data.collection import as_sources
from villi.data.dataset import Layout
from villi.data.files import USUAL_FRAME_RATE
from villi.data.frame import Frame
from villi.data.masks import read_region
from villi.data.video import read_frames
from villi.errors import located
from villi.jobs.blas import blas
from villi.report.overlay import captioned
from villi.report.thumbnails import png
from villi.scanning import following, live
from villi.scanning.following import FollowedMap
from villi.scanning.maps import HeatMap, map_frame
from villi.tissue import blanked


@dataclass(frozen=True, eq=False, repr=False)
class ShownMap(HeatMap):
    """A map that a notebook shows on its frame."""

    frame: Image
    ignore: Region | None

    def _repr_png_(self) -> bytes:
        return png(captioned(blanked(self.frame, self.ignore), self))


class Live(live.Live):
    """Maps that keep up with a camera: `push` each frame, or `follow` an iterator. Use it in a `with` block."""

    def __init__(self, model: Saved, *, ignore: Any = None, healthy: str | None = None) -> None:
        super().__init__(opened(model, Layout(healthy=healthy)), ignore=_region(ignore))


def heat_map(model: Saved, image: Any, *, ignore: Any = None, healthy: str | None = None) -> HeatMap:
    """The map, the lesions and the targets of one frame. `image` and `ignore` are arrays or file names."""
    fitted, left_out = opened(model, Layout(healthy=healthy)), _region(ignore)
    (source,) = as_sources([image])
    with located(source), blas.one_thread():
        frame = source.read()
        return ShownMap(map_frame(fitted, frame, left_out).evidence, fitted, frame, left_out)


def follow(
    model: Saved,
    frames: Iterable[Frame | Image] | str | os.PathLike[str],
    *,
    rate: float = USUAL_FRAME_RATE,
    ignore: Any = None,
    healthy: str | None = None,
    jobs: int | None = None,
) -> Generator[FollowedMap]:
    """A map for every frame of a video file or an iterator. Arrays are taken to come at `rate` a second.

    Whatever is in view for 0.2 s is measured, and maps move with the tissue in between. With `jobs=1`, no frame is
    read before the map of the one before is given.
    """
    stream = read_frames(frames) if isinstance(frames, str | os.PathLike) else following.as_frames(frames, rate)
    return following.follow(opened(model, Layout(healthy=healthy)), stream, ignore=_region(ignore), jobs=jobs)


def _region(ignore: Any) -> Region | None:
    return None if ignore is None else read_region(ignore)
