"""Read the left and right margins of a frame, where devices write.

On pale or mottled tissue the recogniser still reads dates that the detector does not see.
"""

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.tissue.ocr import LEAST_READ, Line, legible

ROWS = 22  # of text that fit a device's screen, roughly; the likeliest quarter of them are read


def read_margins(rgb: Array, where: Region, known: Region) -> list[Line]:
    """The legible rows at both sides of a region. The `known` text is not read again."""
    left, top, width, height = cv2.boundingRect(where.view(np.uint8))
    pitch = height // ROWS
    length = min(6 * pitch, width)  # of a date
    if not pitch:
        return []
    lines = []
    for x in left, left + width - length:
        strip = np.s_[top : top + height, x : x + length]
        grey = cv2.cvtColor(rgb[strip], cv2.COLOR_RGB2GRAY).astype(np.float32)
        upright = (_strokes(grey, pitch) - _strokes(grey.T, pitch).T) * where[strip]
        upright[known[strip].mean(axis=1) > 0.5] = 0
        lines += [Line(np.array([x + length / 2, top + row]), length, pitch, 0, 0) for row in _peaks(upright, pitch)]
    rest = cv2.bitwise_and(rgb, rgb, mask=(~known).view(np.uint8))
    return [line for line in lines if legible(rest, line) > LEAST_READ]  # one more, as no detector has vouched


def _strokes(grey: Array, pitch: int) -> Array:
    """Thin upright lines, of which letters have more than level ones. The root keeps highlights from ruling."""
    along = cv2.blur(grey, (1, pitch // 3 | 1))
    return np.sqrt(np.abs(along - cv2.blur(along, (max(3, pitch // 5 | 1), 1))))


def _peaks(plane: Array, pitch: int) -> list[int]:
    """The middles of the rows of text that stand out most from their neighbours."""
    profile = plane.sum(axis=1, keepdims=True)
    likely = (cv2.blur(profile, (1, 2 * pitch // 3 | 1)) - cv2.blur(profile, (1, 3 * pitch // 2 | 1)))[:, 0]
    rows = []
    for _ in range(ROWS // 4):
        rows.append(row := int(likely.argmax()))
        likely[max(0, row - pitch // 2) : row + pitch // 2 + 1] = -np.inf
    return rows
