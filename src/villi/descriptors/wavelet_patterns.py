"""Local patterns of wavelet subbands."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Levels, Plane, Region
from villi.descriptors.method import option
from villi.descriptors.patterns import TERNARY_MAPS, Ltp
from villi.transforms.cdf97 import DETAILS, cdf97_level
from villi.transforms.masks import resize_region
from villi.transforms.patterns import Codes, pattern_codes

MIDDLE = 32768.0
HEADROOM = np.float32(3)  # subbands overshoot by less than this; being odd, it puts no flat area on a half


@dataclass(frozen=True)
class WtLbp(Ltp):
    """Wavelet patterns: ternary ones of each level's approximation, and binary ones of its details."""

    name = "wt-lbp"
    source = "Hegenbart et al. 2011; §6.1"

    levels: int = option(3, "levels of the CDF 9/7 wavelet transform", within=(1, 3))

    def maps(self) -> Sequence[str]:
        return [f"level{level + 1}_{kind}" for level in range(self.levels) for kind in TERNARY_MAPS + DETAILS]

    def codes(self, planes: Levels, inside: Region | None) -> list[Codes]:
        maps = []
        approximation = (planes - np.float32(MIDDLE)) / HEADROOM
        for _ in range(self.levels):
            approximation, details = cdf97_level(approximation)
            maps += super().codes(_on_grid(approximation), resize_region(inside, approximation.shape[-2:]))
            maps += [pattern_codes(_on_grid(band), radius=self.radius, neighbours=self.neighbours) for band in details]
        return maps


def _on_grid(band: Plane) -> Levels:
    """Whole levels, so that the filters' rounding breaks no tie in a flat area."""
    rows = band.reshape(-1, band.shape[-1])  # OpenCV is handed its output, or it would take the GIL to allocate one
    return cv2.add(rows, MIDDLE, np.empty(rows.shape, np.uint16), dtype=cv2.CV_16U).reshape(band.shape)
