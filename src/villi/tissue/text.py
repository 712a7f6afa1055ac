"""Find burned-in text. The detector costs 250 ms a megapixel, so a quick search shows it only where strokes crowd."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.tissue.margins import read_margins
from villi.tissue.ocr import LEAST_READ, LINE_HEIGHT, STRIDE, Line, detect, legible
from villi.tissue.planes import ABOVE_TEXTURE, STEP, brightest, grown, outlines, quantile, regridded, resized

SURE_STEP = 48  # levels that make a stroke whatever the texture, since a picture full of text is all texture
WORD = 32, 7  # pixels: about four small letters
CROWDED = 85  # of 255 pixels are strokes in a usual word; in a faint or short one, half as many
WIDE, LEVEL = 1.3, 5  # a line of text is this many times as long as high, and usually level to these degrees
SURE = 0.88  # such a line with this score is text, unless it is large; any other must be legible
MARGIN = 0.5  # heights of a line, at each end, since the detector drops brackets and faint last letters
WHITENESS = (255 * np.linspace(0, 1, 256) ** 3).astype(np.uint8)


class View(NamedTuple):
    """How a picture is shown to the detector."""

    zoom: float
    contrast: float | None  # of the detail, with the shading taken out: this shows white letters on pale tissue
    pixels: int  # at most; the zoom is lowered to fit
    whiteness: bool = False  # show only how near to white each pixel is, which takes out a coarse, bright texture


QUICK = View(1, 2, 70_000)
WHOLE = View(1, None, 600_000), View(1, 4, 600_000)
WHITE_INK = View(1, None, 600_000, whiteness=True)  # it makes highlights look like text, so its lines must be read
CLOSE = View(2, None, 600_000), View(2, 2, 600_000)


def strokes(rgb: Array) -> Region:
    """Pixels that differ sharply from those to their left and right, in any channel."""
    beside = cv2.filter2D(rgb, -1, np.array([[0.5, 0, 0, 0, 0.5]], np.float32))
    step = brightest(cv2.absdiff(rgb, beside))
    return step > min(STEP + ABOVE_TEXTURE * quantile(step[::4], 0.75), SURE_STEP)


def density(marks: Region) -> Array:
    """How much of a word's room around each pixel is marked, of 255."""
    return cv2.blur(marks.view(np.uint8) * np.uint8(255), WORD)


def crowding(rgb: Array, marks: Region, where: Region) -> Array:
    """The density of a picture's strokes, which are `marks`. Large letters crowd only in a halved copy."""
    half = resized(rgb, 0.5)
    large = density(strokes(half) & regridded(where, half.shape))
    return cv2.max(density(marks & where), regridded(large, marks.shape))


def suspects(rgb: Array, where: Region, least: int = CROWDED) -> Region:
    """The places that may hold a word."""
    return crowding(rgb, strokes(rgb), where) > least


def quick_search(rgb: Array, places: Region) -> list[Line]:
    """The lines of text at these places of an 8-bit picture."""
    return _confirmed(rgb, _look(rgb, places, QUICK))


def thorough_search(rgb: Array, where: Region) -> list[Line]:
    """Search all of a picture, and then, enlarged, each place that gave any sign of text; then read the margins."""
    first = [line for view in WHOLE for line in _look(rgb, where, view)]
    small = [line for line in first if line.height <= LINE_HEIGHT]
    places = suspects(rgb, where, CROWDED // 2) | covered(small, where.shape)
    lines = _confirmed(rgb, first + [line for view in CLOSE for line in _look(rgb, places & where, view)])
    unseen = [line for line in _look(rgb, where, WHITE_INK) if _is_wide(line) and not _beside(line, lines)]
    lines += [line for line in unseen if legible(rgb, line) >= 2 * LEAST_READ]
    return lines + read_margins(rgb, where, covered(lines, where.shape))


def covered(lines: Iterable[Line], shape: tuple[int, ...]) -> Region:
    """The pixels of these lines."""
    region = np.zeros(shape[:2], np.uint8)
    for line in lines:
        cv2.fillConvexPoly(region, np.rint(line.corners(MARGIN)).astype(np.int32), 1)
    return region.view(np.bool_)


def _look(rgb: Array, places: Region, view: View) -> list[Line]:
    """Run the detector around each place, with room for a word to each side."""
    if not places.any():
        return []
    boxes = [cv2.boundingRect(outline) for outline in outlines(grown(places, 2 * WORD[0] + 1, 4 * WORD[1] - 1))]
    zoom = min(view.zoom, math.sqrt(view.pixels / sum(width * height for *_, width, height in boxes)))
    lines = []
    for x, y, width, height in boxes:
        part = resized(rgb[y : y + height, x : x + width], min(zoom, 1))
        if view.whiteness:
            part = cv2.cvtColor(cv2.LUT(part.min(axis=2), WHITENESS), cv2.COLOR_GRAY2RGB)
        if view.contrast:
            part = cv2.addWeighted(part, view.contrast, cv2.medianBlur(part, 15), -view.contrast, 128)
        part = resized(part, max(zoom, 1))
        lines += [line.moved(1 / zoom, np.array([x, y]) + (1 / zoom - 1) / 2) for line in detect(part)]
    return lines


def _confirmed(rgb: Array, candidates: Sequence[Line]) -> list[Line]:
    """The lines that are certain or legible, and the level ones next to any of these.

    The detector alone also marks highlights, and takes a round field of view for one huge letter.
    """
    lines: list[Line] = []
    doubtful = []
    for line in sorted(candidates, key=lambda line: -line.score):
        if _is_sure(line) or (_is_wide(line) and not _beside(line, lines) and legible(rgb, line) >= LEAST_READ):
            lines.append(line)
        else:
            doubtful.append(line)
    return lines + [line for line in doubtful if _beside(line, lines)]


def _is_sure(line: Line) -> bool:
    return line.score >= SURE and _is_wide(line) and _is_level(line) and line.height <= STRIDE


def _is_wide(line: Line) -> bool:
    return line.length >= WIDE * line.height


def _is_level(line: Line) -> bool:
    return abs(line.angle) <= LEVEL


def _beside(line: Line, others: Sequence[Line]) -> bool:
    """Whether it is level, within three lines of another, and not much taller."""
    return _is_level(line) and any(
        line.height <= 1.5 * other.height
        and cv2.pointPolygonTest(other.corners().astype(np.float32), line.centre.tolist(), True) >= -3 * other.height
        for other in others
    )
