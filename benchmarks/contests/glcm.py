from collections.abc import Sequence

import numpy as np

from benchmarks.contest import Contest, Job, descriptor, grey, peer
from villi.arrays import Image
from villi.descriptors.glcm import Glcm

LEVELS = Glcm().levels
PROPERTIES = ("ASM", "contrast", "correlation", "variance", "homogeneity", "mean", "entropy")


def scikit_image(patches: Sequence[Image]) -> Job:
    """The seven of Haralick's 13 statistics that it has."""
    from skimage.feature import graycomatrix, graycoprops

    images = grey(patches)

    def statistics(image: Image) -> object:
        counts = graycomatrix(image // (256 // LEVELS), [1], np.pi * np.arange(4) / 4, LEVELS, symmetric=True)
        return [graycoprops(counts, name) for name in PROPERTIES]

    return lambda: [statistics(image) for image in images]


def mahotas(patches: Sequence[Image]) -> Job:
    haralick, images = peer("mahotas.features").haralick, grey(patches)
    return lambda: [haralick(image // (256 // LEVELS), return_mean_ptp=True) for image in images]


CONTESTS = [
    Contest("glcm", descriptor("glcm", grey), {"scikit-image, float64": scikit_image, "mahotas, float64": mahotas})
]
