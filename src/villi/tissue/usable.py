"""Say which pixels of a frame show tissue that can be judged, and which may be exported."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Image, Region
from villi.data.dataset import Box
from villi.data.pixels import as_region
from villi.errors import VilliError
from villi.tissue import artefacts
from villi.tissue.field import Field, find_field
from villi.tissue.planes import LARGEST_PATCH, as_rgb, brightest, grown, palest, resized
from villi.tissue.text import find_text, suspect_text

TEXT_SIDE = 720  # pixels; a frame whose shorter side is longer is halved before text is sought for masking
RIM = 7  # in working pixels, twice the width of the field's soft, ringing edge
SHAPE_SLACK = 0.02


class Cause(IntEnum):
    """Why a pixel is left out. Where several apply, the last one is given."""

    NONE = 0
    BLUR = 1
    DARK = 2
    GLARE = 3
    BUBBLE = 4
    TEXT = 5
    OUTSIDE = 6  # of the field of view, or under an inset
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


class Overlays:
    """Follows what is laid over the frames of one video or live stream, which it must be given in order."""

    def __init__(self, ignore: ArrayLike | None = None) -> None:
        self._ignore = ignore

    def tissue(self, image: ArrayLike) -> Tissue:
        return find_tissue(image, self._ignore, whole=True)

    def blanked(self, image: ArrayLike) -> Image:
        return blanked(image, self._ignore)


def is_frame(image: ArrayLike) -> bool:
    """Whether the image is a whole endoscopy frame with a field of view, rather than a cut patch."""
    return field_size(image) is not None


def field_size(image: ArrayLike) -> float | None:
    """The diameter in pixels of the circle around the field of view, or None if the image has none."""
    field = find_field(as_rgb(image)[0])
    return None if field is None else field.size


def find_tissue(image: ArrayLike, ignore: ArrayLike | None = None, *, whole: bool = False) -> Tissue:
    """Find the usable tissue. `ignore` marks what to leave out, on a frame of this shape and any size.

    A patch, which is an image of up to 256 px with no field of view, is all tissue. `whole` says that
    the image is no patch, as for a frame of a video that is too dark to show its field.
    """
    rgb, opaque = as_rgb(image)
    field = find_field(rgb)
    is_patch = field is None and not whole and max(rgb.shape) <= LARGEST_PATCH
    causes = np.zeros(rgb.shape[:2], np.uint8) if is_patch else _causes(rgb, field)
    if ignore is not None:
        causes[_ignored(ignore, causes.shape)] = Cause.IGNORED
    if opaque is not None:
        causes[~opaque] = Cause.IGNORED
    if field is None:
        return Tissue(causes, None, Box(0, 0, *causes.shape[::-1]))
    return Tissue(causes, field.size, Box(*cv2.boundingRect(field.region(causes.shape).view(np.uint8))))


def blanked(image: ArrayLike, ignore: ArrayLike | None = None) -> Image:
    """H×W×3 uint8 for export: black outside the field of view, and over insets, text and `ignore`."""
    rgb = as_rgb(image)[0]
    return cv2.bitwise_and(rgb, rgb, mask=exportable(image, ignore).view(np.uint8))


def exportable(image: ArrayLike, ignore: ArrayLike | None = None) -> Region:
    """The pixels that `blanked` keeps."""
    rgb, opaque = as_rgb(image)
    inside = _inside(find_field(rgb), rgb.shape, 1.0)
    shown = inside & ~suspect_text(rgb, inside)
    if ignore is not None:
        shown &= ~_ignored(ignore, shown.shape)
    return shown if opaque is None else shown & opaque


def _causes(rgb: Array, field: Field | None) -> Array:
    size = rgb.shape[1::-1]
    factor = artefacts.WORKING_SIZE / (field.size if field else float(np.hypot(*size)))
    small = resized(rgb, factor)
    white, outside = palest(small), grown(~_inside(field, small.shape, factor), RIM)
    dark = artefacts.darkness(brightest(small), ~outside, field.backdrop if field else 0)
    causes = _ranked(
        {
            Cause.DARK: dark,
            Cause.GLARE: artefacts.glare(small, white, ~outside),
            Cause.BUBBLE: artefacts.bubbles(white),
            Cause.TEXT: _text(rgb, field, small.shape),
            Cause.OUTSIDE: outside,
        }
    )
    causes = np.maximum(causes, _ranked({Cause.BLUR: artefacts.blur(small[..., 1], causes == 0)}))
    return cv2.resize(causes, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _text(rgb: Array, field: Field | None, shape: tuple[int, ...]) -> Region:
    factor = 1.0
    while min(rgb.shape[:2]) > TEXT_SIDE:
        rgb, factor = resized(rgb, 0.5), factor / 2
    text = find_text(rgb, _inside(field, rgb.shape, factor))
    return cv2.resize(text.view(np.uint8), shape[1::-1]).view(np.bool_)


def _ranked(found: dict[Cause, Region]) -> Array:
    return np.max([region.view(np.uint8) * cause.value for cause, region in found.items()], axis=0)


def _inside(field: Field | None, shape: tuple[int, ...], factor: float) -> Region:
    return np.ones(shape[:2], np.bool_) if field is None else field.region(shape, factor)


def _ignored(ignore: ArrayLike, shape: tuple[int, ...]) -> Region:
    region = as_region(ignore)
    if region.shape == shape:
        return region
    if abs(region.shape[1] * shape[0] / (region.shape[0] * shape[1]) - 1) > SHAPE_SLACK:
        raise VilliError(
            f"the mask of what to ignore is {region.shape[1]}×{region.shape[0]} px but the frame is "
            f"{shape[1]}×{shape[0]} px; draw it on a frame of the same proportions"
        )
    return cv2.resize(region.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA) > 0
