"""Find burned-in text. The detector costs 250 ms a megapixel, so a quick search shows it only where strokes crowd."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.tissue.ocr import LINE_HEIGHT, Line, detect, read
from villi.tissue.planes import brightest, grown, outlines, quantile, resized, stretched

LEAST_STEP, ABOVE_TEXTURE = 8, 2.5  # a stroke stands out by these levels, plus this many upper quartiles
WORD = 32, 7  # pixels: about four small letters
CROWDED = 0.33  # of a word's pixels are strokes
CONTEXT = 65, 33  # the detector sees half of this to each side of a word
QUICK_PIXELS, THOROUGH_PIXELS = 160_000, 600_000  # the most that one pass of the detector is shown
SURE = 0.85  # a long line with this score is text without being read
MARGIN = 0.5  # heights of a line, at each end, since the detector drops brackets and faint last letters


def strokes(rgb: Array) -> Region:
    """Pixels that differ sharply from those to their left and right, in any channel."""
    beside = cv2.filter2D(rgb, -1, np.array([[0.5, 0, 0, 0, 0.5]], np.float32))
    step = brightest(cv2.absdiff(rgb, beside))
    return step > LEAST_STEP + ABOVE_TEXTURE * quantile(step[::4], 0.75)


def crowded(marks: Region, share: float) -> Region:
    """The places where there are enough strokes for a word."""
    return cv2.blur(marks.view(np.uint8) * np.uint8(255), WORD) > 255 * share


def suspects(rgb: Array, where: Region, share: float = CROWDED) -> Region:
    """The places that may hold a word. Large letters crowd only in a halved copy."""
    half = resized(rgb, 0.5)
    large = crowded(strokes(half) & stretched(where, half.shape), share)
    return crowded(strokes(rgb) & where, share) | stretched(large, rgb.shape)


def quick_search(rgb: Array, places: Region) -> list[Line]:
    """The lines of text at these places of an 8-bit picture."""
    return _confirmed(rgb, _look(rgb, places, 1, QUICK_PIXELS))


def thorough_search(rgb: Array, where: Region) -> list[Line]:
    """Search all of a picture, and then the likely places enlarged; both also with the shading taken out."""
    views = rgb, _flattened(rgb)
    lines = [line for view in views for line in _look(view, where, 1, THOROUGH_PIXELS)]
    lines = _confirmed(rgb, lines)
    places = suspects(rgb, where) | covered(lines, where.shape)
    return _confirmed(rgb, [line for view in views for line in _look(view, places, 2, THOROUGH_PIXELS)], lines)


def covered(lines: Iterable[Line], shape: tuple[int, ...]) -> Region:
    """The pixels of these lines."""
    region = np.zeros(shape[:2], np.uint8)
    for line in lines:
        cv2.fillConvexPoly(region, np.rint(line.corners(MARGIN)).astype(np.int32), 1)
    return region.view(np.bool_)


def _flattened(rgb: Array) -> Array:
    """Local contrast, raised: it shows white letters on pale tissue."""
    return cv2.addWeighted(rgb, 4, cv2.medianBlur(rgb, 15), -4, 128)


def _look(rgb: Array, places: Region, zoom: float, budget: int) -> list[Line]:
    """Run the detector around each place, at this zoom or as near to it as the budget of pixels allows."""
    boxes = [cv2.boundingRect(outline) for outline in outlines(grown(places, *CONTEXT))] if places.any() else []
    zoom = min(zoom, math.sqrt(budget / max(1, sum(width * height for *_, width, height in boxes))))
    return [
        line.moved(1 / zoom, np.array([x, y]) + (1 / zoom - 1) / 2)
        for x, y, width, height in boxes
        for line in detect(resized(rgb[y : y + height, x : x + width], zoom))
    ]


def _confirmed(rgb: Array, candidates: Sequence[Line], known: Sequence[Line] = ()) -> list[Line]:
    """The known lines, those that are certain or legible, and those that stand next to any of these.

    The detector alone also marks highlights, and takes a round field of view for one huge letter.
    """
    lines = list(known)
    doubtful = []
    for line in sorted(candidates, key=lambda line: -line.score):
        if _is_sure(line) or (not _beside(line, lines) and _is_legible(rgb, line)):
            lines.append(line)
        else:
            doubtful.append(line)
    return lines + [line for line in doubtful if _beside(line, lines)]


def _is_sure(line: Line) -> bool:
    return line.score >= SURE and 3 * line.height <= line.length and line.height <= LINE_HEIGHT


def _is_legible(rgb: Array, line: Line) -> bool:
    return line.length >= 1.2 * line.height and sum(map(str.isalnum, read(rgb, line))) >= 2


def _beside(line: Line, others: Sequence[Line]) -> bool:
    """Whether it is within three lines of another, and not much taller."""
    return any(
        line.height <= 2 * other.height
        and cv2.pointPolygonTest(other.corners().astype(np.float32), line.centre.tolist(), True) >= -3 * other.height
        for other in others
    )
