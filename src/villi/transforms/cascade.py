"""Blur a plane again and again, at a cost that does not grow with the blur.

A plane that is already blurred by σ has nothing that taps about σ apart could miss. So a further blur of σ needs
only nine taps, spread that far apart. Borders are mirrored about the image's edge, as often as the taps need.
"""

import math

import numpy as np

from villi.arrays import Array, Vector
from villi.transforms.kernel import kernel

RADIUS = 4  # taps on each side


def cascade(levels: Array, sigmas: Vector) -> None:
    """Fill each of levels × …×H×W after the first with the one before it, blurred by at most its blur so far.

    The σ must not decrease.
    """
    _cascade(levels.reshape(len(levels), -1, *levels.shape[-2:]), sigmas)


@kernel
def _cascade(levels: Array, sigmas: Vector) -> None:
    """The loops take unsigned indices, which need no check for wrapping round."""
    depth, count, height, width = levels.shape
    points = np.uint64(width)
    line = np.empty(width + 2 * RADIUS * int(sigmas[depth - 2] + 1), np.float32)
    for plane, index in np.ndindex(count, depth - 1):
        step = max(1, int(sigmas[index] + 0.5))
        fall = math.exp(-0.5 * (step / sigmas[index]) ** 2)
        peak = 1 / (1 + 2 * (fall + fall**4 + fall**9 + fall**16))
        w0, w1, w2 = np.float32(peak), np.float32(peak * fall), np.float32(peak * fall**4)
        w3, w4 = np.float32(peak * fall**9), np.float32(peak * fall**16)
        source, target, reach = levels[index, plane], levels[index + 1, plane], RADIUS * step
        s1, s2, s3, s4 = np.uint64(step), np.uint64(2 * step), np.uint64(3 * step), np.uint64(reach)
        for y in range(height):
            up1, down1 = _mirror(y - step, height), _mirror(y + step, height)
            up2, down2 = _mirror(y - 2 * step, height), _mirror(y + 2 * step, height)
            up3, down3 = _mirror(y - 3 * step, height), _mirror(y + 3 * step, height)
            up4, down4 = _mirror(y - reach, height), _mirror(y + reach, height)
            for x in range(points):
                near = w1 * (source[up1, x] + source[down1, x]) + w2 * (source[up2, x] + source[down2, x])
                far = w3 * (source[up3, x] + source[down3, x]) + w4 * (source[up4, x] + source[down4, x])
                line[x + s4] = w0 * source[y, x] + near + far
            for i in range(reach):
                line[reach - 1 - i] = line[reach + _mirror(i, width)]
                line[reach + width + i] = line[reach + _mirror(width + i, width)]
            for x in range(points):
                at = x + s4
                near = w1 * (line[x + s3] + line[at + s1]) + w2 * (line[x + s2] + line[at + s2])
                far = w3 * (line[x + s1] + line[at + s3]) + w4 * (line[x] + line[at + s4])
                target[y, x] = w0 * line[at] + near + far


@kernel
def _mirror(index: int, length: int) -> int:
    while not 0 <= index < length:
        index = -1 - index if index < 0 else 2 * length - 1 - index
    return index
