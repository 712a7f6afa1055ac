"""Multiscale blob features: the regions where an image lies above, or below, a blurred copy plus a bias."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from villi.arrays import Array, Plane, Vector
from villi.descriptors.contrast import standardised
from villi.descriptors.distance import Distance
from villi.descriptors.method import STACK, DirectMethod, Panel, option
from villi.descriptors.sample import Sample, shared
from villi.transforms.blobs import blob_statistics
from villi.transforms.gaussian import gaussian_blur

SCALES = 30
FINEST_SIGMA = 1.0
BIASES = np.linspace(-1, 1, 8)  # as shares of the largest
SIDES = ("light", "dark")
LEAST_STEP = 0.8  # the variances of narrower sampled Gaussians do not add up


def details(sample: Sample, coarsest: float) -> Iterator[tuple[float, Plane]]:
    """Each σ, and the standardised image minus its blur. A blur continues from the one before where it can."""
    grey = smooth = standardised(sample)
    previous = 0.0
    for scale in range(SCALES):
        sigma = FINEST_SIGMA * (coarsest / FINEST_SIGMA) ** (scale / (SCALES - 1))
        step = math.sqrt(sigma**2 - previous**2)
        smooth = gaussian_blur(smooth, step) if step >= LEAST_STEP else gaussian_blur(grey, sigma)
        previous = sigma
        yield sigma, grey - smooth


@shared
def survey(sample: Sample, coarsest: float, bias: float) -> Array:
    """… × scales × (count, compactness) × biases × sides."""
    inside = np.ones(sample.grey_levels.shape[-2:], bool) if sample.inside is None else sample.inside
    scales = [blob_statistics(detail, bias * BIASES, inside) for _, detail in details(sample, coarsest)]
    return np.stack(scales, axis=-4)


@dataclass(frozen=True)
class Blobs(DirectMethod):
    """One statistic of the light and of the dark blobs, for each blur and bias."""

    family = "blobs"
    source = "Xu and Chen 2006; §5.3"
    stack_pixels = STACK

    sigma: float = option(16.0, "the largest of 30 blurs that start at one pixel", within=(2, 64))
    bias: float = option(1.4, "the largest of 8 biases, in standard deviations of the image", within=(0.01, 4))

    def feature_names(self) -> list[str]:
        return [
            f"blur{scale + 1}_bias{bias + 1}_{side}"
            for scale in range(SCALES)
            for bias in range(len(BIASES))
            for side in SIDES
        ]

    def explain(self, sample: Sample) -> list[Panel]:
        """The middle biases at a fine, a middle and the coarsest blur."""
        return [
            Panel(f"σ {sigma:.1f}, bias {bias:+.2f}", detail > bias, "grey")
            for sigma, detail in islice(details(sample, self.sigma), 1, None, SCALES // 2 - 1)
            for bias in self.bias * BIASES[2:-2]
        ]


@dataclass(frozen=True)
class BlobCount(Blobs):
    """The number of light and of dark blobs per pixel, at 30 scales and 8 thresholds."""

    name = "blob-count"
    distance = Distance("Euclidean, of square roots", warp=np.sqrt)

    def measure(self, sample: Sample) -> Vector:
        area = math.prod(sample.grey_levels.shape[-2:]) if sample.inside is None else np.count_nonzero(sample.inside)
        return survey(sample, self.sigma, self.bias)[..., 0, :, :].reshape(*sample.stack, -1) / area


@dataclass(frozen=True)
class BlobShape(Blobs):
    """The compactness of the light and of the dark blobs, at 30 scales and 8 thresholds."""

    name = "blob-shape"

    def measure(self, sample: Sample) -> Vector:
        return survey(sample, self.sigma, self.bias)[..., 1, :, :].reshape(*sample.stack, -1)
