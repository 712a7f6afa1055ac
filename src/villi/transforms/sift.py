"""SIFT descriptors (Lowe 1999), at every pixel or of given patches, laid out as VLFeat's.

A gradient is shared linearly between the two nearest of 8 directions, which turn from x towards y (down),
and between the nearest of 4 × 4 cells, under a Gaussian window. Entry 32·row + 8·column + direction holds
the sum. Cell weights are separable, so at every pixel they are two short filters of each direction's plane.
Descriptors are computed as the columns of a block, so that every loop runs along the points.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from villi.arrays import Array, Matrix, Plane, Region, Stack, Vector
from villi.transforms.kernel import kernel

DIRECTIONS = 8
CELLS = 4
LENGTH = CELLS * CELLS * DIRECTIONS
WINDOW = 2.0  # σ of the Gaussian window, in cells
CLAMP = 0.2  # no entry of a unit descriptor counts for more (Lowe)
TINY = float(np.finfo(np.float32).eps)  # added to norms, so that a flat place gives zeros
BLOCK = 1024  # descriptors that stay in the second-level cache until they are used
BAND = 128  # rows of descriptors whose direction planes are held at once


def dense_sift(plane: Plane, cell: int = 3, inside: Region | None = None) -> Iterator[Matrix]:
    """Blocks of descriptors with cells `cell` pixels apart, in reading order.

    There is one for each place where all 16 cells are centred in the plane, and whose middle is `inside`.
    A mask that holds no such middle is ignored.
    """
    span, skirt = (CELLS - 1) * cell, cell - 1
    wanted = np.ones((plane.shape[0] - span, plane.shape[1] - span), bool)
    if inside is not None:
        middles = inside[span // 2 :, span // 2 :][: wanted.shape[0], : wanted.shape[1]]
        wanted &= middles | ~middles.any()
    down, across = (
        cv2.copyMakeBorder(slope, skirt, skirt, skirt, skirt, cv2.BORDER_REPLICATE) for slope in np.gradient(plane)
    )
    taps = _dense_taps(cell)
    rows = max(1, BLOCK // wanted.shape[1])
    for top in range(0, len(wanted), BAND):
        band = slice(top, top + BAND + span + 2 * skirt)
        planes = direction_planes(across[band], down[band])
        for first in range(0, min(BAND, len(wanted) - top), rows):
            chosen = wanted[top : top + BAND][first : first + rows]
            if count := np.count_nonzero(chosen):
                block = np.empty((LENGTH, count), np.float32)
                _pool_densely(planes, first * across.shape[1], across.shape[1], taps, chosen, block)
                yield block.T


def patch_sift(across: Stack, down: Stack, cell: float) -> Matrix:
    """One descriptor of each square patch of gradients, about its centre."""
    count, side = across.shape[:2]
    sums = direction_planes(across, down).reshape(-1, side * side) @ _patch_weights(side, cell)
    block = sums.reshape(DIRECTIONS, count, -1).transpose(2, 0, 1).copy().reshape(LENGTH, count)
    _normalise(block)
    return block.T


def polar(across: Array, down: Array) -> tuple[Vector, Vector]:
    """The lengths of gradients and their angles in 0..2π, flattened."""
    length, angle = np.empty((2, 1, across.size), np.float32)
    length, angle = cv2.cartToPolar(across.reshape(1, -1), down.reshape(1, -1), length, angle)
    return length[0], angle[0]


def direction_planes(across: Array, down: Array) -> Matrix:
    """Directions × flattened pixels: each gradient's length, shared between the two nearest directions."""
    return _share(*polar(across, down))


def _centres() -> Vector:
    return np.arange(CELLS) - (CELLS - 1) / 2


def _cell_weights(places: Array) -> Matrix:
    """Cells × places: the weight along one axis of a gradient that lies so many cells from the middle."""
    tent = np.maximum(0, 1 - np.abs(places - _centres()[:, None]))
    return (tent * np.exp(-0.5 * (places / WINDOW) ** 2)).astype(np.float32)


@cache
def _dense_taps(cell: int) -> tuple[tuple[float, ...], ...]:
    places = np.arange(1 - cell, cell) / cell + _centres()[:, None]
    return tuple(tuple(row) for row in _cell_weights(places))


@cache
def _patch_weights(side: int, cell: float) -> Matrix:
    weights = _cell_weights((np.arange(side) - (side - 1) / 2) / cell)
    return np.kron(weights, weights).T.copy()


@kernel
def _share(length: Vector, angle: Vector) -> Matrix:
    planes = np.empty((DIRECTIONS, len(length)), np.float32)
    circle, steps = np.float32(DIRECTIONS), np.float32(DIRECTIONS / (2 * np.pi))
    for direction in range(DIRECTIONS):
        plane, middle = planes[direction], np.float32(direction)
        for i in range(len(plane)):
            gap = abs(angle[i] * steps - middle)
            plane[i] = length[i] * max(np.float32(0), np.float32(1) - min(gap, circle - gap))
    return planes


@kernel
def _correlate(source: Vector, taps: tuple[float, ...], step: int, sums: Vector) -> None:
    """The taps are a tuple, so that their loop is unrolled and the outer one vectorised."""
    for i in range(len(sums)):
        total = np.float32(0)
        for k in range(len(taps)):
            total += taps[k] * source[np.uint64(i + k * step)]
        sums[i] = total


@kernel
def _pool_densely(
    planes: Matrix, start: int, width: int, taps: tuple[tuple[float, ...], ...], chosen: Region, block: Matrix
) -> None:
    cell = (len(taps[0]) + 1) // 2
    columns = np.empty(len(chosen) * width, np.float32)
    sums = np.empty(len(columns) - (CELLS + 1) * cell + 2, np.float32)
    runs = _runs(chosen, width)
    for direction in range(DIRECTIONS):
        for row in range(CELLS):
            _correlate(planes[direction, start + row * cell * width :], taps[row], width, columns)
            for column in range(CELLS):
                _correlate(columns[column * cell :], taps[column], 1, sums)
                entries, done = block[(row * CELLS + column) * DIRECTIONS + direction], 0
                for first, length in runs:
                    for i in range(length):
                        entries[np.uint64(done + i)] = sums[np.uint64(first + i)]
                    done += length
    _normalise(block)


@kernel
def _runs(chosen: Region, width: int) -> list[tuple[int, int]]:
    """The start, in rows `width` long, and the length of each stretch of chosen pixels."""
    runs = []
    for y in range(len(chosen)):
        length = 0
        for x in range(chosen.shape[1] + 1):
            if x < chosen.shape[1] and chosen[y, x]:
                length += 1
            elif length:
                runs.append((y * width + x - length, length))
                length = 0
    return runs


@kernel
def _normalise(block: Matrix) -> None:
    """Scale each column to unit length, clamp it, and scale it again."""
    ceiling, scale = np.zeros(block.shape[1], np.float32), np.zeros(block.shape[1], np.float32)
    for entry in range(LENGTH):
        values = block[entry]
        for i in range(len(values)):
            ceiling[i] += values[i] * values[i]
    for i in range(len(ceiling)):
        ceiling[i] = np.float32(CLAMP) * np.sqrt(ceiling[i])
    for entry in range(LENGTH):
        values = block[entry]
        for i in range(len(values)):
            scale[i] += min(values[i], ceiling[i]) ** 2
    for i in range(len(scale)):
        scale[i] = np.float32(1) / (np.sqrt(scale[i]) + np.float32(TINY))
    for entry in range(LENGTH):
        values = block[entry]
        for i in range(len(values)):
            values[i] = min(values[i], ceiling[i]) * scale[i]
