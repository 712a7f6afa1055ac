"""Textons of the local fractal dimensions of the MR8 responses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from villi.arrays import Matrix, Stack
from villi.descriptors.contrast import standardised
from villi.descriptors.method import Panel, TextonMethod, option
from villi.descriptors.sample import Sample, shared
from villi.transforms.density import LARGEST_RADIUS, local_dimension
from villi.transforms.gaussian import gaussian_blur, small_filter
from villi.transforms.kernel import portions
from villi.transforms.mr8 import RESPONSES, mr8_responses

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32) / 4
SOBEL_SUM = SOBEL - SOBEL.T  # Sx + Sy of equation 3, a derivative along one diagonal
BLOCK = 65536  # points handed over at a time


@shared
def responses(sample: Sample) -> Stack:
    return mr8_responses(standardised(sample))


@dataclass(frozen=True)
class FractalMr8(TextonMethod):
    """Textons of the local fractal dimensions of the eight MR8 filter responses."""

    name = "fractal-mr8"
    family = "fractals"
    source = "Varma and Garg 2007; Uhl et al. 2011; §4.2"

    mass: str = option(
        "gradient",
        "what a disc sums: the response's gradient (equation 3), or the plain response (equation 2)",
        choices=("gradient", "plain"),
    )
    sigma: float = option(1.0, "smoothing before the gradient, in pixels", within=(0, 8))
    radius: int = option(8, "radius of the largest disc, in pixels", within=(2, LARGEST_RADIUS))

    def dimensions(self, sample: Sample) -> Stack:
        """8×H×W: the local dimension of each response."""
        dimensions = np.empty_like(responses(sample))
        for some in portions(dimensions):
            dimensions[some] = local_dimension(self._measure(responses(sample)[some]), self.radius)
        return dimensions

    def _measure(self, filtered: Stack) -> Stack:
        return filtered if self.mass == "plain" else small_filter(gaussian_blur(filtered, self.sigma), SOBEL_SUM)

    def local_features(self, sample: Sample) -> Iterator[Matrix]:
        points = self.dimensions(sample).reshape(len(RESPONSES), -1)
        if sample.inside is not None:
            points = points.compress(sample.inside.ravel(), axis=1)
        for first in range(0, points.shape[1], BLOCK):
            yield points[:, first : first + BLOCK].T

    def explain(self, sample: Sample) -> list[Panel]:
        return [
            panel
            for name, response, dimension in zip(RESPONSES, responses(sample), self.dimensions(sample), strict=True)
            for panel in (
                Panel(name, response, "magnitude" if name.startswith("edge") else "signed"),
                Panel(f"{name}, local dimension", dimension),
            )
        ]
