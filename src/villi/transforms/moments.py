"""The mean and the standard deviation of levels or of magnitudes, over the inside of a mask."""

import numpy as np

from villi.arrays import Array, Levels, Matrix, Region
from villi.transforms.kernel import kernel
from villi.transforms.masks import resize_region


def level_moments(planes: Levels, inside: Region | None) -> tuple[Array, Array]:
    """The mean and the standard deviation of each of …×H×W planes, in steps of the 16-bit grid."""
    moments = mean_and_deviation(power_sums(inside_only(planes, inside)))
    return moments[..., 0], moments[..., 1]


def inside_only(bands: Array, inside: Region | None) -> Array:
    """…×h×w to …×points, for a mask at any resolution."""
    points = bands.reshape(*bands.shape[:-2], -1)
    cells = resize_region(inside, bands.shape[-2:])
    return points if cells is None else points.compress(cells.ravel(), axis=-1)


def power_sums(points: Array) -> Array:
    """…×points to …×3: their number, and the sums of their magnitudes and of their squares.

    The sums of an image's parts add up to those of the whole.
    """
    return _power_sums(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], 3)


def mean_and_deviation(sums: Array) -> Array:
    """…×3 power sums to …×2."""
    return _moments(sums.reshape(-1, 3)).reshape(*sums.shape[:-1], 2)


@kernel
def _power_sums(rows: Matrix) -> Matrix:
    sums = np.empty((len(rows), 3))
    for index in range(len(rows)):
        row = rows[index]
        total = squares = 0.0
        for i in range(len(row)):
            magnitude = abs(np.float64(row[i]))
            total += magnitude
            squares += magnitude * magnitude
        sums[index, 0], sums[index, 1], sums[index, 2] = len(row), total, squares
    return sums


@kernel
def _moments(sums: Matrix) -> Matrix:
    moments = np.empty((len(sums), 2))
    for index in range(len(sums)):
        mean, square = sums[index, 1] / sums[index, 0], sums[index, 2] / sums[index, 0]
        moments[index, 0], moments[index, 1] = mean, np.sqrt(max(square - mean * mean, 0))
    return moments
