"""The decimated wavelet transform with the 9/7 filters of Cohen, Daubechies and Feauveau (1992).

Low-pass outputs fall on the even samples and high-pass outputs on the odd ones. The filters are PyWavelets'
bior4.4 over √2, so that an approximation keeps the image's range. Borders are mirrored.
"""

import numpy as np

from villi.arrays import Array, Matrix, Stack, Vector
from villi.transforms.gaussian import mirrored
from villi.transforms.kernel import as_stack, kernel

DETAILS = ("horizontal", "vertical", "diagonal")  # the edges that each band responds to

_LOW_HALF = (0.026748757411, -0.016864118443, -0.078223266529, 0.266864118443, 0.602949018236)
_HIGH_HALF = (-0.045635881557, 0.028771763114, 0.295635881557, -0.557543526229)
REACH = 4
TAPS = 2 * REACH + 1
BLOCK = 4096  # pixels that stay in the first-level cache
# Both are applied about an even sample, so the high-pass is moved on by one.
FILTERS = np.array([(*_LOW_HALF, *_LOW_HALF[-2::-1]), (0, 0, *_HIGH_HALF, *_HIGH_HALF[-2::-1])], np.float32)


def cdf97_level(planes: Array) -> tuple[Array, list[Array]]:
    """The approximation and the DETAILS of one level of …×H×W planes, each half the size."""
    padded = mirrored(as_stack(planes, np.float32), REACH)
    approximation, vertical, horizontal, diagonal = (
        band.reshape(*planes.shape[:-2], *band.shape[1:]) for high in (0, 1) for band in _split(padded, high)
    )
    return approximation, [horizontal, vertical, diagonal]


@kernel
def _split(padded: Stack, high: int) -> tuple[Stack, Stack]:
    """Filter down the columns with the low-pass or the high-pass, and then along the rows with both.

    A strip of rows is filtered along as one long row, which vectorises at any width.
    """
    flat, (count, tall, stride), down = padded.reshape(-1), padded.shape, FILTERS[high]
    height, width, pitch = (tall - 2 * REACH + 1 - high) // 2, stride - 2 * REACH, (stride + 1) // 2
    smooth = np.empty((count, height, (width + 1) // 2), np.float32)
    detail = np.empty((count, height, width // 2), np.float32)
    strip = max(1, BLOCK // stride)
    lines, halved = np.zeros(2 * strip * pitch + TAPS, np.float32), np.empty(strip * pitch, np.float32)
    for plane in range(count):
        for top in range(0, height, strip):
            rows = min(strip, height - top)
            for row in range(rows):
                first = (plane * tall + 2 * (top + row)) * stride
                for i in range(stride):
                    total = np.float32(0)
                    for tap in range(TAPS):
                        total += down[tap] * flat[np.uintp(first + tap * stride + i)]
                    lines[np.uintp(2 * row * pitch + i)] = total
            _decimate(lines, FILTERS[0], halved, pitch, smooth[plane, top : top + rows])
            _decimate(lines, FILTERS[1], halved, pitch, detail[plane, top : top + rows])
    return smooth, detail


@kernel
def _decimate(lines: Vector, taps: Vector, halved: Vector, pitch: int, out: Matrix) -> None:
    for i in range(len(out) * pitch):
        total = np.float32(0)
        for tap in range(TAPS):
            total += taps[tap] * lines[np.uintp(2 * i + tap)]
        halved[i] = total
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = halved[np.uintp(row * pitch + i)]
