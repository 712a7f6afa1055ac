"""Whole frames at a working resolution: resized so that every field of view is equally many pixels across."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Image, Indices, Region
from villi.data.dataset import Box
from villi.data.masks import read_region, with_mask
from villi.data.pixels import SMALLEST_SIDE, WHITE, as_levels, check_size
from villi.data.sources import Readable
from villi.errors import VilliError, located
from villi.tissue import Cause, Tissue, field_size, find_tissue
from villi.tissue.planes import LARGEST_PATCH

LARGEST_WORKING_SIZE = 512  # pixels across the field of view; what standard-definition video still resolves
FIELD_SIZES = (2 * SMALLEST_SIDE, 8192)
SAME_SIZE = 0.02  # a field of view is measured to about this, so a smaller difference is not resampled
FEWEST_PROBED, MOST_PROBED = 8, 32  # images that tell whether a data set holds frames
LEAST_TISSUE = 0.05  # of a frame, or of the part that the user has marked


@dataclass(frozen=True, eq=False)
class View:
    """An image and its usable tissue, at a working resolution."""

    image: Image  # H×W×1 or H×W×3
    usable: Region
    tissue: Tissue  # in the image's own pixels

    @property
    def factor(self) -> float:
        """Working pixels to one of the image's own."""
        return len(self.usable) / len(self.tissue.causes)

    def crop(self, box: Box) -> Image:
        """A part of the image, with all but the usable tissue masked."""
        part = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
        usable = self.usable[part]
        return self.image[part].copy() if usable.all() else with_mask(self.image[part], usable)

    @property
    def has_tissue(self) -> bool:
        offered = np.count_nonzero(self.tissue.causes != Cause.IGNORED.value)
        return bool(np.count_nonzero(self.tissue.usable) > LEAST_TISSUE * offered)

    def whole(self) -> Image:
        if not self.has_tissue:
            raise VilliError("the frame shows almost no usable tissue; it is dark, blurred or covered")
        return with_mask(self.image, self.usable)


def view_of(image: Image, field_size: float | None, ignore: Region | None = None, whole: bool = False) -> View:
    """Without a `field_size`, and for a cut patch, the working resolution is the image's own."""
    tissue = find_tissue(image, ignore, whole=whole)
    colour = np.atleast_3d(image)
    colour = colour[..., : 3 if colour.shape[2] > 2 else 1]
    colour = colour if colour.dtype == np.uint8 else as_levels(colour)
    shape = tissue.causes.shape
    own = tissue.field_size or (math.hypot(*shape) if whole or max(shape) > LARGEST_PATCH else None)
    if field_size is None or own is None or abs(field_size / own - 1) < SAME_SIZE:
        return View(colour, tissue.usable, tissue)
    height, width = (round(side * field_size / own) for side in shape)
    check_size(height, width)
    smoothly = cv2.INTER_AREA if field_size < own else cv2.INTER_LANCZOS4
    resized = np.atleast_3d(cv2.resize(colour, (width, height), interpolation=smoothly))
    return View(resized, resampled(tissue.usable, (height, width)), tissue)


def resampled(marks: Array, shape: Sequence[int]) -> Array:
    """A region, or a plane of labels, on another grid: each cell takes the value at its middle."""
    rows, columns = (middles(new, old) for new, old in zip(shape, marks.shape, strict=False))
    return marks.take(rows, axis=0).take(columns, axis=1)


def middles(cells: int, pixels: int) -> Indices:
    """The pixel in the middle of each cell, where that many cells span that many pixels."""
    return (2 * np.arange(cells) + 1) * pixels // (2 * cells)


def ignored(mask: Image | str | os.PathLike[str] | None) -> Region | None:
    """What to leave out of every frame, from a mask or its file."""
    if mask is None:
        return None
    return read_region(mask)


def is_masked(image: Image) -> bool:
    """Whether the user has marked what to measure."""
    if image.ndim != 3 or image.shape[2] not in (2, 4):
        return False
    return bool(as_levels(image[..., -1]).min() <= WHITE // 2)


@dataclass(frozen=True, eq=False)
class TissueOf:
    """A source that gives the usable tissue of a frame, at a working resolution."""

    source: Readable
    field_size: float
    ignore: Region | None = None

    def __str__(self) -> str:
        return str(self.source)

    def read(self) -> Image:
        return view_of(self.source.read(), self.field_size, self.ignore).whole()


def field_sizes(sources: Sequence[Readable]) -> list[float]:
    """The fields of view of the first few sources. Empty unless most of those are whole, unmasked frames."""
    sizes: list[float] = []
    for seen, source in enumerate(sources[:MOST_PROBED], 1):
        with located(source):
            image = source.read()
            sizes += [] if is_masked(image) else filter(None, [field_size(image)])
        if seen >= FEWEST_PROBED and not sizes:
            break
    return sizes if 2 * len(sizes) > min(len(sources), MOST_PROBED) else []


def working_size(sizes: Sequence[float]) -> float:
    """A size that most of the frames reach, since enlarging one cannot bring back its detail."""
    lower_quartile = np.quantile(sizes, 0.25, method="lower")
    return float(np.clip(round(lower_quartile), FIELD_SIZES[0], LARGEST_WORKING_SIZE))
