"""Gaussian derivatives at many scales, all sampled on one grid.

A chain is six levels, an octave apart. The second chain lies half an octave above the first.

The grid has a point for every 2×2 pixels and is centred on the image, so that a mirror or a quarter turn
maps it onto itself. A derivative at any scale is then a sum of separable 5×5 filters over planes of the
grid's size. The fine levels filter the image itself, dealt into its four planes of even and odd rows and
columns. Each coarser level filters one plane that already holds most of its blur.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from villi.arrays import Array, Plane, Region, Vector
from villi.transforms.gaussian import cascade, mirrored, separable_filter

FINEST = 0.7  # pixels
CHAINS, OCTAVES = 2, 6
SIGMAS = FINEST * 2 ** (np.arange(CHAINS * OCTAVES) / CHAINS)  # of each level, in pixels
FINE_LEVELS = 3  # those that filter the image itself
SPACING = 2  # pixels between grid points
MARGIN = 2  # grid points that a filter reaches on each side
PHASES = SPACING**2

_FIRST_BLUR = SIGMAS[FINE_LEVELS - 1]  # the least that the grid can carry, and what five taps on it add
_BLURS = np.sqrt(np.diff(SIGMAS**2)) / SPACING  # from each level to the next, in grid points


class Jets(NamedTuple):
    """Level `levels[i]` gains `planes[sources[i]]`, filtered down by `taps[i, 0]` and across by `taps[i, 1]`.

    Each set of taps is 3×5: the smoothing, and the first and second derivative times σ and σ².
    """

    planes: Array  # sources × … × the grid with its margin
    levels: Array
    sources: Array
    taps: Array


def gaussian_jets(images: Array) -> Jets:
    """The planes and filters that give the derivatives of …×H×W images, whose borders are mirrored."""
    odd_height, odd_width = (side % SPACING for side in images.shape[-2:])
    padded = mirrored(images, SPACING * MARGIN)
    height, width = (side // SPACING for side in padded.shape[-2:])
    planes = np.empty((PHASES + len(SIGMAS) - FINE_LEVELS, *images.shape[:-2], height, width), np.float32)
    for phase in range(PHASES):
        planes[phase] = padded[..., phase // SPACING :: SPACING, phase % SPACING :: SPACING][..., :height, :width]
    smooth = separable_filter(padded, _first_taps(odd_height), _first_taps(odd_width))
    planes[PHASES] = smooth[..., 1::SPACING, 1::SPACING]
    cascade(planes[PHASES:], _BLURS[FINE_LEVELS:])
    return Jets(planes, *_filters(odd_height, odd_width))


def bands(planes: Array, levels: int) -> Array:
    """The Laplacian times σ² of planes on the grid, along a new first axis of levels from FINE_LEVELS − 1 up.

    Each is a difference of Gaussians: σ² halves from one level to the one below, hence the factor 4.
    """
    blurred = np.empty((levels + 1, *planes.shape), np.float32)
    np.multiply(planes, 4, out=blurred[0])
    cascade(blurred, _BLURS[FINE_LEVELS - 2 :])
    return np.subtract(blurred[1:], blurred[:-1], out=blurred[:-1])


def on_grid(images: Array) -> Array:
    """…×H×W×C values, interpolated at about the places of the grid's points."""
    height, width, channels = images.shape[-3:]
    points = np.empty((*images.shape[:-3], height // SPACING, width // SPACING, channels), images.dtype)
    for index in np.ndindex(images.shape[:-3]):
        cv2.resize(images[index], (width // SPACING, height // SPACING), points[index])
    return points


def counted_points(shape: tuple[int, ...], inside: Region | None) -> Plane:
    """1 at the grid's points that touch the inside of an image, and 0 at the others."""
    if inside is None:
        return np.ones((shape[0] // SPACING, shape[1] // SPACING), np.float32)
    reach = np.ones([SPACING + side % SPACING for side in inside.shape], np.uint8)
    return cv2.dilate(inside.view(np.uint8), reach)[1::SPACING, 1::SPACING].astype(np.float32)


@cache
def _filters(odd_height: int, odd_width: int) -> tuple[Array, Array, Array]:
    terms = []
    for level, sigma in enumerate(SIGMAS):
        if level < FINE_LEVELS:
            down, across = (_taps(_pixel_steps(odd), sigma, sigma) for odd in (odd_height, odd_width))
            for phase in range(PHASES):
                row, column = divmod(phase, SPACING)
                terms.append((level, phase, [down[:, row::SPACING], across[:, column::SPACING]]))
        else:
            taps = _taps(SPACING * np.arange(-MARGIN, MARGIN + 1.0), _FIRST_BLUR, sigma)
            terms.append((level, PHASES + level - FINE_LEVELS, [taps, taps]))
    levels, sources, filters = zip(*terms, strict=True)
    return np.array(levels), np.array(sources), np.array(filters)


@cache
def _first_taps(odd: int) -> Vector:
    return _taps(_pixel_steps(odd), _FIRST_BLUR, _FIRST_BLUR)[0]


def _pixel_steps(odd: int) -> Vector:
    """From a grid point to ten pixels. It lies between two pixels of an even side, and on one of an odd side."""
    count = SPACING * (2 * MARGIN + 1)
    return np.arange(count) - (count - 1 + odd) / 2


def _taps(steps: Vector, blur: float, sigma: float) -> Array:
    """Gaussian taps at these distances from a point, each exact on polynomials of its order."""
    bell = np.exp(-0.5 * (steps / blur) ** 2) * (np.abs(steps) <= steps[-1])
    bell /= bell.sum()
    shapes = bell, steps * bell, (steps**2 - bell @ steps**2) * bell
    taps = [shape * sigma**n * math.factorial(n) / (shape @ steps**n) for n, shape in enumerate(shapes)]
    return np.array(taps, np.float32)
