"""Small linear filters of …×H×W planes: separable ones, the Gaussian among them, and those of 3×3 taps.

Borders are mirrored about the image's edge (c b a | a b c, SciPy's "reflect"), as often as the taps need.
The cost grows with the number of taps, so shrink a plane before a blur of more than about 8 pixels.
OpenCV's filters take one plane a call and are slower on patches, and threads queue for the GIL between calls.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from villi.arrays import Array, Matrix, Stack, Vector
from villi.transforms.kernel import as_stack, kernel

REACH = 4.0  # standard deviations at which a Gaussian is cut off, as in SciPy
NARROWEST = 0.15  # narrower Gaussians are a single tap too, but their neighbours underflow
GROUP = 9  # taps that the kernel applies in one pass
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
    needs only GROUP taps, spread that far apart, and its cost does not grow with σ.
    """
    stacks = levels.reshape(len(levels), -1, *levels.shape[-2:])
    for (source, target), sigma in zip(pairwise(stacks), sigmas.tolist(), strict=False):
        spacing = max(1, round(sigma))
        taps = gaussian_taps(sigma / spacing, GROUP // 2 * spacing / sigma)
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


@kernel
def _in_groups(taps: Vector) -> Vector:
    whole = np.zeros(-(-len(taps) // GROUP) * GROUP, np.float32)
    for i in range(len(taps)):
        whole[i] = taps[i]
    return whole


@kernel
def _correlate(source: Vector, starts: Array, taps: Vector, out: Matrix, left: int, width: int) -> None:
    """Fill `width` columns of each row with the sum of each tap times its run of `source`.

    `starts` is rows × taps. Unsigned indices need no check for wrapping round, so the loop vectorises.
    """
    first = np.uintp(left)
    for y in range(len(out)):
        for t in range(0, len(taps), GROUP):
            a, b, c, d, e = starts[y, t], starts[y, t + 1], starts[y, t + 2], starts[y, t + 3], starts[y, t + 4]
            f, g, h, k = starts[y, t + 5], starts[y, t + 6], starts[y, t + 7], starts[y, t + 8]
            wa, wb, wc, wd, we = taps[t], taps[t + 1], taps[t + 2], taps[t + 3], taps[t + 4]
            wf, wg, wh, wk = taps[t + 5], taps[t + 6], taps[t + 7], taps[t + 8]
            for i in range(np.uintp(width)):
                total = wa * source[a + i] + wb * source[b + i] + wc * source[c + i] + wd * source[d + i]
                total += we * source[e + i] + wf * source[f + i] + wg * source[g + i] + wh * source[h + i]
                total += wk * source[k + i]
                out[y, first + i] = out[y, first + i] + total if t else total


@kernel
def _separable(planes: Stack, down: Vector, across: Vector, spacing: int, filtered: Stack) -> None:
    _, height, width = planes.shape
    left, first, second = len(across) // 2 * spacing, _in_groups(down), _in_groups(across)
    rows = _sources(height, len(down) // 2 * spacing, height + len(first) * spacing)
    columns = _sources(width, left, width + 2 * left)
    strip, pitch = max(1, BLOCK // width), width + len(second) * spacing
    lines = np.zeros((strip, pitch), np.float32)
    above, beside = np.empty((height, len(first)), np.uintp), np.empty((strip, len(second)), np.uintp)
    for y in range(height):
        for tap in range(len(first)):
            above[y, tap] = rows[np.uintp(y + tap * spacing)] * np.uintp(width)
    for y in range(strip):
        for tap in range(len(second)):
            beside[y, tap] = y * pitch + tap * spacing
    for plane in range(len(planes)):
        for top in range(0, height, strip):
            count = min(strip, height - top)
            _correlate(planes[plane].reshape(-1), above[top:], first, lines[:count], left, width)
            for x in range(left):
                for place in x, left + width + x:
                    source, target = columns[place] + np.uintp(left), np.uintp(place)
                    for y in range(count):
                        lines[y, target] = lines[y, source]
            _correlate(lines.reshape(-1), beside, second, filtered[plane, top : top + count], 0, width)


@kernel
def _small(planes: Stack, taps: Matrix, filtered: Stack) -> None:
    _, height, width = planes.shape
    padded, starts = np.empty((1, height + 2, width + 2), np.float32), np.empty((height, GROUP), np.uintp)
    for y in range(height):
        for tap in range(GROUP):
            starts[y, tap] = (y + tap // 3) * (width + 2) + tap % 3
    for plane in range(len(planes)):
        _pad(planes[plane : plane + 1], padded)
        _correlate(padded.reshape(-1), starts, taps.reshape(-1), filtered[plane], 0, width)
