"""Orientation histogram templates (Xu et al. 2009): which directions dominate the gradient around a pixel.

Direction d is the sector of 45° around the angle 45°·d, from x towards y. All sums are integers, so ties
stay ties. They come from integral images that may wrap round, since only their differences are used.
"""

from collections.abc import Sequence

import numpy as np

from villi.arrays import Array, Levels
from villi.errors import VilliError
from villi.transforms.gaussian import mirrored
from villi.transforms.kernel import kernel

DIRECTIONS = 8
LARGEST_WINDOW = 63  # eight times the sum over such a window fits in 32 bits
TAN_HALF_SECTOR = np.float32(np.tan(np.pi / DIRECTIONS))
BLOCK = 640  # pixels whose eight sums stay in the first-level cache


def _least_image(code: int) -> int:
    """The least code among the rotations and reflections of a ring of bits."""
    ring = f"{code:0{DIRECTIONS}b}"
    return min(int(way[turn:] + way[:turn], 2) for way in (ring, ring[::-1]) for turn in range(DIRECTIONS))


TEMPLATES = tuple(sorted({_least_image(code) for code in range(1, 1 << DIRECTIONS)}))
TEMPLATE_BITS = np.array(
    [code and 1 << TEMPLATES.index(_least_image(code)) for code in range(1 << DIRECTIONS)], np.uint32
)


def template_members(grey: Levels, windows: Sequence[int]) -> Array:
    """For each odd window side, an H×W map with bit t set where the pixel has template t of TEMPLATES.

    A direction is on where it holds at least an eighth of the window's gradient magnitude, so some always is.
    Borders are mirrored.
    """
    if any(window % 2 == 0 or not 1 <= window <= LARGEST_WINDOW for window in windows):
        raise VilliError(f"each window must be odd and at most {LARGEST_WINDOW} px, not {list(windows)}")
    rim = max(windows) // 2 + 1
    padded = mirrored(grey, rim)
    integrals = np.zeros((DIRECTIONS, *padded.shape), np.uint32)
    _integrate(padded, integrals)
    members = np.empty((len(windows), *grey.shape), np.uint32)
    _each_window(integrals, np.array(windows), TEMPLATE_BITS, members)
    return members


@kernel
def _integrate(grey: Levels, integrals: Array) -> None:
    """For each direction, the sum of the gradient magnitudes above and left of each pixel, and at it."""
    height, width = grey.shape
    magnitudes, directions = np.empty(width - 2, np.uint32), np.empty(width - 2, np.uint32)
    for row in range(1, height - 1):
        above, below, left, right = grey[row - 1, 1:], grey[row + 1, 1:], grey[row], grey[row, 2:]
        for i in range(len(right)):
            across = np.float32(right[i]) - np.float32(left[i])
            down = np.float32(below[i]) - np.float32(above[i])
            magnitudes[i] = np.int32(np.sqrt(np.float64(across) ** 2 + np.float64(down) ** 2) + 0.5)
            level, upright = (abs(down) <= TAN_HALF_SECTOR * abs(across), abs(across) < TAN_HALF_SECTOR * abs(down))
            quadrant = 0 if level else 2 if upright else 1
            half = 4 - quadrant if across < 0 else quadrant
            directions[i] = (DIRECTIONS - half if down < 0 else half) & (DIRECTIONS - 1)
        for direction in range(DIRECTIONS):
            previous, sums, total = integrals[direction, row - 1, 1:], integrals[direction, row, 1:], 0
            for i in range(len(right)):
                total += magnitudes[i] * (directions[i] == direction)
                sums[i] = previous[i] + total


@kernel
def _each_window(integrals: Array, windows: Array, template_bits: Array, members: Array) -> None:
    for index in range(len(windows)):
        _members(integrals, windows[index], template_bits, members[index])


@kernel
def _members(integrals: Array, window: int, template_bits: Array, members: Array) -> None:
    (height, width), stride = members.shape, integrals.shape[2]
    rim = (stride - width) // 2
    planes, rows = integrals.reshape(DIRECTIONS, -1), max(1, BLOCK // stride)
    sums, totals = np.empty((DIRECTIONS, rows * stride), np.uint32), np.empty(rows * stride, np.uint32)
    codes = np.empty(rows * stride, np.uint32)
    for top in range(0, height, rows):
        count = (min(rows, height - top) - 1) * stride + width
        corner = top * stride + (rim - window // 2 - 1) * (stride + 1)
        totals[:] = codes[:] = 0
        for direction in range(DIRECTIONS):
            a, c = planes[direction, corner:], planes[direction, corner + window * stride :]
            b, d, weights = a[window:], c[window:], sums[direction]
            for i in range(count):
                weight = np.uint32(a[i] - b[i] - c[i] + d[i])
                weights[i] = weight * DIRECTIONS
                totals[i] += weight
        for direction in range(DIRECTIONS):
            bit, weights = np.uint32(1 << direction), sums[direction]
            for i in range(count):
                codes[i] |= bit if weights[i] >= totals[i] else np.uint32(0)
        for row in range(min(rows, height - top)):
            source, target = codes[row * stride :], members[top + row]
            for i in range(width):
                target[i] = template_bits[source[i]]
