"""Small linear filters of …×H×W planes: separable ones, the Gaussian among them, and those of 3×3 taps.

Borders are mirrored about the image's edge (c b a | a b c, SciPy's "reflect"), as often as the taps need.
The cost grows with the number of taps, so shrink a plane before a blur of more than about 8 pixels.
OpenCV's filters take one plane a call and are slower on patches, and threads queue for the GIL between calls.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from villi.arrays import Array, Matrix, Stack, Vector
from villi.transforms.kernel import as_stack, in_place, kernel
from villi.transforms.lanes import reverse, weighted_sum

REACH = 4.0  # standard deviations at which a Gaussian is cut off, as in SciPy
NARROWEST = 0.15  # narrower Gaussians are a single tap too, but their neighbours underflow
CASCADE_TAPS = 9
NARROW, WIDE = 16, 64  # pixels summed at once: a cache line, and enough of them to keep the multipliers busy
BLOCK = 2048  # pixels that stay in the first-level cache from the pass down to the pass across
LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32)


def gaussian_blur(planes: Array, sigma: float, reach: float = REACH) -> Array:
    """New planes, smoothed by a Gaussian of `sigma` pixels."""
    taps = gaussian_taps(sigma, reach)
    return separable_filter(planes, taps, taps)


@lru_cache(maxsize=1024)
def gaussian_taps(sigma: float, reach: float = REACH) -> Vector:
    radius = max(1, int(reach * sigma + 0.5))
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1.0) / max(sigma, NARROWEST)) ** 2)
    return (bell / bell.sum()).astype(np.float32)


def separable_filter(planes: Array, down: Vector, across: Vector) -> Array:
    """New planes: the columns correlated with `down`, the rows with `across`, each centred on len // 2."""
    source = as_stack(planes, np.float32)
    filtered = np.empty_like(source)
    _separable(source, down, across, 1, filtered)
    return filtered.reshape(planes.shape)


