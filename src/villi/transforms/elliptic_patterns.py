"""Ternary patterns on ellipses that follow the texture (Hegenbart, Uhl and Vécsei, report 2013-03).

An ellipse has the shape xᵀ μ x = 1 of a second-moment matrix μ, and the circumference of a given circle.
Neighbour 0 lies at an end of its major axis, and the others follow anticlockwise at equal arc lengths.
Pixels are named by their index in the flattened …×H×W planes.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from villi.arrays import Array, Indices, Matrix, Plane, Stack, Vector
from villi.transforms.kernel import as_stack, kernel
from villi.transforms.patterns import Codes
from villi.transforms.scale_space import Moments

ISOTROPIC = 0.95  # from this ratio of eigenvalues up, the major axis is taken to be vertical (§3.6)
SHAPES = 256  # steps of the ratio of the axes for which the neighbours are tabulated
ARC_STEPS = 256  # chords that make up a quarter of an ellipse


def ellipses_at(moments: Moments, pixels: Indices, radius: float) -> Matrix:
    """Four rows: the major and the minor semi-axis, and the x and y of the major axis's direction."""
    return _ellipses(moments.reshape(3, -1), pixels, np.float32(radius))


def cover(centres: Indices, ellipses: Matrix, shape: tuple[int, ...]) -> tuple[Indices, Indices, Vector]:
    """For each pixel in each ellipse: the pixel, the ellipse's number, and how reliably it has that scale.

    The reliability is a Gaussian of the distance from the centre, and a half at the minor semi-axis (eq. 7).
    """
    return _cover(centres, ellipses, shape[-2], shape[-1])


def ternary_codes(
    plane: Plane, pixels: Indices, ellipses: Matrix, neighbours: int, threshold: ArrayLike
) -> tuple[Codes, NDArray[np.bool_]]:
    """Rows of upper and of lower codes, and which pixels have one: those whose ellipse lies in their plane."""
    thresholds = np.full(plane.shape[:-2], threshold, np.float32).reshape(-1)
    return _ternary_codes(as_stack(plane, np.float32), pixels, ellipses, equidistant_points(neighbours), thresholds)


@cache
def equidistant_points(neighbours: int) -> Array:
    """Shapes × 2 × neighbours: cosine and sine of the parameters that cut each ellipse into equal arcs.

    Shape i has axes in the ratio i / SHAPES. The points of one quadrant (eq. 12) are mirrored into the rest.
    """
    edges = np.linspace(0, np.pi / 2, ARC_STEPS + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    ratios = np.linspace(0, 1, SHAPES + 1)[:, None]
    arcs = np.pad(np.hypot(np.sin(middles), ratios * np.cos(middles)).cumsum(axis=1), [(0, 0), (1, 0)])
    shares = np.linspace(0, 1, neighbours // 4 + 1)
    quadrant = np.array([np.interp(shares * arc[-1], arc, edges) for arc in arcs])
    half = np.hstack([quadrant[:, :-1], np.pi - quadrant[:, :0:-1]])
    angles = np.hstack([half, half + np.pi])
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


@kernel
def _ellipses(moments: Matrix, pixels: Indices, radius: np.float32) -> Matrix:
    ellipses = np.empty((4, len(pixels)), np.float32)
    major, minor, right, down = ellipses[0], ellipses[1], ellipses[2], ellipses[3]
    zero, half, one, three = np.float32(0), np.float32(0.5), np.float32(1), np.float32(3)
    for i in range(len(pixels)):
        at = np.uint64(pixels[i])
        xx, xy, yy = moments[0, at], moments[1, at], moments[2, at]
        trace = max(xx + yy, np.float32(1e-20))
        lean, skew = (yy - xx) / trace, -(xy + xy) / trace
        coherence = np.sqrt(lean * lean + skew * skew)
        isotropy = max((one - coherence) / (one + coherence), np.float32(1 / SHAPES**2))
        ratio = np.sqrt(isotropy)
        # Ramanujan's circumference, over π, of the ellipse with a major semi-axis of 1 (eq. 11)
        outline = three * (one + ratio) - np.sqrt((three + ratio) * (one + three * ratio))
        major[i] = (radius + radius) / outline
        minor[i] = major[i] * ratio
        cosine = -one if isotropy >= np.float32(ISOTROPIC) else lean / coherence  # of twice the angle
        right[i] = np.sqrt(max(half + half * cosine, zero))
        down[i] = math.copysign(np.sqrt(max(half - half * cosine, zero)), skew)
    return ellipses


@kernel
def _cover(centres: Indices, ellipses: Matrix, height: int, width: int) -> tuple[Indices, Indices, Vector]:
    room = count = 0
    for owner in range(len(centres)):  # a convex shape holds at most its area, half its outline, and 1
        major, minor = ellipses[0, owner], ellipses[1, owner]
        room += int(np.pi * major * minor + 2 * (major + minor)) + 4
    pixels, owners, nearness = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room, np.float32)
    for owner in range(len(centres)):
        row, column = centres[owner] // width % height, centres[owner] % width
        major, minor = ellipses[0, owner], ellipses[1, owner]
        right, down = ellipses[2, owner], ellipses[3, owner]
        tall = int(math.sqrt((major * down) ** 2 + (minor * right) ** 2))
        wide = int(math.sqrt((major * right) ** 2 + (minor * down) ** 2))
        for y in range(max(-tall, -row), min(tall + 1, height - row)):
            for x in range(max(-wide, -column), min(wide + 1, width - column)):
                pixels[count] = centres[owner] + y * width + x
                owners[count] = owner
                nearness[count] = -(x * x + y * y) / (minor * minor)
                count += ((x * right + y * down) / major) ** 2 + ((y * right - x * down) / minor) ** 2 <= 1
    for i in range(count):
        nearness[i] = np.exp2(nearness[i])
    return pixels[:count].copy(), owners[:count].copy(), nearness[:count].copy()


@kernel
def _ternary_codes(
    planes: Stack, pixels: Indices, ellipses: Matrix, points: Array, thresholds: Vector
) -> tuple[Codes, NDArray[np.bool_]]:
    _, height, width = planes.shape
    flat, below = planes.reshape(-1), np.uint64(width)
    codes, whole = np.zeros((2, len(pixels)), np.uint32), np.zeros(len(pixels), np.bool_)
    for i in range(len(pixels)):
        line, column = divmod(np.uint32(pixels[i]), np.uint32(width))
        image, row = divmod(np.uint32(line), np.uint32(height))
        major, minor, right, down = ellipses[0, i], ellipses[1, i], ellipses[2, i], ellipses[3, i]
        reach = int(major + np.float32(1.01))
        if min(row, column, height - 1 - row, width - 1 - column) < reach:
            continue
        whole[i] = True
        shape = np.uint32(minor / major * np.float32(SHAPES) + np.float32(0.5))
        centre, threshold, upper, lower = flat[pixels[i]], thresholds[image], 0, 0
        for p in range(points.shape[2]):
            along, aside = major * points[shape, 0, p], minor * points[shape, 1, p]
            x, y = along * right + aside * down, along * down - aside * right
            left, top = np.floor(x), np.floor(y)
            at = np.uint64(pixels[i] + int(top) * width + int(left))
            beside = at + np.uint64(1)
            near = flat[at] + (x - left) * (flat[beside] - flat[at])
            far = flat[at + below] + (x - left) * (flat[beside + below] - flat[at + below])
            rise = near + (y - top) * (far - near) - centre
            upper |= (rise >= threshold) << p
            lower |= (rise <= -threshold) << p
        codes[0, i], codes[1, i] = upper, lower
    return codes, whole
