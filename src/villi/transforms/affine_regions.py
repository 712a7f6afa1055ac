"""Harris-Laplace regions with affine adaptation (Mikolajczyk and Schmid 2004), and their SIFT descriptors.

A region is a frame: a centre, and a 2×2 matrix that takes the unit circle to the ellipse of the region's
scale. Seen through its frame, a region looks the same from every viewpoint. Patches are sampled through the
frame from the level of the scale space whose blur is nearest their spacing, so none is smoothed on its own.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from villi.arrays import Array, Indices, Matrix, Plane, Region, Stack, Vector
from villi.transforms.gaussian import gaussian_blur
from villi.transforms.kernel import kernel
from villi.transforms.scale_space import Moments, blob_response, peaks, second_moments
from villi.transforms.sift import CELLS, patch_sift, polar

FINEST = 0.7
STEP = math.sqrt(2)  # from one level to the next, and so from the σ of derivatives to that of their window
SIGMAS = tuple(FINEST * STEP**level for level in range(8))
HARRIS_ALPHA = 0.05  # this and the next three as in VLFeat
MOST_STEPS = 15
MOST_ANISOTROPY = 5.0
WINDOW = 3.0  # σ, in scales, of the window that finds a region's shape and orientation
WINDOW_SIDE = 14  # samples across that window, one scale apart
ISOTROPIC = 0.95  # the ratio of eigenvalues at which adaptation stops (Mikolajczyk and Schmid)
TURNS = 36  # bins of the histogram of orientations (Lowe)
TURN_BLUR = 2.0  # σ, in bins, by which that histogram is smoothed
CELL = 3.0  # width of a SIFT cell, in scales (Lowe)
CELL_SAMPLES = 4
BLOCK = 64  # regions that are described together


def scale_space(plane: Plane) -> Stack:
    """The plane smoothed by each of SIGMAS."""
    levels = np.empty((len(SIGMAS), *plane.shape), np.float32)
    reached = 0.0
    for level, sigma in enumerate(SIGMAS):
        plane = levels[level] = gaussian_blur(plane, math.sqrt(sigma**2 - reached**2))
        reached = sigma
    return levels


def harris_laplace(levels: Stack, threshold: float, inside: Region | None = None) -> Matrix:
    """Rows of x, y and σ: the peaks of the Harris measure at which the Laplacian peaks over scale.

    `threshold` is a contrast: the fourth root of the scale-normalised measure.
    """
    found = []
    responses = [blob_response(levels[level], SIGMAS[level]) for level in range(2)]
    for level in range(1, len(SIGMAS) - 1):
        responses = [*responses[-2:], blob_response(levels[level + 1], SIGMAS[level + 1])]
        harris = _harris(second_moments(levels[level - 1], SIGMAS[level]))
        corners = peaks(harris, harris, harris, (threshold / SIGMAS[level - 1]) ** 4)
        if inside is not None:
            corners = corners[inside.take(corners)]
        found.append(_select_scales(corners, responses[0], responses[1], responses[2], SIGMAS[level]))
    return np.concatenate(found)


def adapt_shapes(levels: Stack, points: Matrix) -> Matrix:
    """Frames, as rows of x, y and the matrix by rows, through which the second moments are isotropic.

    Each keeps the area of its circle. One that would grow too narrow keeps its last shape.
    """
    frames = np.zeros((len(points), 6), np.float32)
    frames[:, :2] = points[:, :2]
    frames[:, 2] = frames[:, 5] = points[:, 2]
    _adapt(levels, frames, _grid(WINDOW_SIDE, 1.0), _window())
    return frames


def frame_ellipses(frames: Matrix) -> Matrix:
    """Rows of x, y, the major and the minor semi-axis, and the major one's angle from x towards y."""
    directions, axes, _ = np.linalg.svd(frames[:, 2:].reshape(-1, 2, 2))
    return np.column_stack([frames[:, :2], axes, np.arctan2(directions[:, 1, 0], directions[:, 0, 0])])


def region_sift(levels: Stack, frames: Matrix) -> Iterator[Matrix]:
    """Blocks of descriptors, one a frame, each turned to its dominant gradient."""
    grid = _grid((CELLS + 1) * CELL_SAMPLES, CELL / CELL_SAMPLES)
    for first in range(0, len(frames), BLOCK):
        block = frames[first : first + BLOCK].copy()
        _turn(block, *polar(*_gradients(levels, block, _grid(WINDOW_SIDE, 1.0))), _window(), _circular_blur())
        yield patch_sift(*_gradients(levels, block, grid), CELL_SAMPLES)


@cache
def _circular_blur() -> Matrix:
    gaps = np.abs(np.arange(TURNS) - np.arange(TURNS)[:, None])
    return np.exp(-0.5 * (np.minimum(gaps, TURNS - gaps) / TURN_BLUR) ** 2).astype(np.float32)


@cache
def _grid(side: int, spacing: float) -> Array:
    """The v and the u of a square of samples about the origin, with a rim for the central differences."""
    return ((np.indices((side + 2, side + 2)) - (side + 1) / 2) * spacing).astype(np.float32)


@cache
def _window() -> Vector:
    distance = np.hypot(*_grid(WINDOW_SIDE, 1.0)[:, 1:-1, 1:-1]).ravel()
    return np.exp(-0.5 * (distance / WINDOW) ** 2) * (distance <= WINDOW_SIDE / 2)


