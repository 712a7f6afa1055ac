import math
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks import dtcwt_package
from benchmarks.contest import Contest, Entrant, Job, descriptor, peer
from villi.arrays import Array, Image
from villi.transforms.spectral import ANGLES, FINEST_GABOR, GABOR_STEP, RADIAL, TANGENTIAL

BATCHES = 4, 8, 32
LEVELS = 6


def planes(patch: Image) -> Array:
    return np.ascontiguousarray(np.moveaxis(patch, 2, 0), np.float32) / 255


def half_octave(patch: Image) -> Image:
    return cv2.resize(patch, None, fx=math.sqrt(0.5), fy=math.sqrt(0.5))


def polar(patch: Image) -> Image:
    side, centre = min(patch.shape[:2]), ((patch.shape[1] - 1) / 2, (patch.shape[0] - 1) / 2)
    return cv2.warpPolar(patch, (side, side), centre, (side - 1) / 2, cv2.INTER_LINEAR | cv2.WARP_POLAR_LOG)


def torchwavelets(*views: Callable[[Image], Image]) -> dict[str, Entrant]:
    """The subband statistics of each view of the patches."""

    def entrant(size: int, patches: Sequence[Image]) -> Job:
        transform = peer("torchwavelets").DTCWT2D("near_sym_b", "qshift_b", J=LEVELS)
        torch = peer("torch")
        torch.set_num_threads(1)

        @torch.inference_mode()
        def statistics(batch: Sequence[Image]) -> object:
            _, levels = transform(torch.from_numpy(np.stack([planes(patch) for patch in batch])))
            # NumPy takes magnitudes and their moments faster than PyTorch does
            magnitudes = [np.abs(level.numpy()) for level in levels]
            return [(level.mean(axis=(-2, -1)), level.std(axis=(-2, -1))) for level in magnitudes]

        batches = [patches[start : start + size] for start in range(0, len(patches), size)]
        return lambda: [statistics([view(patch) for patch in batch]) for batch in batches for view in views]

    return {f"torchwavelets, batch {size}, float32": partial(entrant, size) for size in BATCHES}


def dtcwt(patches: Sequence[Image]) -> Job:
    peer("dtcwt")
    return lambda: dtcwt_package.measure(patches, np.float32)


def pyrtools(patches: Sequence[Image]) -> Job:
    pyramid = peer("pyrtools").pyramids.SteerablePyramidFreq

    def statistics(plane: Array) -> object:
        """Its deepest pyramid, which on a patch has a level fewer than villi's."""
        bands = pyramid(plane, order=len(ANGLES) - 1).pyr_coeffs
        magnitudes = [np.abs(band) for key, band in bands.items() if isinstance(key, tuple)]
        return [(band.mean(), band.std()) for band in magnitudes]

    return lambda: [statistics(plane) for patch in patches for plane in planes(patch)]


def scipy_gabor(patches: Sequence[Image]) -> Job:
    from scipy import fft

    down, right = np.meshgrid(*map(fft.fftfreq, patches[0].shape[:2]), indexing="ij")
    turned = (down + 1j * right) * np.exp(-1j * np.radians(ANGLES))[:, None, None]
    scaled = [turned * GABOR_STEP**level / FINEST_GABOR for level in range(2 * LEVELS - 1)]
    gains = [np.exp(-0.5 * (((z.real - 1) / RADIAL) ** 2 + (z.imag / TANGENTIAL) ** 2)) for z in scaled]
    filters = np.array(gains, np.float32)

    def statistics(plane: Array) -> object:
        spectrum = fft.fft2(plane)
        levels = (np.abs(fft.ifft2(spectrum * level, overwrite_x=True)) for level in filters)
        return [(level.mean(axis=(1, 2)).sum(), level.std(axis=(1, 2)).sum()) for level in levels]

    return lambda: [statistics(plane) for patch in patches for plane in planes(patch)]


CONTESTS = [
    Contest("dtcwt", descriptor("dtcwt"), torchwavelets(np.asarray) | {"dtcwt, float32": dtcwt}, target=6),
    Contest("d3tcwt", descriptor("d3tcwt"), torchwavelets(np.asarray, half_octave)),
    Contest("log-polar", descriptor("log-polar"), torchwavelets(polar)),
    Contest("dominant-scale-steerable", descriptor("dominant-scale-steerable"), {"pyrtools, float64": pyrtools}),
    Contest("slide-matching-gabor", descriptor("slide-matching-gabor"), {"scipy.fft, float32": scipy_gabor}),
]
