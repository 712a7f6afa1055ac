from collections.abc import Sequence

import numpy as np

from benchmarks.contest import Contest, Job, grey
from villi.arrays import Array, Image

REACH = 24  # the original bank's filters are 49×49


def planes(patches: Sequence[Image]) -> list[Array]:
    return [image / np.float32(255) for image in grey(patches)]


def villi_mr8(patches: Sequence[Image]) -> Job:
    from villi.transforms.mr8 import mr8_responses

    images = planes(patches)
    return lambda: [mr8_responses(image) for image in images]


def filter_bank() -> Array:
    """18 edge filters, 18 bar filters, the Laplacian of a Gaussian, and the Gaussian."""
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    angles, widths = np.pi * np.arange(6)[:, None, None] / 6, np.array([1, 2, 4])[:, None, None, None]
    along = (x * np.cos(angles) + y * np.sin(angles)) / (3 * widths)
    across = (y * np.cos(angles) - x * np.sin(angles)) / widths
    bells, squares = np.exp(-(along**2 + across**2) / 2), (x**2 + y**2) / 100
    oriented = np.array([across * bells, (across**2 - 1) * bells]).reshape(36, *x.shape)
    bank = np.array([*oriented, (squares - 2) * np.exp(-squares / 2), np.exp(-squares / 2)], np.float32)
    bank[:-1] -= bank[:-1].mean(axis=(1, 2), keepdims=True)
    return bank / np.abs(bank).sum(axis=(1, 2), keepdims=True)


def scipy_fft(patches: Sequence[Image]) -> Job:
    from scipy import fft

    images, bank = planes(patches), filter_bank()
    sizes = {image.shape: [fft.next_fast_len(side + 2 * REACH, True) for side in image.shape] for image in images}
    spectra = {shape: fft.rfft2(bank, size) for shape, size in sizes.items()}

    def responses(image: Array) -> Array:
        (height, width), size = image.shape, sizes[image.shape]
        spectrum = fft.rfft2(np.pad(image, REACH, "symmetric"), size)
        valid = np.s_[2 * REACH : 2 * REACH + height, 2 * REACH : 2 * REACH + width]
        maps = np.array([fft.irfft2(spectrum * each, size)[valid] for each in spectra[image.shape]])
        edges, bars = maps[:36].reshape(2, 3, 6, height, width)
        return np.concatenate([np.abs(edges).max(axis=1), bars.max(axis=1), maps[:35:-1]])

    return lambda: [responses(image) for image in images]


CONTESTS = [Contest("MR8 responses", villi_mr8, {"scipy.fft, float32": scipy_fft})]
