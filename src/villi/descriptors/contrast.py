"""The brightness and contrast of the grey image, and the image with both taken out."""

import numpy as np

from villi.arrays import Array, Plane
from villi.descriptors.sample import Sample, shared
from villi.transforms.moments import level_moments

FAINTEST = 1.0  # a standard deviation under one step of the 16-bit grid is not amplified further


@shared
def grey_moments(sample: Sample) -> tuple[Array, Array]:
    """The mean and the standard deviation inside the mask, as …×1×1, in steps of the 16-bit grid."""
    mean, deviation = level_moments(sample.grey_levels, sample.inside)
    return mean[..., None, None], deviation[..., None, None]


@shared
def standardised(sample: Sample) -> Plane:
    """Grey with mean 0 and standard deviation 1 inside the mask. A flat image is 0 everywhere."""
    mean, deviation = grey_moments(sample)
    centred = sample.grey_levels - mean.astype(np.float32)
    centred /= np.maximum(deviation, FAINTEST, dtype=np.float32)
    return centred
