"""Blobs and local shape in the Gaussian scale space (Lindeberg 1994).

Pixels are named by their index in the flattened …×H×W planes.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from villi.arrays import Indices, Plane, Stack, Vector
from villi.transforms.gaussian import gaussian_blur, laplacian
from villi.transforms.kernel import as_stack, kernel

type Moments = NDArray[np.float32]  # 3×…×H×W: the entries xx, xy and yy of a matrix at each pixel

WINDOW_REACH = 3.0  # standard deviations of an integration window, which needs no smooth tails


def blob_response(smooth: Plane, sigma: float) -> Plane:
    """σ²|ΔL| of a plane smoothed by σ. A Gaussian blob gives the most where σ is its own."""
    response = laplacian(smooth, sigma**2)
    return np.abs(response, out=response)


def laplacian_maxima(
    plane: Plane, sigmas: Sequence[float], faintest: ArrayLike
) -> Iterator[tuple[float, Plane, Indices, Vector]]:
    """For each σ that has maxima in space and scale: the smoothed plane, their pixels and their responses.

    The first and the last σ have a neighbour on one side only. Three levels are held at a time.
    """

    def level(sigma: float) -> tuple[Plane, Plane]:
        smooth = gaussian_blur(plane, sigma)
        return smooth, blob_response(smooth, sigma)

    levels = map(level, sigmas)
    current = next(levels)
    finer = current[1]
    for sigma, following in zip(sigmas, chain(levels, [None]), strict=True):
        smooth, response = current
        current = following or current
        centres = peaks(finer, response, current[1], faintest)
        if len(centres):
            yield sigma, smooth, centres, response.take(centres)
        finer = response


def peaks(before: Plane, plane: Plane, after: Plane, floor: ArrayLike) -> Indices:
    """Pixels above their image's floor, and off its border, that none of the 3×3 around them exceeds at any level."""
    floors = np.full(plane.shape[:-2], floor, np.float32).reshape(-1)
    return _peaks(before.reshape(-1), as_stack(plane, np.float32), after.reshape(-1), floors)


def second_moments(smooth: Plane, integration: float) -> Moments:
    """The products of the gradient's components, averaged in a Gaussian window of that σ."""
    products = _gradient_products(as_stack(smooth, np.float32))
    return gaussian_blur(products, integration, WINDOW_REACH).reshape(3, *smooth.shape)


@kernel
def _peaks(earlier: Vector, planes: Stack, later: Vector, floors: Vector) -> Indices:
    (_, height, width), values = planes.shape, planes.reshape(-1)
    columns = np.empty(width, np.float32)
    hits = np.empty(width - 2, np.bool_)
    found, count = np.empty(planes.size, np.intp), 0
    middle, right = columns[1:], columns[2:]
    for image, inner in np.ndindex(len(planes), height - 2):
        y, floor = image * height + inner + 1, floors[image]
        for x in range(width):
            at = np.uint64(y * width + x)
            up, down = at - np.uint64(width), at + np.uint64(width)
            columns[x] = max(
                max(values[up], values[at], values[down]),
                max(earlier[up], earlier[at], earlier[down]),
                max(later[up], later[at], later[down]),
            )
        row, total = values[y * width + 1 :], 0
        for x in range(len(hits)):
            hits[x] = (row[x] > floor) & (row[x] >= max(columns[x], middle[x], right[x]))
            total += hits[x]
        for x in range(len(hits) if total else 0):
            found[count] = y * width + x + 1
            count += hits[x]
    return found[:count].copy()


@kernel
def _gradient_products(planes: Stack) -> Moments:
    """Central differences, with the border mirrored."""
    count, height, width = planes.shape
    products = np.empty((3, count, height, width), np.float32)
    line, half = np.empty(width + 2, np.float32), np.float32(0.5)
    for image, y in np.ndindex(count, height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        line[0], line[width + 1] = planes[image, y, 0], planes[image, y, width - 1]
        for x in range(width):
            line[x + 1] = planes[image, y, x]
        for x in range(width):
            across, down = half * (line[x + 2] - line[x]), half * (planes[image, below, x] - planes[image, above, x])
            products[0, image, y, x] = across * across
            products[1, image, y, x] = across * down
            products[2, image, y, x] = down * down
    return products
