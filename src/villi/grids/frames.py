"""The frames of a row, encoded: a still's one, or those chosen from a video.

A grid is fetched when it is asked for, so memory does not grow with a study. A run that was stopped, or a second
one, finds the grids in the cache, and a video's choice of frames too.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from villi import __version__
from villi import cache as disk
from villi.arrays import Image, Region
from villi.cluster import cluster_threads
from villi.data.dataset import Row
from villi.data.sampling import Chosen, choose_frames
from villi.data.video import decode_frames
from villi.errors import VilliError, located
from villi.grids.encoder import Encoder, Grid, frame_digest, mask_key
from villi.jobs import run

type Job = tuple[Row, Region | None, int]  # a row, what to leave out of its frames, and how many grids each gets


@dataclass(frozen=True)
class Moment:
    """Which frame of a row."""

    digest: bytes
    index: int = 0
    seconds: float | None = None  # None for a still


@dataclass(frozen=True)
class Footage:
    moments: tuple[Moment, ...]
    seconds: float | None = None  # of a video
    usable_seconds: float | None = None


@dataclass(frozen=True, eq=False)
class Variants(Sequence[Grid]):
    """A frame's own grid, and then those of its variants."""

    encoder: Encoder
    row: Row
    moment: Moment
    ignore: Region | None
    number: int

    def __len__(self) -> int:
        return self.number

    def __getitem__(self, variant: int) -> Grid:  # type: ignore[override]
        if variant >= self.number:
            raise IndexError(variant)
        read = frame_row(self.row, self.moment.seconds).picture
        return self.encoder.grids(self.moment.digest, read, self.ignore, [variant])[0]


def frame_row(row: Row, seconds: float | None) -> Row:
    """The row of one frame of a video, or else the row itself."""
    return replace(row, video=False, start=seconds, end=seconds) if row.video else row


def chosen_frames(row: Row) -> Chosen:
    return choose_frames(decode_frames(row.path, row.start, row.end))


def stills_of(rows: Iterable[Row]) -> Iterator[Row]:
    """A row for each frame that is chosen from a video. One that cannot be read keeps a row, to fail alone later."""
    for row in rows:
        times = [row.start or 0.0]
        with suppress(VilliError):
            times = [frame.seconds for frame in chosen_frames(row).frames] if row.video else times
        yield from (frame_row(row, seconds) for seconds in times)


def encode_rows(
    encoder: Encoder, work: Sequence[Job], *, jobs: int | None, title: str | None
) -> Iterator[Footage | VilliError]:
    """Into the cache. A cluster's workers send their grids back."""
    _ = encoder.keys  # so that weights are fetched, or missed, once and before any frame
    task = partial(_encode, encoder, bool(cluster_threads()))
    for footage, grids in run(task, work, jobs=jobs, title=title, portable=True):
        for grid in grids:
            encoder.keep(grid)
        yield footage


def encoded(encoder: Encoder, row: Row, ignore: Region | None, count: int = 1) -> tuple[Footage, list[Grid]]:
    """The grids are those of each frame in turn."""
    reads: list[Callable[[], Image]]
    key = row.key(__version__.encode() + mask_key(ignore))
    if not row.video:
        image = row.picture()
        footage, reads = Footage((Moment(frame_digest(image, ignore)),)), [lambda: image]
    elif (footage := _recalled(key)) and all(encoder.has(each.digest) for each in footage.moments):  # type: ignore[assignment]
        reads = [frame_row(row, each.seconds).picture for each in footage.moments]
    else:
        chosen = chosen_frames(row)
        moments = tuple(Moment(frame_digest(each.image, ignore), each.index, each.seconds) for each in chosen.frames)
        footage = Footage(moments, chosen.seconds, chosen.usable_seconds)
        reads = [partial(getattr, frame, "image") for frame in chosen.frames]
        _keep(key, footage)
    pairs = zip(footage.moments, reads, strict=True)
    return footage, [grid for each, read in pairs for grid in encoder.grids(each.digest, read, ignore, range(count))]


def _encode(encoder: Encoder, remote: bool, job: Job) -> tuple[Footage | VilliError, list[Grid]]:
    try:
        with located(job[0]):
            footage, grids = encoded(encoder, *job)
    except VilliError as error:
        return error.detached(), []
    return footage, grids if remote else []


def _keep(key: bytes, footage: Footage) -> None:
    digests = np.array([list(each.digest) for each in footage.moments], np.uint8)
    times = np.array([(each.index, each.seconds) for each in footage.moments])
    disk.keep(key, {"digests": digests, "times": times, "lengths": np.array([footage.seconds, footage.usable_seconds])})


def _recalled(key: bytes) -> Footage | None:
    if (kept := disk.recall(key)) is None:
        return None
    pairs = zip(kept["digests"], kept["times"].tolist(), strict=True)
    moments = tuple(Moment(digest.tobytes(), int(index), seconds) for digest, (index, seconds) in pairs)
    return Footage(moments, *kept["lengths"].tolist())
