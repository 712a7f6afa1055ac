"""The work on one frame of a scan: judge it, and draw as much of it as is wanted."""

import io
import time
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np

from villi.arrays import Image
from villi.data.dataset import Row
from villi.data.video import Frame
from villi.errors import VilliError
from villi.report.overlay import overlay, side_by_side
from villi.report.thumbnails import jpeg, png
from villi.scanning.maps import HeatMap, Scanner, Target
from villi.scanning.readings import Reading
from villi.tissue import blanked

PREVIEW_SIDE = 384
PREVIEW_QUALITY = 72


class Wanted(Flag):
    SCORE = 0
    PREVIEW = auto()  # for the report
    FILES = auto()  # the overlay as PNG and the map as .npz
    OVERLAY = auto()  # as an array, for a video


@dataclass(frozen=True, eq=False)
class Job:
    source: Row | Frame
    wanted: Wanted
    known: Reading | None = None  # from an earlier pass or run


@dataclass(frozen=True, eq=False)
class Seen:
    index: int
    seconds: float  # a frame's time in its video; for a still, the time that it took
    reading: Reading
    targets: tuple[Target, ...] = ()
    preview: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()  # by suffix
    overlay: Image | None = None


@dataclass(frozen=True, eq=False)
class Look:
    """The task of a scan. It holds nothing but data, so it can be sent to another process."""

    scanner: Scanner

    def __call__(self, job: Job) -> Seen | VilliError:
        started, source = time.perf_counter(), job.source
        try:
            if isinstance(source, Frame):
                return self._see(job, source, whole=True)
            seen = self._see(job, Frame(0, 0, source.read()), whole=False)
        except VilliError as error:
            return error.detached()
        return replace(seen, seconds=time.perf_counter() - started)

    def _see(self, job: Job, frame: Frame, whole: bool) -> Seen:
        if job.known is not None and not job.wanted:
            return Seen(frame.index, frame.seconds, job.known)
        view = self.scanner.view(frame.image, whole)
        windows = self.scanner.windows(view) if job.known is None else job.known.windows
        found = self.scanner.heat_map(view, windows)
        reading = Reading(found.score, found.coverage, view.factor, windows)
        if not job.wanted:
            return Seen(frame.index, frame.seconds, reading)
        picture, synthetic = blanked(frame.image, self.scanner.ignore), self.scanner.model.synthetic
        drawn = overlay(picture, found, synthetic) if job.wanted & (Wanted.FILES | Wanted.OVERLAY) else None
        preview, files = b"", {}
        if Wanted.PREVIEW in job.wanted:
            preview = jpeg(side_by_side(picture, found, synthetic, PREVIEW_SIDE), quality=PREVIEW_QUALITY)
        if Wanted.FILES in job.wanted and drawn is not None:
            files = {".png": png(drawn), ".npz": _npz(found, synthetic)}
        kept = drawn if Wanted.OVERLAY in job.wanted else None
        return Seen(frame.index, frame.seconds, reading, tuple(found.targets), preview, tuple(files.items()), kept)


def _npz(found: HeatMap, synthetic: bool) -> bytes:
    arrays = {"probabilities": found.probabilities.astype(np.float16), "classes": np.array(found.classes)}
    arrays |= {} if found.healthy is None else {"suspicion": found.suspicion}
    np.savez_compressed(content := io.BytesIO(), **arrays, assessed=found.assessed, synthetic=synthetic)  # type: ignore[arg-type]
    return content.getvalue()
