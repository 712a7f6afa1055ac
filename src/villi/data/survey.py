"""Read every image once, before any long work, and keep the few facts that the checks need."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from villi.data.copies import fingerprint
from villi.data.dataset import Row
from villi.data.files import decoding
from villi.data.pixels import WHITE, Pixels, as_pixels, check_region
from villi.data.sources import Source, load
from villi.data.video import duration
from villi.errors import VilliError, located
from villi.jobs import run

BLOCKS, BLOCK_BYTES = 32, 2**16  # of a video, for its digest


@dataclass(frozen=True)
class Facts:
    """About an image as the methods get it: cut to its box and the bounds of its mask. Of a video, one frame."""

    digest: bytes
    height: int
    width: int
    colour: tuple[float, float, float]  # mean red, green and blue inside the mask, in 0..1
    whole: bytes = b""  # the digest of the frame or video that it is a part of, if it is one
    fingerprint: bytes = field(default=b"", repr=False)  # of the whole picture; alike for its copies
    coverage: float | None = None  # the share of the picture inside its mask and box


def survey(sources: Sequence[Source], *, jobs: int | None = None, title: str | None = None) -> list[Facts | VilliError]:
    """The facts of each source, or the error that says why it cannot be used."""
    return list(run(_facts, sources, jobs=jobs, title=title, portable=True))


def _facts(source: Source) -> Facts | VilliError:
    try:
        if not isinstance(source, Row):
            return _of_pixels(load(source))
        with located(source):
            return _of_row(source)
    except VilliError as error:
        return error.detached()


def _of_row(row: Row) -> Facts:
    if row.video:
        return _of_video(row)
    picture = row.picture()
    pixels = as_pixels(row.measured(picture))
    if not (row.mask or row.box):
        facts = _of_pixels(pixels)
    elif row.annotation:
        facts, marked = _of_pixels(pixels), row.marked(picture.shape)
        if row.mask is not None and not (row.mask_class and marked.any()):  # a stroke among others may be small
            with located(row.mask):
                check_region(marked)
        digest = _digest(facts.digest, np.packbits(marked).tobytes())
        facts = replace(facts, digest=digest, whole=facts.digest, coverage=float(marked.mean()))
    else:
        whole = as_pixels(picture)
        area = pixels.stored[..., 0].size if pixels.inside is None else int(np.count_nonzero(pixels.inside))
        facts = replace(_of_pixels(pixels, whole), whole=whole.digest, coverage=area / picture[..., 0].size)
    return facts if row.start is None else replace(facts, whole=_file_digest(row.path))


def _of_video(row: Row) -> Facts:
    """From the frame in the middle, since many videos open on one title or test card."""
    start = row.start or 0.0
    end = min(filter(None, [row.end, duration(row.path)]), default=start)
    facts = _of_pixels(as_pixels(replace(row, start=max(start, (start + end) / 2)).picture()))
    whole = _file_digest(row.path)
    return replace(facts, digest=_digest(whole, repr((start, row.end)).encode()), whole=whole)


def _of_pixels(pixels: Pixels, whole: Pixels | None = None) -> Facts:
    height, width, channels = pixels.stored.shape
    means = cv2.mean(pixels.levels, None if pixels.inside is None else pixels.inside.view(np.uint8))
    red, green, blue = (means[channel % channels] / WHITE for channel in range(3))
    return Facts(pixels.digest, height, width, (red, green, blue), fingerprint=fingerprint((whole or pixels).stored))


def _file_digest(path: Path) -> bytes:
    """From blocks spread over the file, since a video may hold gigabytes."""
    with decoding("video"), path.open("rb") as file:
        size, blocks = path.stat().st_size, []
        for offset in range(0, size, max(BLOCK_BYTES, size // BLOCKS)):
            file.seek(offset)
            blocks.append(file.read(BLOCK_BYTES))
    return _digest(str(size).encode(), *blocks)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()[:16]
