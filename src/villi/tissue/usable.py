"""Say which pixels of a frame show tissue that can be judged, and which may be exported."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Image, Region
from villi.data.dataset import Box
from villi.data.masks import read_region
from villi.errors import VilliError
from villi.tissue.field import TOLERANCE, Screen, find_screen
from villi.tissue.planes import (
    LARGEST_PATCH,
    LETTERING,
    THUMBNAIL,
    as_rgb,
    brightest,
    grown,
    halved_to,
    quantile,
    regridded,
    resized,
)
from villi.tissue.text import covered, quick_search, suspects, thorough_search

WORKING_SIDE, EXPORT_SIDE = 1280, 4096  # pixels; a frame is halved to fit before text is sought
DARKEST = 32  # of 255; below this, 8 bits leave too few levels for texture
CLIPPED = 230  # luma, of 255; recorded video often clips at its own white, 235
SHAPE_SLACK = 0.02  # between the proportions of a frame and of its mask


class Cause(IntEnum):
    """Why a pixel is left out. Where several apply, the last one is given."""

    NONE = 0
    BLANK = 1  # the whole scene is one colour
    DARK = 2
    GLARE = 3
    TEXT = 5  # in a video also symbols, which stay while the scene moves
    OUTSIDE = 6  # of the field of view, or under an inset or a banner
    IGNORED = 7  # by the user's mask, or transparent


@dataclass(frozen=True, eq=False)
class Tissue:
    """What can be judged in one image, in its own pixels."""

    causes: Array  # H×W, a Cause for each pixel
    field_size: float | None  # the diameter of the field of view, if there is one
    box: Box  # the bounds of the field of view, or else the whole frame

    @cached_property
    def usable(self) -> Region:
        return self.causes == Cause.NONE.value

    @cached_property
    def foreign(self) -> Region:
        """What is no part of the scene: the surround, panels, banners, insets, text and ignored pixels."""
        return self.causes >= Cause.TEXT.value


def is_frame(image: ArrayLike) -> bool:
    """Whether the image is a whole endoscopy frame with a field of view, rather than a cut patch."""
    return field_size(image) is not None


def field_size(image: ArrayLike) -> float | None:
    """The diameter in pixels of the circle around the field of view, or None if the image has none."""
    rgb = as_rgb(image)[0]
    return find_screen(rgb).field_size(rgb.shape)


def find_tissue(image: ArrayLike, ignore: ArrayLike | None = None, *, whole: bool = False) -> Tissue:
    """Find the usable tissue. `ignore` marks what to leave out, on a frame of this shape and any size.

    A patch, which is an image of up to 256 px with no field of view, is all tissue. `whole` says that
    the image is no patch, as for a frame of a video that is too dark to show its field.
    """
    rgb, opaque = as_rgb(image)
    working = halved_to(rgb, WORKING_SIDE)
    screen = find_screen(working)
    if not whole and is_patch(rgb, screen):
        causes = np.zeros(rgb.shape[:2], np.uint8)
    else:
        lines = quick_search(working, suspects(working, screen.scene(working.shape)))
        causes = judged(working, screen, covered(lines, working.shape))
    return tissue_of(causes, screen, rgb.shape, unwanted(ignore, opaque, rgb.shape))


def blanked(image: ArrayLike, ignore: ArrayLike | None = None) -> Image:
    """H×W×3 uint8 for export: black outside the field of view, and over insets, text and `ignore`."""
    rgb = as_rgb(image)[0]
    return cv2.bitwise_and(rgb, rgb, mask=exportable(image, ignore).view(np.uint8))


def exportable(image: ArrayLike, ignore: ArrayLike | None = None) -> Region:
    """The pixels that `blanked` keeps. Text is sought more thoroughly than by `find_tissue`."""
    rgb, opaque = as_rgb(image)
    left_out = unwanted(ignore, opaque, rgb.shape)
    working = halved_to(rgb, EXPORT_SIDE)
    screen = find_screen(working)
    if is_patch(rgb, screen):
        shown = np.ones(rgb.shape[:2], np.bool_)
        lines = quick_search(working, suspects(working, shown))
    else:
        shown = screen.scene(working.shape)
        lines = thorough_search(working, shown)
    shown = regridded(shown & ~covered(lines, working.shape), rgb.shape)
    return shown if left_out is None else shown & ~left_out


def judged(rgb: Array, screen: Screen, text: Region) -> Array:
    """A cause for each pixel of a frame's working copy."""
    small = resized(rgb, THUMBNAIL / max(rgb.shape))
    outside = grown(~screen.scene(small.shape), 5)  # with the field's soft, ringing edge
    value, scene = cv2.blur(brightest(small), (3, 3)), ~(outside | grown(regridded(text, small.shape), LETTERING))
    is_blank = quantile(value, 0.99, scene) - quantile(value, 0.01, scene) <= TOLERANCE
    causes = np.full(value.shape, Cause.BLANK if is_blank else Cause.NONE, np.uint8)
    causes[value < DARKEST] = Cause.DARK
    causes[grown(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) >= CLIPPED, 3)] = Cause.GLARE
    causes[outside] = Cause.OUTSIDE
    return np.maximum(regridded(causes, rgb.shape), text.view(np.uint8) * Cause.TEXT.value)


def tissue_of(causes: Array, screen: Screen, shape: tuple[int, ...], left_out: Region | None) -> Tissue:
    """Bring the causes to the frame's own size."""
    causes = regridded(causes, shape)
    if left_out is not None:
        causes = np.maximum(causes, left_out.view(np.uint8) * Cause.IGNORED.value)
    return Tissue(causes, screen.field_size(shape), screen.box(shape))


def unwanted(ignore: ArrayLike | None, opaque: Region | None, shape: tuple[int, ...]) -> Region | None:
    """The ignored and the transparent pixels of a frame."""
    if ignore is None:
        return None if opaque is None else ~opaque
    region = read_region(ignore)
    if abs(region.shape[1] * shape[0] / (region.shape[0] * shape[1]) - 1) > SHAPE_SLACK:
        raise VilliError(
            f"the mask of what to ignore is {region.shape[1]}×{region.shape[0]} px but the frame is "
            f"{shape[1]}×{shape[0]} px; draw it on a frame of the same proportions"
        )
    if region.shape != shape[:2]:
        region = cv2.resize(region.view(np.uint8) * np.uint8(255), shape[1::-1], interpolation=cv2.INTER_AREA) > 0
    return region if opaque is None else region | ~opaque


def is_patch(rgb: Array, screen: Screen) -> bool:
    return screen.outline is None and max(rgb.shape) <= LARGEST_PATCH
