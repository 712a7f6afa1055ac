from collections.abc import Sequence

import numpy as np

from benchmarks.contest import Contest, Job, descriptor, grey
from villi.arrays import Array, Image


def histogram(image: Array) -> Array:
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(image, 8, 1, "nri_uniform")
    return np.bincount(codes.astype(np.intp).ravel(), minlength=59) / codes.size


def scikit_image(patches: Sequence[Image]) -> Job:
    images = grey(patches)
    return lambda: [histogram(image) for image in images]


def with_pywavelets(patches: Sequence[Image]) -> Job:
    """Binary patterns of all twelve subbands. scikit-image has no ternary ones, which would cost more."""
    import pywt

    images = grey(patches)

    def histograms(approximation: Array) -> list[Array]:
        bands = []
        for _ in range(3):
            approximation, details = pywt.dwt2(approximation, "bior4.4", "periodization")
            bands += [approximation, *details]
        return [histogram(np.rint(64 * band).astype(np.int32)) for band in bands]

    return lambda: [histograms(image.astype(np.float32)) for image in images]


CONTESTS = [
    Contest("lbp", descriptor("lbp", grey), {"scikit-image, float64": scikit_image}, target=20),
    Contest("wt-lbp", descriptor("wt-lbp", grey), {"PyWavelets, scikit-image, float64": with_pywavelets}),
]
