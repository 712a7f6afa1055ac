"""The local fractal dimension, or density: how fast a measure grows with the radius of a disc.

Each disc is the one before plus a ring, so nothing is subtracted and faint places beside strong ones keep
their precision. The kernel walks a mirrored, padded plane as one long row.
"""

import math
from functools import cache

import numpy as np

from villi.arrays import Array, Plane, Stack
from villi.errors import VilliError
from villi.transforms.gaussian import mirrored
from villi.transforms.kernel import as_stack, kernel

FLOOR = 1e-5  # added to every pixel of a measure, so that an empty disc has a logarithm
LARGEST_RADIUS = 16
BLOCK = 1024  # pixels whose sums stay in the first-level cache
ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


def local_dimension(measure: Array, radius: int = 8) -> Array:
    """The least-squares slope of log mass on log radius, over discs of radius 1 … `radius` at each pixel.

    The mass is the sum of the magnitude of …×H×W planes, which should be of the order of one. Borders are mirrored.
    """
    if not 2 <= radius <= LARGEST_RADIUS:
        raise VilliError(f"the radius must be from 2 to {LARGEST_RADIUS}, not {radius}")
    padded = mirrored(as_stack(measure, np.float32), radius)
    dimensions = np.empty(measure.shape, np.float32)
    _slopes(padded, *_rings(radius), np.empty(padded[0].size, np.float32), as_stack(dimensions, np.float32))
    return dimensions


@cache
def _rings(radius: int) -> tuple[Array, Array, Array]:
    """One quadrant's steps from the centre outwards, where each ring ends, and each disc's weight."""
    steps = np.array(sorted(np.ndindex(radius + 1, radius + 1), key=lambda step: math.hypot(*step)))
    steps = steps[steps[:, 1] > 0]
    radii = np.arange(1, radius + 1)
    ends = np.searchsorted((steps**2).sum(axis=1), np.arange(radius + 1) ** 2, side="right")
    centred = np.log(radii) - np.log(radii).mean()
    return steps, ends, (centred / (centred @ centred)).astype(np.float32)


@kernel
def _log(value: np.float32) -> np.float32:
    """The logarithm of a positive number, to single precision. Unlike the library's, it vectorises."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)  # from √½ to √2
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(exponent) * np.float32(math.log(2)) + ratio * (np.float32(2) + square * series)


@kernel
def _slopes(padded: Stack, steps: Array, ends: Array, weights: Array, slopes: Array, dimensions: Stack) -> None:
    (_, height, width), stride, radius = dimensions.shape, padded.shape[2], len(weights)
    for plane in range(len(padded)):
        flat = padded[plane].reshape(-1)
        for i in range(len(flat)):
            flat[i], slopes[i] = abs(flat[i]), 0
        _add_slopes(padded[plane], steps, ends, weights, slopes)
        for y in range(height):
            for x in range(width):
                dimensions[plane, y, x] = slopes[np.uintp((y + radius) * stride + radius + x)]


@kernel
def _add_slopes(padded: Plane, steps: Array, ends: Array, weights: Array, slopes: Array) -> None:
    flat, stride = padded.reshape(-1), padded.shape[1]
    start = len(weights) * (stride + 1)
    mass = np.empty(BLOCK, np.float32)
    for first in range(start, len(flat) - start, BLOCK):
        count = min(BLOCK, len(flat) - start - first)
        centres, block = flat[first:], slopes[first:]
        for i in range(count):
            mass[i] = centres[i]
        for ring in range(len(weights)):
            for tap in range(ends[ring], ends[ring + 1]):
                step, turned = steps[tap, 0] * stride + steps[tap, 1], steps[tap, 1] * stride - steps[tap, 0]
                a, b = flat[first + step :], flat[first - step :]
                c, d = flat[first + turned :], flat[first - turned :]
                for i in range(count):
                    mass[i] += a[i] + b[i] + c[i] + d[i]
            weight, floor = weights[ring], np.float32(FLOOR * (4 * ends[ring + 1] + 1))
            for i in range(count):
                block[i] += weight * _log(mass[i] + floor)
