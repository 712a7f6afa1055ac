"""Shapes into numbered masks, and masks into the coloured layers that the page shows."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
import PIL.Image

from villi.arrays import Array, Region

# Healthy is green. The rest are hues that mucosa does not have.
COLOURS = ("#46d98a", "#38bdff", "#b197fc", "#ffe14d", "#f8f9fa", "#c0eb35", "#5c7cfa", "#ff9f1c", "#3bf0e4")
SUBPIXEL_BITS = 4
EDGE = 0.0015  # of the longer side
EDGE_OPACITY, FILL_OPACITY = "b0", "48"

type Points = Sequence[tuple[float, float]]  # as fractions of a picture's width and height


def colours(classes: Sequence[str]) -> dict[str, str]:
    """The first class is the healthy one."""
    return {name: COLOURS[place and 1 + (place - 1) % (len(COLOURS) - 1)] for place, name in enumerate(classes)}


def draw_stroke(plane: Array, points: Points, radius: float, number: int) -> None:
    """`radius` is a fraction of the width."""
    path = _pixels(plane, [points[0], *points])
    cv2.polylines(plane, [path], False, number, max(1, round(2 * radius * plane.shape[1])), shift=SUBPIXEL_BITS)


def draw_polygon(plane: Array, points: Points, number: int) -> None:
    cv2.fillPoly(plane, [_pixels(plane, points)], number, shift=SUBPIXEL_BITS)


def paint_layer(regions: Sequence[tuple[Region, str]]) -> bytes:
    """Each region is faint, so that the tissue shows, within a firm edge."""
    plane = np.full(regions[0][0].shape, 2 * len(regions), np.uint8)
    pen = np.ones((1 + 2 * max(1, round(EDGE * max(plane.shape))),) * 2, np.uint8)
    for number, (region, _) in enumerate(regions):
        plane[region] = 2 * number + cv2.erode(region.view(np.uint8), pen)[region]
    return layer(plane, [colour + opacity for _, colour in regions for opacity in (EDGE_OPACITY, FILL_OPACITY)])


def layer(plane: Array, colours: Sequence[str]) -> bytes:
    """A PNG with the first numbers in these colours, as #rrggbb or #rrggbbaa, and the rest transparent."""
    palette = b"".join(bytes.fromhex(colour[1:].ljust(8, "f")) for colour in colours).ljust(4 * 256, b"\0")
    picture, png = PIL.Image.fromarray(plane), io.BytesIO()
    picture.putpalette(palette, "RGBA")
    picture.save(png, "PNG", compress_level=1)
    return png.getvalue()


def _pixels(plane: Array, points: Points) -> Array:
    """OpenCV counts from the centre of the first pixel, and the page from its corner."""
    return np.rint((np.multiply(points, plane.shape[::-1]) - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
