"""Transforms along the levels of a pyramid: of its statistics, or of the magnitudes at each place."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.transforms.kernel import kernel, portions

PLACES = 4096  # in a block, which is then about a megabyte


def cosine_transform(curves: Array) -> Array:
    """The orthonormal DCT-II of …×levels×curves, along the levels."""
    return _cosines(curves.shape[-2]) @ curves


def fourier_magnitudes(curves: Array) -> Array:
    """The distinct magnitudes of the unitary DFT of …×levels×curves, along the levels: n // 2 + 1 of n."""
    parts = _waves(curves.shape[-2]) @ curves
    distinct = parts.shape[-2] // 2
    _hypotenuse(parts.reshape(-1, 2, distinct * parts.shape[-1]))
    return parts[..., :distinct, :]


@kernel
def peak_levels(block: Array, mask: Vector) -> Array:
    """For levels × orientations × places, the level at which each place's energy correlates best with `mask`.

    The mask is cyclic, and centred on its index 0. Of equal levels the first wins.
    """
    levels, orientations, places = block.shape
    energy, score = np.zeros((levels, places), np.float32), np.empty(places, np.float32)
    for level in range(levels):
        for orientation in range(orientations):
            for i in range(places):
                energy[level, i] += block[level, orientation, i] * block[level, orientation, i]
    best, firsts = np.zeros(places, np.float32), np.zeros(places, np.int32)
    for first in range(levels):
        score[:] = 0
        for level in range(levels):
            weight = mask[level - first]
            for i in range(places):
                score[i] += weight * energy[level, i]
        for i in range(places):
            firsts[i] = np.int32(first) if score[i] > best[i] else firsts[i]
            best[i] = max(score[i], best[i])
    return firsts


def shifted_energy(block: Array, firsts: Array) -> Matrix:
    """Sum the squares of levels × orientations × places, each place turned to start at its own first level.

    The block is overwritten.
    """
    levels = np.arange(len(block))
    chosen = _square_and_choose(block, firsts)
    by_first = (chosen @ block.reshape(-1, len(firsts)).T).reshape(len(block), *block.shape[:2])
    return by_first[levels[:, None], (levels + levels[:, None]) % len(block)].sum(axis=0, dtype=np.float64)


def local_vectors(pyramid: Sequence[Array], gains: Vector) -> Iterator[tuple[int, slice, Array]]:
    """Each plane's levels, divided by their gains and enlarged bilinearly to the grid of the first.

    Yields strips of that grid: their plane, their rows, and a block of levels × orientations × rows × columns.
    """
    _, orientations, height, width = pyramid[0].shape
    heights, strip = np.array([level.shape[2] for level in pyramid]), max(1, PLACES // width)
    for some in portions(pyramid[0]):
        planes = range(len(pyramid[0]))[some]
        wide, start = np.empty((len(planes) * orientations * heights.sum(), width), np.float32), 0
        for level in pyramid:
            lines = level[some].reshape(-1, level.shape[3])
            _widen(np.ascontiguousarray(lines), wide[start : start + len(lines)])
            start += len(lines)
        for plane, top in product(planes, range(0, height, strip)):
            block = np.empty((len(pyramid), orientations, min(strip, height - top), width), np.float32)
            _heighten(wide, heights, gains, plane - planes.start, top, block)
            yield plane, slice(top, top + strip), block


@cache
def _cosines(length: int) -> Matrix:
    steps = np.arange(length)
    basis = np.cos(np.pi * np.outer(steps, steps + 0.5) / length)
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)


@cache
def _waves(length: int) -> Matrix:
    basis = np.fft.rfft(np.eye(length), axis=0, norm="ortho")
    return np.vstack([basis.real, basis.imag]).astype(np.float32)


@kernel
def _widen(lines: Matrix, wide: Matrix) -> None:
    """Interpolate along each line. Its rounding must not depend on its place among the others."""
    columns, width = lines.shape[1], wide.shape[1]
    lefts, rights, shares = np.empty(width, np.uint32), np.empty(width, np.uint32), np.empty(width, np.float32)
    for i in range(width):
        place = min(max((i + 0.5) * columns / width - 0.5, 0), columns - 1)
        lefts[i], rights[i], shares[i] = int(place), min(int(place) + 1, columns - 1), place - int(place)
    for line in range(len(lines)):
        for i in range(width):
            left = lines[line, lefts[i]]
            wide[line, i] = left + shares[i] * (lines[line, rights[i]] - left)


@kernel
def _heighten(wide: Matrix, heights: Array, gains: Vector, plane: int, top: int, block: Array) -> None:
    """Interpolate between the rows of the widened subbands, which lie in the order of level, plane, orientation."""
    levels, orientations, count, width = block.shape
    planes, start = len(wide) // (orientations * heights.sum()), 0
    for level in range(levels):
        rows, scale = heights[level], np.float32(1 / gains[level])
        first = start + plane * orientations * rows
        for row in range(count):
            place = min(max((top + row + 0.5) * rows / heights[0] - 0.5, 0), rows - 1)
            above = int(place)
            below, down = min(above + 1, rows - 1), np.float32(place - above) * scale
            for orientation in range(orientations):
                upper, lower = first + orientation * rows + above, first + orientation * rows + below
                for i in range(width):
                    block[level, orientation, row, i] = (scale - down) * wide[upper, i] + down * wide[lower, i]
        start += planes * orientations * rows


@kernel
def _hypotenuse(pairs: Array) -> None:
    for pair in range(len(pairs)):
        real, imaginary = pairs[pair, 0], pairs[pair, 1]
        for i in range(len(real)):
            real[i] = np.sqrt(real[i] * real[i] + imaginary[i] * imaginary[i])


@kernel
def _square_and_choose(block: Array, firsts: Array) -> Matrix:
    """Square the block in place. The result is levels × places: 1 at each place's first level."""
    values, chosen = block.reshape(-1), np.empty((len(block), len(firsts)), np.float32)
    for i in range(len(values)):
        values[i] *= values[i]
    for level in range(len(block)):
        for i in range(len(firsts)):
            chosen[level, i] = firsts[i] == level
    return chosen
