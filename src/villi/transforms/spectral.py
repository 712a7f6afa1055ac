"""Oriented pyramids whose filters are given in frequency: the steerable pyramid and a Gabor bank.

The FFT joins opposite borders, and their mismatch would read as an edge. So both transforms start from the
image's periodic component (Moisan 2011), which differs from the image by a smooth surface. Each subband is
taken back from only that part of the spectrum which its filter passes, on a grid that just holds it.
"""

import math
from functools import lru_cache
from itertools import product

import numpy as np
import scipy  # loads its fft, which is slow to import, on first use

from villi.arrays import Array, Stack, Vector
from villi.transforms.kernel import portions

ANGLES = (0, 30, 60, 90, 120, 150)  # of the stripes that a subband answers to, anticlockwise
ORDER = len(ANGLES) - 1  # of the steerable filters' directional derivative

FINEST_GABOR = 0.35  # cycles a pixel: the middle, in octaves, of the finest wavelet level's 0.25 to 0.5
GABOR_STEP = math.sqrt(2)
HALF_PEAK = math.sqrt(2 * math.log(2))  # standard deviations from a Gaussian's peak to half its height
# Spreads relative to the centre frequency, at which neighbours touch at half peak (Manjunath and Ma 1996)
RADIAL = (GABOR_STEP - 1) / (GABOR_STEP + 1) / HALF_PEAK
TANGENTIAL = math.tan(math.pi / (2 * len(ANGLES))) * math.sqrt(1 / HALF_PEAK**2 - RADIAL**2)
GABOR_REACH = 3  # tangential spreads that a subband's grid holds each way
SMALLEST_GRID = 4


def periodic_spectrum(planes: Stack) -> Array:
    """The 2-D DFT, over the number of pixels, of each plane's periodic component without its mean."""
    height, width = planes.shape[1:]
    down, across = (np.exp(2j * np.pi * scipy.fft.fftfreq(side)).astype(np.complex64) for side in (height, width))
    smooth = scipy.fft.fft(planes[:, -1] - planes[:, 0])[:, None] * (1 - down[:, None])
    smooth += scipy.fft.fft(planes[:, :, -1] - planes[:, :, 0])[..., None] * (1 - across)
    laplacian = 2 * (down.real[:, None] - 1) + 2 * (across.real - 1)
    laplacian[0, 0] = 1
    smooth *= 1 / (height * width * laplacian)
    spectrum = scipy.fft.fft2(planes - planes.mean(axis=(1, 2), keepdims=True), norm="forward")
    spectrum -= smooth
    return spectrum


def steerable_bands(planes: Stack, levels: int = 6) -> list[Array]:
    """Each level's C×6×h×w real subbands (Simoncelli and Freeman 1995), finest first.

    The first has the planes' size, rounded up to one that the FFT takes quickly. Each next one halves the
    size and doubles the gain.
    """
    spectra = periodic_spectrum(planes)
    spectra *= (-1j) ** ORDER
    pyramid = []
    for shape, rows, gains in _steerable_filters(*planes.shape[1:], levels):
        bands = np.empty((len(planes), len(ANGLES), *shape), np.float32)
        passed = spectra[:, rows, : gains.shape[2]]
        for some, angles in product(portions(bands), portions(bands[0])):
            bands[some, angles] = scipy.fft.irfft2(passed[some, None] * gains[angles], shape, norm="forward")
        pyramid.append(bands)
    return pyramid


def gabor_magnitudes(planes: Stack, levels: int = 11) -> list[Array]:
    """Each level's C×6×h×w magnitudes, half an octave apart and finest first. Every filter peaks at 1."""
    spectrum = periodic_spectrum(planes).reshape(len(planes), -1)
    return [
        np.abs(scipy.fft.ifft2(spectrum.take(bins, axis=1) * gains, norm="forward", overwrite_x=True))
        for bins, gains in _gabor_filters(*planes.shape[1:], levels)
    ]


def _cycles(count: int) -> Array:
    """The signed frequencies of a DFT, in cycles over its length."""
    return scipy.fft.ifftshift(np.arange(count) - count // 2)


def _along_and_across(down: Vector, right: Vector) -> tuple[Array, Array]:
    """For each angle, a frequency's components along the stripes' normal and at right angles to it."""
    radians = np.radians(ANGLES, dtype=np.float32)[:, None, None]
    down, right = down.astype(np.float32), right.astype(np.float32)
    return down * np.cos(radians) + right * np.sin(radians), right * np.cos(radians) - down * np.sin(radians)


@lru_cache(maxsize=8)
def _steerable_filters(height: int, width: int, levels: int) -> list[tuple[tuple[int, ...], Array, Array]]:
    tight = 2**ORDER / math.sqrt(len(ANGLES) * math.comb(2 * ORDER, ORDER))  # the squares then sum to 1
    filters = []
    for level in range(levels):
        shape = tuple(scipy.fft.next_fast_len(math.ceil(side / 2**level), real=True) for side in (height, width))
        rows = _cycles(shape[0])
        along, across = _along_and_across(rows[:, None] / height, np.arange(shape[1] // 2 + 1) / width)
        radius = np.maximum(np.hypot(along[0], across[0]), 1e-9)
        octaves = np.log2(radius * 2 ** (level + 2))  # from the level's peak
        radial = np.where(np.abs(octaves) < 1, np.cos(np.pi / 2 * octaves), 0)
        gains = 2**level * tight * radial * (along / radius) ** ORDER
        filters.append((shape, rows, gains))
    return filters


@lru_cache(maxsize=8)
def _gabor_filters(height: int, width: int, levels: int) -> list[tuple[Array, Array]]:
    """Each level's bins of the flattened spectrum, round each filter's peak, and their gains.

    Moving a peak to the origin changes only the phases of its subband.
    """
    radians = np.radians(ANGLES)[:, None, None]
    filters = []
    for level in range(levels):
        centre = FINEST_GABOR / GABOR_STEP**level
        span = 2 * GABOR_REACH * TANGENTIAL * centre
        down, right = (
            _cycles(scipy.fft.next_fast_len(max(SMALLEST_GRID, math.ceil(span * side)))) for side in (height, width)
        )
        rows = np.rint(centre * height * np.cos(radians)).astype(np.intp) + down[:, None]
        columns = np.rint(centre * width * np.sin(radians)).astype(np.intp) + right
        along, across = _along_and_across(rows / (height * centre), columns / (width * centre))
        gains = np.exp(-0.5 * (((along - 1) / RADIAL) ** 2 + (across / TANGENTIAL) ** 2))
        filters.append((rows % height * width + columns % width, gains))
    return filters
