"""Local binary and ternary patterns (Ojala et al. 2002; Tan and Triggs 2007).

Neighbour p of P lies at the angle 2πp/P, anticlockwise from the right, and sets bit p. It is interpolated
bilinearly with integer weights that sum to exactly ONE, so a flat neighbourhood ties with its centre on
every processor. The kernels walk the image as one long row, which vectorises at any width; the codes that
wrap round its sides are dropped afterwards.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from villi.arrays import Array, Levels, Matrix, Region, Vector
from villi.transforms.kernel import as_stack, kernel, set_bits

Codes = NDArray[np.uint32]

ONE = 1 << 15  # the most that keeps ONE × 65535 within 32 signed bits
MOST_NEIGHBOURS = 32
BLOCK = 2048  # pixels whose codes stay in the first-level cache across all neighbours
TALLIES = 4  # histograms that are filled in turn, so that equal neighbours do not wait for each other


def margin(radius: float) -> int:
    """How far from the border a pixel must be for its whole circle to lie in the image."""
    return math.ceil(radius)


def pattern_codes(
    grey: Levels, *, radius: float = 1.0, neighbours: int = 8, threshold: ArrayLike = 0, below: bool = False
) -> Codes:
    """For …×H×W planes, the code of each pixel at least `margin(radius)` from the border.

    A bit is set where the neighbour is at least `threshold` levels above the centre, or `below` it.
    Each plane may have a threshold of its own.
    """
    corners, weights = _circle(radius, neighbours, below)
    edge, thresholds = margin(radius), np.full(grey.shape[:-2], threshold, np.int32).reshape(-1)
    codes = _compare(as_stack(grey, np.uint16), corners, weights, thresholds, edge)
    return codes.reshape(*grey.shape[:-2], *codes.shape[1:])


def uniform_count(neighbours: int) -> int:
    """Bins of a uniform-pattern histogram: 59 for 8 neighbours."""
    return neighbours * (neighbours - 1) + 3


def uniform_bins(codes: Codes, neighbours: int) -> NDArray[np.uint16]:
    """Each code's bin: no bits, then each run of set bits by length and start, all bits, and the rest."""
    bins = np.empty(codes.shape, np.uint16)
    _uniform_bins(codes.ravel(), neighbours, bins.reshape(-1))
    return bins


def uniform_names(neighbours: int) -> list[str]:
    runs = [f"run{length}_from{start}" for length in range(1, neighbours) for start in range(neighbours)]
    return ["none", *runs, "all", "other"]


def uniform_histogram(codes: Codes, neighbours: int, inside: Region | None = None) -> Vector:
    """The share of each uniform pattern in …×h×w codes, which lack a margin of the image that `inside` covers."""
    height, width = codes.shape[-2:]
    counted = codes.reshape(math.prod(codes.shape[:-2]), height * width)
    if inside is not None:
        edge = (len(inside) - height) // 2
        counted = counted.compress(inside[edge : edge + height, edge : edge + width].ravel(), axis=1)
    return _uniform_shares(counted, neighbours, uniform_count(neighbours)).reshape(*codes.shape[:-2], -1)


def half_turned(histograms: Array, neighbours: int) -> Array:
    """The uniform-pattern histograms that result if the neighbours are numbered from the opposite side."""
    runs = np.roll(np.arange(1, histograms.shape[-1] - 2).reshape(-1, neighbours), neighbours // 2, axis=1)
    return histograms[..., np.r_[0, runs.ravel(), -2, -1]]


@cache
def _circle(radius: float, neighbours: int, negated: bool) -> tuple[Array, Array]:
    """For each neighbour, the (row, column) steps to its four pixels, and their weights."""
    angles = 2 * np.pi * np.arange(neighbours) / neighbours
    points = np.round(radius * np.stack([-np.sin(angles), np.cos(angles)], axis=1), 9)[:, None]
    far = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
    fraction = points - np.floor(points)
    weights = np.rint(ONE * np.where(far, fraction, 1 - fraction).prod(axis=2)).astype(np.int32)
    weights[np.arange(neighbours), weights.argmax(axis=1)] += ONE - weights.sum(axis=1)
    return np.where(far, np.ceil(points), np.floor(points)).astype(np.intp), -weights if negated else weights


@kernel
def _compare(planes: Levels, corners: Array, weights: Array, thresholds: Array, edge: int) -> Codes:
    grey, (_, tall, stride) = planes.reshape(-1), planes.shape
    height, width, rows = max(0, tall - 2 * edge), max(0, stride - 2 * edge), max(1, BLOCK // stride)
    codes, block = np.empty((len(planes), height, width), np.uint32), np.empty(rows * stride, np.uint32)
    for plane in range(len(planes) if width else 0):
        least = np.int32(thresholds[plane] * ONE)
        for top in range(0, height, rows):
            count, first = min(rows, height - top), (plane * tall + top + edge) * stride + edge
            length, centre = np.uintp((count - 1) * stride + width), np.uintp(first)
            block[:] = 0
            for p in range(len(corners)):
                bit = np.uint32(1 << p)
                a = np.uintp(first + corners[p, 0, 0] * stride + corners[p, 0, 1])
                b = np.uintp(first + corners[p, 1, 0] * stride + corners[p, 1, 1])
                c = np.uintp(first + corners[p, 2, 0] * stride + corners[p, 2, 1])
                d = np.uintp(first + corners[p, 3, 0] * stride + corners[p, 3, 1])
                wa, wb, wc, wd = weights[p, 0], weights[p, 1], weights[p, 2], weights[p, 3]
                whole = wa + wb + wc + wd
                for i in range(length):
                    mixed = wa * grey[a + i] + wb * grey[b + i] + wc * grey[c + i] + wd * grey[d + i]
                    block[i] |= bit if np.int32(mixed - whole * grey[centre + i]) >= least else np.uint32(0)
            for row in range(count):
                for i in range(width):
                    codes[plane, np.uintp(top + row), i] = block[np.uintp(row * stride + i)]
    return codes


@kernel
def _uniform_bins(codes: Codes, neighbours: int, bins: NDArray[np.uint16]) -> None:
    runs = neighbours * (neighbours - 1)
    top = np.uint32(1 << (neighbours - 1))
    for i in range(len(codes)):
        code = codes[i]
        previous = np.uint32((code << 1) | (code >= top))
        starts = np.uint32(code & ~previous)  # set bits whose predecessor on the circle is clear
        before = np.uint32(starts - 1)
        run = np.uint16(1 + (set_bits(code) - 1) * neighbours + set_bits(before))
        flat = np.uint16(0 if code == 0 else runs + 1)
        bins[i] = flat if starts == 0 else run if np.uint32(starts & before) == 0 else np.uint16(runs + 2)


@kernel
def _uniform_shares(codes: Codes, neighbours: int, length: int) -> Matrix:
    shares, points = np.empty((len(codes), length), np.float32), codes.shape[1]
    counts, bins = np.empty((TALLIES, length), np.uint32), np.empty(BLOCK, np.uint16)
    for plane in range(len(codes)):
        counts[:] = 0
        for first in range(0, points, BLOCK):
            _uniform_bins(codes[plane, first : first + BLOCK], neighbours, bins)
            whole, rest = divmod(min(BLOCK, points - first), TALLIES)
            for i in range(whole):
                for tally in range(TALLIES):
                    counts[tally, bins[TALLIES * i + tally]] += 1
            for i in range(rest):
                counts[0, bins[TALLIES * whole + i]] += 1
        for index in range(length):
            total = 0
            for tally in range(TALLIES):
                total += counts[tally, index]
            shares[plane, index] = total / max(points, 1)
    return shares
