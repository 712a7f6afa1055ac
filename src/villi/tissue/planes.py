"""The 8-bit planes and small morphology that the detectors share."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Region
from villi.data.pixels import WHITE, as_levels, check_size, with_channels

LARGEST_PATCH = 256  # pixels; an image with no field of view and no longer side is a cut patch


def as_rgb(image: ArrayLike) -> tuple[Array, Region | None]:
    """Any image as H×W×3 uint8, and its opaque pixels if it has alpha."""
    array = with_channels(image)
    check_size(*array.shape[:2])
    if array.dtype != np.uint8:
        array = cv2.convertScaleAbs(as_levels(array), alpha=255 / WHITE).reshape(array.shape)
    opaque = None
    if array.shape[2] in (2, 4):
        array, opaque = array[..., :-1], array[..., -1] > 127
    return np.ascontiguousarray(array.repeat(3, axis=2) if array.shape[2] == 1 else array), opaque


def resized(picture: Array, factor: float) -> Array:
    """Halve as often as fits, then interpolate: nearly an area average, at a fraction of its cost."""
    height, width = (max(1, round(side * factor)) for side in picture.shape[:2])
    while picture.shape[0] >= 2 * height and picture.shape[1] >= 2 * width:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, (width, height))


def brightest(rgb: Array) -> Array:
    """The largest channel, which is high in lit tissue of any hue."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


def palest(rgb: Array) -> Array:
    """The smallest channel, which is high only in white."""
    red, green, blue = cv2.split(rgb)
    return cv2.min(cv2.min(red, green), blue)


def grown(mask: Region, width: int, height: int | None = None) -> Region:
    return _morph(mask, cv2.MORPH_DILATE, width, height)


def opened(mask: Region, width: int, height: int | None = None) -> Region:
    """Without the parts that a box of this size does not fit into."""
    return _morph(mask, cv2.MORPH_OPEN, width, height)


def closed(mask: Region, width: int, height: int | None = None) -> Region:
    """With the gaps filled that a box of this size does not fit into."""
    return _morph(mask, cv2.MORPH_CLOSE, width, height)


def outlines(mask: Region) -> list[Array]:
    """The outer contour of each connected part."""
    return list(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def quantile(plane: Array, share: float, where: Region | None = None) -> int:
    """The level of a uint8 plane that this share of its pixels do not exceed."""
    counts = cv2.calcHist([plane], [0], None if where is None else where.view(np.uint8), [256], [0, 256])
    return int(np.searchsorted(np.cumsum(counts, dtype=np.float64), share * counts.sum(dtype=np.float64)))


def _morph(mask: Region, operation: int, width: int, height: int | None) -> Region:
    box = np.ones((height or width, width), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), operation, box).view(np.bool_)
