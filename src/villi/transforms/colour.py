"""From 16-bit pixels to the planes that methods measure."""

import numpy as np

from villi.arrays import Levels, Stack
from villi.data.pixels import WHITE
from villi.transforms.kernel import kernel

RED, GREEN, BLUE = 19595, 38470, 7471  # the luma of ITU-R BT.601, in 65536ths


def grey_levels(levels: Levels) -> Levels:
    """…×H×W×1 or …×H×W×3 to …×H×W, in integers so that equal colours give equal greys on every processor."""
    grey = levels if levels.shape[-1] == 1 else _luma(levels.reshape(-1))
    return grey.reshape(levels.shape[:-1])


def float_planes(levels: Levels) -> Stack:
    """H×W×C to C×H×W in 0..1. The planes of several images follow each other."""
    height, width, channels = levels.shape[-3:]
    images = levels.reshape(-1, height * width * channels)
    planes = np.empty((len(images), channels, height * width), np.float32)
    _separate(images, planes)
    return planes.reshape(-1, height, width)


@kernel
def _luma(rgb: Levels) -> Levels:
    grey = np.empty(len(rgb) // 3, np.uint16)
    for i in range(len(grey)):
        grey[i] = np.uint32(RED * rgb[3 * i] + GREEN * rgb[3 * i + 1] + BLUE * rgb[3 * i + 2] + 32768) >> 16
    return grey


@kernel
def _separate(images: Levels, stack: Stack) -> None:
    step = np.float32(1 / WHITE)
    for image in range(len(images)):
        levels, planes = images[image], stack[image]
        if len(planes) == 1:
            for i in range(len(levels)):
                planes[0, i] = np.float32(levels[i]) * step
        else:
            for i in range(planes.shape[1]):
                for channel in range(3):  # a fixed count, so that the loop vectorises
                    planes[channel, i] = np.float32(levels[3 * i + channel]) * step
