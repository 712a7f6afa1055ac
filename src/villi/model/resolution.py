"""Frames at a working resolution, for classifiers of patches: every field of view equally many pixels across."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Image, Region
from villi.data.dataset import Box
from villi.data.pixels import SMALLEST_SIDE, as_levels, check_size, with_alpha
from villi.data.sources import Readable
from villi.errors import VilliError
from villi.grids.view import Placement, nearest
from villi.tissue import Tissue, find_tissue

LARGEST_WORKING_SIZE = 512  # pixels across the field of view; what standard-definition video still resolves
FIELD_SIZES = (2 * SMALLEST_SIDE, 8192)
SAME_SIZE = 0.02  # a field of view is measured to about this, so a smaller difference is not resampled


@dataclass(frozen=True, eq=False)
class Resized:
    """A frame and its usable tissue."""

    image: Image  # H×W×1 or H×W×3
    usable: Region

    @classmethod
    def of(cls, image: Image, tissue: Tissue, field_size: float | None) -> Resized:
        """Without a `field_size`, the working resolution is the image's own."""
        colour = np.atleast_3d(image)
        colour = colour[..., : 3 if colour.shape[2] > 2 else 1]
        colour = colour if colour.dtype == np.uint8 else as_levels(colour)
        own = tissue.field_size or math.hypot(*tissue.causes.shape)
        if field_size is None or abs(field_size / own - 1) < SAME_SIZE:
            return cls(colour, tissue.usable)
        height, width = (round(side * field_size / own) for side in tissue.causes.shape)
        check_size(height, width)
        smoothly = cv2.INTER_AREA if field_size < own else cv2.INTER_LANCZOS4
        resized = np.atleast_3d(cv2.resize(colour, (width, height), interpolation=smoothly))
        return cls(resized, nearest(tissue.usable, (height, width)))

    def crop(self, box: Box) -> Image:
        """A part of the image, with all but the usable tissue masked."""
        part = box.within(self.usable.shape)
        usable = self.usable[part]
        return self.image[part].copy() if usable.all() else with_alpha(self.image[part], usable)


@dataclass(frozen=True, eq=False)
class TissueOf:
    """A source that gives all the usable tissue of a frame, as one large patch."""

    source: Readable
    field_size: float
    ignore: Region | None = None

    def __str__(self) -> str:
        return str(self.source)

    def read(self) -> Image:
        image = self.source.read()
        tissue = find_tissue(image, self.ignore, whole=True)
        if not Placement.of(tissue).has_tissue:
            raise VilliError("the frame shows almost no usable tissue; it is dark, washed out or covered")
        resized = Resized.of(image, tissue, self.field_size)
        return with_alpha(resized.image, resized.usable)


def working_size(sizes: Sequence[float]) -> float:
    """A size that most of the frames reach, since enlarging one cannot bring back its detail."""
    lower_quartile = np.quantile(sizes, 0.25, method="lower")
    return float(np.clip(round(lower_quartile), FIELD_SIZES[0], LARGEST_WORKING_SIZE))