def cascade(levels: Array, sigmas: Vector) -> None:
    """Fill each of levels × …×H×W after the first with the one before it, blurred by at most its blur so far.

    A plane that is already blurred by σ has nothing that taps about σ apart could miss. So a further blur of σ
    needs only CASCADE_TAPS taps, spread that far apart, and its cost does not grow with σ.
    """
    stacks = levels.reshape(len(levels), -1, *levels.shape[-2:])
    for (source, target), sigma in zip(pairwise(stacks), sigmas.tolist(), strict=False):
        spacing = max(1, round(sigma))
        taps = gaussian_taps(sigma / spacing, CASCADE_TAPS // 2 * spacing / sigma)
        _separable(source, taps, taps, spacing, target)


def small_filter(planes: Array, taps: Matrix) -> Array:
    """New planes, correlated with 3×3 float32 taps."""
    source = as_stack(planes, np.float32)
    filtered = np.empty_like(source)
    _small(source, taps, filtered)
    return filtered.reshape(planes.shape)


def laplacian(planes: Array, gain: float = 1.0) -> Array:
    """New planes: `gain` times the sum of the second differences down and across."""
    return small_filter(planes, LAPLACIAN * np.float32(gain))


def mirrored(planes: Array, margin: int) -> Array:
    """New planes, larger by `margin` on every side."""
    source = as_stack(planes, planes.dtype)
    padded = np.empty((len(source), *(side + 2 * margin for side in source.shape[1:])), planes.dtype)
    _pad(source, padded)
    return padded.reshape(*planes.shape[:-2], *padded.shape[1:])


@kernel
def _sources(length: int, before: int, count: int) -> Array:
    """Where `count` places come from, the first of which lies `before` the start of a mirrored side."""
    sources = np.empty(count, np.uintp)
    for i in range(count):
        place = i - before
        while not 0 <= place < length:
            place = -1 - place if place < 0 else 2 * length - 1 - place
        sources[i] = place
    return sources


@kernel
def _pad(planes: Array, padded: Array) -> None:
    (_, height, width), margin = planes.shape, (padded.shape[2] - planes.shape[2]) // 2
    rows, columns = _sources(height, margin, padded.shape[1]), _sources(width, margin, padded.shape[2])
    for plane in range(len(planes)):
        for y in range(len(rows)):
            row = rows[y]
            for x in range(width):
                padded[plane, y, np.uintp(margin + x)] = planes[plane, row, x]
            for x in range(margin):
                right = np.uintp(margin + width + x)
                padded[plane, y, x] = planes[plane, row, columns[x]]
                padded[plane, y, right] = planes[plane, row, columns[right]]


@in_place
def _correlate(source: Vector, starts: Array, taps: Vector, out: Vector, first: int, pitch: int, width: int) -> None:
    """Fill a row of `out` for each row of `starts`, with the sum of each tap times its run of `source`."""
    for y in range(len(starts)):
        runs, place = starts[y], first + y * pitch
        if width < NARROW:
            for x in range(width):
                weighted_sum(1, source, runs, taps, x, out, place + x)
            continue
        for x in range(0, width - WIDE + 1, WIDE):
            weighted_sum(WIDE, source, runs, taps, x, out, place + x)
        for rest in range(width // WIDE * WIDE, width, NARROW):
            x = min(rest, width - NARROW)  # the last vector overlaps the one before
            weighted_sum(NARROW, source, runs, taps, x, out, place + x)


@kernel
def _separable(planes: Stack, down: Vector, across: Vector, spacing: int, filtered: Stack) -> None:
    _, height, width = planes.shape
    reach = len(across) // 2 * spacing
    left = -(-reach // NARROW) * NARROW
    rows = _sources(height, len(down) // 2 * spacing, height + len(down) * spacing)
    strip, pitch = max(1, BLOCK // width), -(-width // NARROW) * NARROW + 2 * left
    lines = np.empty(strip * pitch + NARROW, np.float32)
    lines = lines[(NARROW - np.intp(lines.ctypes.data) // 4 % NARROW) :]  # from the start of a cache line
    above, beside = np.empty((height, len(down)), np.intp), np.empty((strip, len(across)), np.intp)
    for y in range(height):
        for tap in range(len(down)):
            above[y, tap] = np.intp(rows[np.uintp(y + tap * spacing)]) * width
    for y in range(strip):
        for tap in range(len(across)):
            beside[y, tap] = y * pitch + left - reach + tap * spacing
    source, target = planes.reshape(len(planes), -1), filtered.reshape(len(planes), -1)
    for plane in range(len(planes)):
        for top in range(0, height, strip):
            count = min(strip, height - top)
            _correlate(source[plane], above[top : top + count], down, lines, left, pitch, width)
            for start in range(left, count * pitch, pitch):
                _mirror(lines, start, start + width, reach)
            _correlate(lines, beside[:count], across, target[plane], top * width, width, width)


@in_place
def _mirror(line: Vector, start: int, end: int, reach: int) -> None:
    """Extend a row outwards on both sides in turn, so that a long reach mirrors what is already mirrored."""
    if end - start < NARROW:
        for x in range(reach):
            line[start - 1 - x], line[end + x] = line[start + x], line[end - 1 - x]
    else:
        for x in range(0, reach, NARROW):
            reverse(NARROW, line, start + x, start - x - NARROW)
            reverse(NARROW, line, end - x - NARROW, end + x)


@kernel
def _small(planes: Stack, taps: Matrix, filtered: Stack) -> None:
    _, height, width = planes.shape
    padded, starts = np.empty((1, height + 2, width + 2), np.float32), np.empty((height, taps.size), np.intp)
    for y in range(height):
        for tap in range(taps.size):
            starts[y, tap] = (y + tap // 3) * (width + 2) + tap % 3
    for plane in range(len(planes)):
        _pad(planes[plane : plane + 1], padded)
        _correlate(padded.reshape(-1), starts, taps.reshape(-1), filtered[plane].reshape(-1), 0, width, width)
