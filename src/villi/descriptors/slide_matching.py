"""Subband statistics that are compared at the best of five relative zooms (Fung and Lam 2009)."""

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.descriptors.distance import Distance
from villi.descriptors.sample import CHANNELS, Sample
from villi.descriptors.wavelets import Wavelets, logarithms, pooled
from villi.transforms.distances import euclidean
from villi.transforms.spectral import gabor_magnitudes

OCTAVES = 6
STORED = 2 * OCTAVES - 1  # levels 1, 1.5 … 6
REACH = 2  # half octaves that a reference slides each way


def slide(queries: Matrix, references: Matrix) -> Matrix:
    """The least squared distance from each query's levels 2, 3, 4, 5 to four of the reference's."""
    window = _window(queries, 0)
    offsets = range(-REACH, REACH + 1)
    return reduce(np.minimum, (euclidean(window, _window(references, offset)) for offset in offsets))


def _window(features: Matrix, offset: int) -> Matrix:
    curves = features.reshape(len(features), len(CHANNELS), STORED, -1)
    return curves[:, :, REACH + offset : STORED - REACH + offset : 2].reshape(len(features), -1)


@dataclass(frozen=True)
class SlideMatchingOriented(Wavelets):
    """Half-octave wavelet statistics of each orientation, compared at the zoom that fits best."""

    name = "slide-matching-oriented"
    source = "Fung and Lam 2009; §3.4"
    distance = Distance("slide matching, of logarithms", warp=logarithms, between=slide)
    double = True
    levels: ClassVar[int] = OCTAVES  # type: ignore[misc]  # no option, since the distance relies on it

    def scale_names(self) -> list[str]:
        return self.level_names()[:STORED]

    def measure(self, sample: Sample) -> Vector:
        return sample.by_colour(self.amplitudes(sample)[:, :STORED])


@dataclass(frozen=True)
class SlideMatching(SlideMatchingOriented):
    """Half-octave wavelet statistics summed over orientation, compared at the zoom that fits best."""

    name = "slide-matching"
    orientations = ("",)

    def amplitudes(self, sample: Sample) -> Array:
        return super().amplitudes(sample).sum(axis=2)


@dataclass(frozen=True)
class SlideMatchingGabor(SlideMatching):
    """Slide matching on its original transform, a bank of Gabor filters."""

    name = "slide-matching-gabor"

    @property
    def depth(self) -> int:
        return STORED

    def pyramid(self, sample: Sample) -> list[Array]:
        return gabor_magnitudes(sample.channels, STORED)

    def amplitudes(self, sample: Sample) -> Array:
        return pooled(self.pyramid(sample), sample.inside).sum(axis=2)