@kernel
def _harris(moments: Moments) -> Plane:
    measure = np.empty(moments.shape[1:], np.float32)
    entries, flat = moments.reshape(3, -1), measure.reshape(-1)
    for i in range(len(flat)):
        xx, xy, yy = entries[0, i], entries[1, i], entries[2, i]
        flat[i] = xx * yy - xy * xy - np.float32(HARRIS_ALPHA) * (xx + yy) * (xx + yy)
    return measure


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through a peak and its two neighbours is highest, in steps from the peak."""
    rise, fall = peak - before, peak - after
    return 0.5 * (rise - fall) / (rise + fall) if rise + fall > 0 else 0.0


@kernel
def _select_scales(corners: Indices, finer: Plane, here: Plane, coarser: Plane, sigma: float) -> Matrix:
    points, count = np.empty((len(corners), 3), np.float32), 0
    for corner in corners:
        y, x = divmod(corner, here.shape[1])
        if finer[y, x] < here[y, x] >= coarser[y, x]:
            points[count, 0], points[count, 1] = x, y
            points[count, 2] = sigma * STEP ** _vertex(finer[y, x], here[y, x], coarser[y, x])
            count += 1
    return points[:count]


@kernel
def _gradients(levels: Stack, frames: Matrix, grid: Array) -> tuple[Stack, Stack]:
    """The gradient of each frame's patch, across and down. Beyond the image, its border is repeated."""
    _, height, width = levels.shape
    side = grid.shape[1] - 2
    across = np.empty((len(frames), side, side), np.float32)
    down = np.empty((len(frames), side, side), np.float32)
    v, u = grid[0].reshape(-1), grid[1].reshape(-1)
    corners, patch = np.empty(len(u), np.uint32), np.empty(len(u), np.float32)
    right, lower = np.empty(len(u), np.float32), np.empty(len(u), np.float32)
    for index in range(len(frames)):
        x0, y0, a, b, c, d = frames[index]
        spacing = (u[1] - u[0]) * math.sqrt(abs(a * d - b * c))
        level = int(math.log(spacing / FINEST) / math.log(STEP) + 0.5)
        flat = levels[min(max(level, 0), len(levels) - 1)].reshape(-1)
        for i in range(len(u)):
            x = min(max(x0 + a * u[i] + b * v[i], np.float32(0)), np.float32(width - 1))
            y = min(max(y0 + c * u[i] + d * v[i], np.float32(0)), np.float32(height - 1))
            left, top = min(np.floor(x), np.float32(width - 2)), min(np.floor(y), np.float32(height - 2))
            right[i], lower[i] = x - left, y - top
            corners[i] = np.int32(top) * np.int32(width) + np.int32(left)
        beside, below, both = flat[1:], flat[width:], flat[width + 1 :]
        for i in range(len(u)):
            at = corners[i]
            near = flat[at] + right[i] * (beside[at] - flat[at])
            far = below[at] + right[i] * (both[at] - below[at])
            patch[i] = near + lower[i] * (far - near)
        for row in range(side):
            for column in range(side):
                at = (row + 1) * (side + 2) + column + 1
                across[index, row, column] = patch[np.uint64(at + 1)] - patch[np.uint64(at - 1)]
                down[index, row, column] = patch[np.uint64(at + side + 2)] - patch[np.uint64(at - side - 2)]
    return across, down


@kernel
def _adapt(levels: Stack, frames: Matrix, grid: Array, window: Vector) -> None:
    for index in range(len(frames)):
        for _ in range(MOST_STEPS):
            gradients = _gradients(levels, frames[index : index + 1], grid)
            across, down = gradients[0].reshape(-1), gradients[1].reshape(-1)
            xx = xy = yy = 0.0
            for i in range(len(window)):
                xx += window[i] * across[i] * across[i]
                xy += window[i] * across[i] * down[i]
                yy += window[i] * down[i] * down[i]
            trace, determinant = xx + yy, xx * yy - xy * xy
            if determinant <= 0 or determinant * (1 + ISOTROPIC) ** 2 >= ISOTROPIC * trace**2:
                break
            # Multiply by the moments' inverse square root, scaled to determinant 1.
            root = math.sqrt(determinant)
            norm = math.sqrt(root * (trace + 2 * root))
            p, q, r = (yy + root) / norm, -xy / norm, (xx + root) / norm
            a, b, c, d = frames[index, 2:]
            a, b, c, d = a * p + b * q, a * q + b * r, c * p + d * q, c * q + d * r
            if a * a + b * b + c * c + d * d > (MOST_ANISOTROPY + 1 / MOST_ANISOTROPY) * abs(a * d - b * c):
                break
            frames[index, 2], frames[index, 3], frames[index, 4], frames[index, 5] = a, b, c, d


@kernel
def _turn(frames: Matrix, lengths: Vector, angles: Vector, window: Vector, blur: Matrix) -> None:
    """Rotate each frame, so that the peak of its histogram of orientations lies along the first axis."""
    for index in range(len(frames)):
        votes, smooth = np.zeros(TURNS + 2, np.float32), np.zeros(TURNS, np.float32)
        length, angle = lengths[index * len(window) :], angles[index * len(window) :]
        for i in range(len(window)):
            place, weight = angle[i] * np.float32(TURNS / (2 * np.pi)), window[i] * length[i]
            turn = np.uint32(place)
            share = weight * (place - np.float32(turn))
            votes[turn] += weight - share
            votes[turn + np.uint32(1)] += share
        for source in range(len(votes)):
            for i in range(TURNS):
                smooth[i] += votes[source] * blur[source % TURNS, i]
        peak = 0
        for i in range(TURNS):
            peak = i if smooth[i] > smooth[peak] else peak
        dominant = (peak + _vertex(smooth[peak - 1], smooth[peak], smooth[(peak + 1) % TURNS])) * 2 * np.pi / TURNS
        cosine, sine = math.cos(dominant), math.sin(dominant)
        for row in (2, 4):
            a, b = frames[index, row], frames[index, row + 1]
            frames[index, row], frames[index, row + 1] = a * cosine + b * sine, b * cosine - a * sine
