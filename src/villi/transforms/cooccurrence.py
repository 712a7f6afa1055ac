"""Grey-level co-occurrence matrices, and their statistics (Haralick, Shanmugam and Dinstein 1973).

Levels count from 0 and entropies are in bits. The sum variance is taken about the sum average: the 1973
paper prints the sum entropy in its place.
"""

import numpy as np

from villi.arrays import Array, Levels, Matrix, Region
from villi.data.pixels import WHITE
from villi.errors import VilliError
from villi.transforms.kernel import as_stack, kernel

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))  # (row, column) steps: 0°, 45°, 90° and 135° from x towards y
MOST_LEVELS = 256
BLOCK = 512  # pixels whose pairs stay in the first-level cache
STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation1",
    "information_correlation2",
)


def cooccurrences(grey: Levels, *, levels: int = 32, step: int = 1, inside: Region | None = None) -> Array:
    """…×H×W to … × directions × levels × levels: symmetric counts of the pairs of pixels inside, `step` apart.

    The 16-bit range is cut into equal levels. A diagonal pair is `step` rows and `step` columns apart.
    """
    if not (2 <= levels <= MOST_LEVELS and 1 <= step < min(grey.shape[-2:])):
        raise VilliError(f"co-occurrences need 2 to {MOST_LEVELS} levels, and a step shorter than each side")
    counted = np.ones(grey.shape[-2:], bool) if inside is None else np.ascontiguousarray(inside)
    counts = _count_pairs(as_stack(grey, np.uint16), counted, levels, step)
    return counts.reshape(*grey.shape[:-2], *counts.shape[1:])


@kernel
def _count_pairs(planes: Levels, inside: Region, levels: int, step: int) -> Array:
    """Walks a plane as one long row. The outside, and a gap after each row, have a level of their own."""
    (_, height, width), side = planes.shape, levels + 1
    stride, counts = width + step, np.zeros((len(planes), len(DIRECTIONS), levels, levels), np.uint32)
    quantised = np.full((height + step) * stride + step, levels, np.uint16)
    tallies, cells = np.empty((len(DIRECTIONS), side * side), np.uint32), np.empty((len(DIRECTIONS), BLOCK), np.uint32)
    for plane in range(len(planes)):
        darkest, lightest = np.uint16(WHITE), np.uint16(0)  # a patch of tissue takes few of the levels
        values = planes[plane].reshape(-1)
        for i in range(len(values)):
            darkest, lightest = min(darkest, values[i]), max(lightest, values[i])
        for y in range(height):
            for x in range(width):
                level = np.uint32(planes[plane, y, x] * levels) >> 16
                quantised[np.uintp(y * stride + x)] = level if inside[y, x] else levels
        tallies[:] = 0
        for first in range(0, height * stride, BLOCK):
            count = min(BLOCK, height * stride - first)
            for direction, (down, across) in enumerate(DIRECTIONS):
                ones, others = quantised[first:], quantised[first + step * (down * stride + across) :]
                for i in range(count):
                    cells[direction, i] = ones[i] * side + others[i]
            for i in range(count):
                for direction in range(len(DIRECTIONS)):  # side by side, so that equal pairs do not wait in turn
                    tallies[direction, cells[direction, i]] += 1
        for direction in range(len(DIRECTIONS)):
            tally = tallies[direction].reshape(side, side)
            for one in range(darkest * levels >> 16, (lightest * levels >> 16) + 1):
                for other in range(darkest * levels >> 16, (lightest * levels >> 16) + 1):
                    counts[plane, direction, one, other] = tally[one, other] + tally[other, one]
    return counts


def haralick_statistics(counts: Array) -> Matrix:
    """The STATISTICS of each of … × levels × levels symmetric counts. A flat image's correlation is 1."""
    return _statistics(as_stack(counts, np.uint32)).reshape(*counts.shape[:-2], len(STATISTICS))


@kernel
def _describe(shares: Array) -> tuple[float, float, float]:
    """The mean, variance and entropy of a distribution over 0, 1, 2 …"""
    mean = variance = entropy = 0.0
    for value in range(len(shares)):
        mean += value * shares[value]
    for value in range(len(shares)):
        if shares[value] > 0:
            variance += (value - mean) ** 2 * shares[value]
            entropy -= shares[value] * np.log2(shares[value])
    return mean, variance, entropy


@kernel
def _statistics(counts: Array) -> Matrix:
    levels = counts.shape[1]
    statistics = np.empty((len(counts), len(STATISTICS)))
    marginal, sums, gaps = np.empty(levels), np.empty(2 * levels), np.empty(levels)
    for index in range(len(counts)):
        sums[:] = gaps[:] = 0
        for one in range(levels):
            total = 0
            for other in range(levels):
                total += counts[index, one, other]
            marginal[one] = total
        unit, first = 1 / max(marginal.sum(), 1), levels
        second_moment = inverse_moment = entropy = 0.0
        for one in range(levels):
            if not marginal[one]:
                continue
            first, marginal[one] = min(first, one), marginal[one] * unit
            for other in range(first, one + 1):
                if counts[index, one, other]:
                    share, cells = counts[index, one, other] * unit, 1 if one == other else 2
                    sums[one + other] += cells * share
                    gaps[one - other] += cells * share
                    second_moment += cells * share**2
                    inverse_moment += cells * share / (1 + (one - other) ** 2)
                    entropy -= cells * share * np.log2(share)
        _, variance, marginal_entropy = _describe(marginal)
        gap_mean, gap_variance, gap_entropy = _describe(gaps)
        contrast, information = gap_variance + gap_mean**2, max(2 * marginal_entropy - entropy, 0)
        row = statistics[index]
        row[0], row[1], row[2] = second_moment, contrast, 1 - contrast / (2 * variance) if contrast else 1
        row[3], row[4] = variance, inverse_moment
        row[5], row[6], row[7] = _describe(sums)
        row[8], row[9], row[10] = entropy, gap_variance, gap_entropy
        row[11] = -information / marginal_entropy if information else 0
        row[12] = np.sqrt(1 - np.exp(-2 * information))
    return statistics
