"""Find the field of view: the convex, sharply bounded picture on a dark backdrop."""

from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.data.dataset import Box
from villi.tissue.insets import find_insets
from villi.tissue.planes import (
    LARGEST_PATCH,
    LETTERING,
    THUMBNAIL,
    VIDEO_BLACK,
    brightest,
    grown,
    opened,
    outlines,
    quantile,
    resized,
)

BARE = 0.35  # at least this share of the backdrop, and of each corner, is free of text; and of the rim, of lumen
LIGHTEST_BACKDROP = 72  # of 255; a camera with high gain shows the outside of its optics at about 55
TOLERANCE = 4  # levels by which compression moves a flat backdrop
SMALLEST_FIELD = 0.12  # of the image
RIM_STEP = 20  # levels between the backdrop and the picture just inside its rim
RIM_ABOVE_NOISE = 10  # and that many times the steps within the backdrop


@dataclass(frozen=True, eq=False)
class Screen:
    """Where the scene lies on a frame. Places are shares of its width and height, and so hold at any size."""

    outline: Array | None  # N×2, the x and y of the convex field of view; None where the scene fills the frame
    insets: Array  # N×4, the left, top, right and bottom of each box or banner

    def field_size(self, shape: tuple[int, ...]) -> float | None:
        """The diameter of the circle around the field, which a dark stretch of the rim hardly changes."""
        if self.outline is None:
            return None
        return 2 * float(cv2.minEnclosingCircle((self.outline * shape[1::-1]).astype(np.float32))[1])

    def box(self, shape: tuple[int, ...]) -> Box:
        """The bounds of the field, or of the frame."""
        return Box(0, 0, *shape[1::-1]) if self.outline is None else Box(*cv2.boundingRect(self._corners(shape)))

    def scene(self, shape: tuple[int, ...]) -> Region:
        """The pixels of the field, without the insets."""
        inside = np.full(shape[:2], self.outline is None, np.uint8)
        if self.outline is not None:
            cv2.fillConvexPoly(inside, self._corners(shape), 1)
        for left, top, right, bottom in np.rint(self.insets * np.tile(shape[1::-1], 2)).astype(int):
            inside[top:bottom, left:right] = 0
        return inside.view(np.bool_)

    def _corners(self, shape: tuple[int, ...]) -> Array:
        return (self.outline * np.array(shape[1::-1])).astype(np.int32)


def find_screen(rgb: Array) -> Screen:
    """The field of view and the insets of an 8-bit picture."""
    factor = THUMBNAIL / max(rgb.shape)
    small, may_be_patch = resized(rgb, factor), max(rgb.shape) <= LARGEST_PATCH
    size = small.shape[1::-1]
    if min(size) < 4 * LETTERING or (may_be_patch and len(_dark_corners(_unlettered(brightest(small)))) < 3):
        return Screen(None, np.zeros((0, 4)))
    insets = find_insets(small) / np.tile(size, 2)
    hull = _field(small, ~Screen(None, insets).scene(small.shape), may_be_patch)
    return Screen(None if hull is None else (hull + 0.5) / size, insets)


def _field(small: Array, covered: Region, may_be_patch: bool) -> Array | None:
    value = brightest(small)
    if not may_be_patch:
        covered = covered | _panels(small)
    plain = _unlettered(value * ~covered)
    dark = _dark_corners(plain)
    if len(dark) < (4 if may_be_patch else 2):
        return None

    # A backdrop that varies from corner to corner varies elsewhere too. Dark corners may also be lumen.
    for backdrop in sorted({max(dark), min(dark)}, reverse=True):
        ceiling = max(backdrop, VIDEO_BLACK) + TOLERANCE + (backdrop - min(dark)) // 3
        hull = _largest_hull(opened((value > ceiling) & ~covered, LETTERING))
        if hull is not None and _stands_out(hull, plain, ceiling):
            return hull
    return None


def _unlettered(value: Array) -> Array:
    return cv2.morphologyEx(value, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


def _dark_corners(value: Array) -> list[int]:
    """The level of each corner that may be backdrop."""
    corners = [quantile(np.rot90(value, turn)[: LETTERING + 1, : LETTERING + 1], BARE) for turn in range(4)]
    return [level for level in corners if level <= LIGHTEST_BACKDROP]


def _largest_hull(lit: Region) -> Array | None:
    parts = outlines(lit)
    if not parts:
        return None
    hull = cv2.convexHull(max(parts, key=cv2.contourArea))[:, 0]
    return hull if cv2.contourArea(hull) >= SMALLEST_FIELD * lit.size else None


def _stands_out(hull: Array, value: Array, ceiling: int) -> bool:
    """Whether the outside is dark and the rim a step, unlike shading in a patch, which fades."""
    inside = cv2.fillConvexPoly(np.zeros_like(value), hull, 1).view(np.bool_)
    outside = ~grown(inside, 3)
    if outside.mean() < 0.02 or quantile(value, BARE, outside) > ceiling:
        return False
    rim = inside & grown(~inside, 3)
    step = cv2.morphologyEx(value, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return quantile(step, 1 - BARE, rim) >= max(RIM_STEP, RIM_ABOVE_NOISE * quantile(step, BARE, outside))


def _panels(small: Array) -> Region:
    """Flat areas of a lighter colour that run along a side, such as a blue panel of patient data."""
    panels = np.zeros(small.shape[:2], np.bool_)
    for side in np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]:
        colour = np.sort(small[side], axis=0)[len(small[side]) // 2].astype(float)
        if colour.max() > LIGHTEST_BACKDROP and np.mean(small[side] == colour) > 0.7 and not panels[side].any():
            alike = cv2.inRange(small, colour - TOLERANCE, colour + TOLERANCE)
            parts = cv2.connectedComponents(alike)[1]
            panels |= (alike > 0) & np.isin(parts, parts[side])
    return grown(panels, 3)
