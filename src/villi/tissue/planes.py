"""The 8-bit planes and small morphology that the detectors share."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Region
from villi.data.depth import stretched
from villi.data.pixels import WHITE, as_levels, check_size, with_channels

LARGEST_PATCH = 256  # pixels; an image with no field of view and no longer side is a cut patch
VIDEO_BLACK = 16  # of 255; a picture's own black may be this light inside truly black bars
THUMBNAIL = 208  # pixels along the longer side of the copy in which a frame's layout and light are judged
LETTERING = 7  # in its pixels: thinner things are text or symbols
STEP, ABOVE_TEXTURE = 8, 2.5  # a drawn edge is a step of these levels, plus this many times the scene's own steps


def as_rgb(image: ArrayLike) -> tuple[Array, Region | None]:
    """Any image as H×W×3 uint8, and its opaque pixels if it has alpha. 12 bits stored in 16 are spread first."""
    array = with_channels(image)
    check_size(*array.shape[:2])
    if array.dtype != np.uint8:
        levels = stretched(array) if array.dtype == np.uint16 else as_levels(array)
        array = cv2.convertScaleAbs(levels, alpha=255 / WHITE).reshape(array.shape)
    opaque = array[..., -1] > 127 if array.shape[2] in (2, 4) else None
    if array.shape[2] == 3:
        return np.ascontiguousarray(array), opaque
    if array.shape[2] == 4:
        return cv2.cvtColor(array, cv2.COLOR_RGBA2RGB), opaque
    return cv2.cvtColor(array[..., 0], cv2.COLOR_GRAY2RGB), opaque


def resized(picture: Array, factor: float) -> Array:
    """Halve as often as fits, then interpolate: nearly an area average, at a fraction of its cost."""
    height, width = (max(1, round(side * factor)) for side in picture.shape[:2])
    while picture.shape[0] >= 2 * height and picture.shape[1] >= 2 * width:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, (width, height))


def halved_to(picture: Array, side: int) -> Array:
    """Halved until no side is longer than this."""
    return (
        resized(picture, 0.5 ** math.ceil(math.log2(max(picture.shape) / side)))
        if max(picture.shape) > side
        else picture
    )


def regridded(plane: Array, shape: tuple[int, ...]) -> Array:
    """A region, or a plane of 8-bit codes, on another grid."""
    if plane.shape == shape[:2]:
        return plane
    rows = (2 * np.arange(shape[0]) + 1) * len(plane) // (2 * shape[0])  # copying whole rows is several times quicker
    wide = cv2.resize(plane.view(np.uint8), (shape[1], len(plane)), interpolation=cv2.INTER_NEAREST_EXACT)
    return wide[rows].view(plane.dtype)


def brightest(rgb: Array) -> Array:
    """The largest channel, which is high in lit tissue of any hue."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue)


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
