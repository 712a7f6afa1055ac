"""The multifractal spectrum: the box-counting dimension of each level set of the local fractal dimension."""

import math
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Plane, Vector
from villi.descriptors.contrast import standardised
from villi.descriptors.method import STACK, DirectMethod, Panel, option
from villi.descriptors.sample import Sample
from villi.transforms.boxes import MOST_SETS, MOST_SIZES, box_dimensions
from villi.transforms.density import LARGEST_RADIUS, local_dimension
from villi.transforms.gaussian import gaussian_blur, laplacian, small_filter

# For each measure, the local dimensions that are divided into bins. The outer bins take what lies beyond.
RANGES = {"intensity": (1.6, 2.0), "gradient": (1.3, 2.7), "laplacian": (1.2, 2.8)}
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


@dataclass(frozen=True)
class Multifractal(DirectMethod):
    """The multifractal spectrum: how the pixels of each local fractal dimension fill the plane."""

    name = "multifractal"
    family = "fractals"
    source = "Xu, Ji and Fermüller 2009; §4.1"
    stack_pixels = STACK

    mass: str = option("laplacian", "the measure that a disc sums", choices=(*RANGES, "all"))
    sigma: float = option(1.0, "smoothing before the measure, in pixels", within=(0, 8))
    radius: int = option(8, "radius of the largest disc, in pixels", within=(2, LARGEST_RADIUS))
    bins: int = option(14, "intervals of local dimension", within=(2, MOST_SETS))
    boxes: int = option(4, "sizes of box, doubling from one pixel", within=(2, MOST_SIZES))

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(RANGES) if self.mass == "all" else (self.mass,)

    def feature_names(self) -> list[str]:
        return [f"{measure}_bin{index + 1}" for measure in self.measures for index in range(self.bins)]

    def measure(self, sample: Sample) -> Vector:
        return np.concatenate([self._spectrum(sample, measure) for measure in self.measures], axis=-1)

    def _spectrum(self, sample: Sample, measure: str) -> Vector:
        dimension = local_dimension(_measure(sample, measure, self.sigma), self.radius)
        members = 1 << _quantise(dimension, *RANGES[measure], self.bins)
        return box_dimensions(members, self.bins, sizes=self.boxes, inside=sample.inside)

    def explain(self, sample: Sample) -> list[Panel]:
        panels = []
        for measure in self.measures:
            density = _measure(sample, measure, self.sigma)
            dimension = local_dimension(density, self.radius)
            panels += [
                Panel(measure, np.abs(density)),
                Panel(f"{measure}, local dimension", dimension),
                Panel(f"{measure}, level sets", _quantise(dimension, *RANGES[measure], self.bins), "labels"),
            ]
        return panels


def _measure(sample: Sample, measure: str, sigma: float) -> Plane:
    if measure == "intensity":
        return gaussian_blur(sample.grey, sigma)
    smooth = gaussian_blur(standardised(sample), sigma)
    if measure == "laplacian":
        return laplacian(smooth)
    return np.sqrt(sum(_derivative(smooth, *direction) ** 2 for direction in DIRECTIONS))


def _derivative(plane: Plane, down: int, across: int) -> Plane:
    taps = np.zeros((3, 3), np.float32)
    taps[1 + down, 1 + across], taps[1 - down, 1 - across] = 1, -1
    return small_filter(plane, taps / (2 * math.hypot(down, across)))


def _quantise(dimension: Plane, low: float, high: float, bins: int) -> Array:
    return ((dimension - low) * (bins / (high - low))).clip(0, bins - 1).astype(np.uint32)
