"""Check an image and its mask, and bring them to the one form that every method starts from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Image, Levels, Region
from villi.errors import VilliError

WHITE = 65535
SMALLEST_SIDE = 32
MOST_PIXELS = 64_000_000
SMALLEST_REGION = 64  # pixels whose eight neighbours are inside too
FLOAT_SLACK = 1e-3  # rounding may carry a float this far past 0..1


@dataclass(frozen=True, eq=False)
class Pixels:
    """An image cut to the bounding box of its mask, or a stack of unmasked images along a first axis."""

    stored: Array  # uint8 or uint16; H×W×1 where the image has no colour, else H×W×3; 0 outside the mask
    inside: Region | None  # None where every pixel counts

    @property
    def levels(self) -> Levels:
        """The pixels on the 16-bit grid."""
        return as_levels(self.stored) if self.stored.dtype == np.uint8 else self.stored

    @cached_property
    def digest(self) -> bytes:
        """The same for the same picture, however it was stored."""
        hashed = hashlib.sha256(repr(self.stored.shape).encode())
        hashed.update(self.levels.data)
        if self.inside is not None:
            hashed.update(np.packbits(self.inside).data)
        return hashed.digest()[:16]


def as_pixels(image: ArrayLike) -> Pixels:
    """Check a grey, RGB or RGBA image, whose alpha is its mask. The input is never changed."""
    array = with_channels(image)
    check_size(*array.shape[:2])
    has_alpha = array.shape[2] in (2, 4)
    levels, inside = array if array.dtype == np.uint8 and not has_alpha else as_levels(array), None
    if has_alpha:
        levels, inside = _cut_to_region(levels[..., :-1], levels[..., -1] > WHITE // 2)
    if levels.shape[2] == 3 and _is_grey(levels):
        levels = levels[..., :1]
    return Pixels(np.ascontiguousarray(levels), inside)


def stacked(images: Sequence[Pixels]) -> Pixels:
    """Unmasked images of one shape and type. `numpy.stack` would give up the GIL, and queue for it, for each."""
    first = images[0].stored
    stack = np.empty((len(images), *first.shape), first.dtype)
    cv2.vconcat([image.stored for image in images], stack.reshape(-1, *first.shape[1:]))
    return Pixels(stack, None)


def check_size(height: int, width: int) -> None:
    """Refuse an image that is too small to describe or too large to hold."""
    if min(height, width) < SMALLEST_SIDE:
        raise VilliError(f"the image is {width}×{height} px; each side must be at least {SMALLEST_SIDE} px")
    check_area(height, width)


def check_area(height: int, width: int) -> None:
    if height * width > MOST_PIXELS:
        raise VilliError(
            f"the image is {width}×{height} px; the limit is {MOST_PIXELS // 10**6} megapixels, "
            "so shrink it or cut it up"
        )


def check_region(inside: Region) -> None:
    """Refuse a mask that leaves no texture to measure."""
    if not inside.any():
        raise VilliError("the mask is empty; mark the tissue in white, or make it opaque")
    if not is_measurable(inside):
        raise VilliError("the mask marks only isolated pixels or a speck; mark an area of 10×10 px or more")


def is_measurable(inside: Region) -> bool:
    return cv2.countNonZero(cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8))) >= SMALLEST_REGION


def as_levels(array: Array) -> Levels:
    """A new array of the values, rounded once to 0..65535, so that ties stay ties for every input type."""
    if array.dtype == np.uint8:
        levels = array.astype(np.uint16, order="C")
        levels *= WHITE // 255
        return levels
    if array.dtype.kind == "u" and array.itemsize == 2:
        return array.astype(np.uint16, order="C")
    if array.dtype.kind != "f":
        raise VilliError(f"the image holds {array.dtype} values; expected uint8, uint16, or floats in 0..1")
    low, high = array.min(), array.max()
    if np.isnan(low):
        raise VilliError("the image holds NaN; expected floats in 0..1 (use a mask to leave pixels out)")
    if low < -FLOAT_SLACK or high > 1 + FLOAT_SLACK:
        raise VilliError(f"the image holds floats from {low:g} to {high:g}; expected floats in 0..1, uint8 or uint16")
    scaled = np.multiply(array, WHITE, dtype=np.promote_types(array.dtype, np.float32))
    return np.rint(scaled, out=scaled).clip(0, WHITE, out=scaled).astype(np.uint16, order="C")


def check_fit(mask: Array, shape: tuple[int, ...]) -> None:
    if mask.shape != shape[:2]:
        raise VilliError(f"the mask is {mask.shape[1]}×{mask.shape[0]} px but its image is {shape[1]}×{shape[0]} px")


def with_alpha(image: ArrayLike, inside: Region) -> Image:
    """The image, transparent outside the region and wherever it was so."""
    array = with_channels(image)
    check_fit(inside, array.shape)
    levels = as_levels(array)
    if levels.shape[2] in (1, 3):
        return np.dstack([levels, inside * np.uint16(WHITE)])
    levels[..., -1] *= inside
    return levels


def as_array(image: Any) -> Array:
    """NumPy alone would take a Pillow image's palette indices for grey, and its CMYK for RGB with alpha."""
    if hasattr(image, "has_transparency_data") and not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return np.asarray(image)


def with_channels(image: ArrayLike, what: str = "image") -> Array:
    array = as_array(image)
    if array.ndim == 2:
        return array[..., None]
    if array.ndim == 3 and 1 <= array.shape[2] <= 4:
        return array
    channels_first = array.ndim == 3 and array.shape[0] <= 4
    hint = "; move the channels last with numpy.moveaxis(image, 0, -1)" if channels_first else ""
    raise VilliError(f"the {what} has shape {array.shape}; expected H×W, H×W×3 or H×W×4{hint}")


def _is_grey(levels: Levels) -> bool:
    """The middle pixel settles it for nearly every colour image."""
    red, green, blue = levels[len(levels) // 2, levels.shape[1] // 2].tolist()
    return red == green == blue and all(np.array_equal(levels[..., 0], levels[..., other]) for other in (1, 2))


def _cut_to_region(levels: Levels, inside: Region) -> tuple[Levels, Region | None]:
    check_region(inside)
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    margins = [((max(0, SMALLEST_SIDE - side) + 1) // 2,) * 2 for side in (height, width)]
    inside = np.pad(inside[box], margins)
    levels = np.pad(levels[box], [*margins, (0, 0)]) * inside[..., None]
    return levels, None if inside.all() else inside
