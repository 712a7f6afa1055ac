"""Subband statistics, turned so that the strongest level comes first (Montoya-Zegarra et al. 2007)."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Vector
from villi.descriptors.sample import Sample
from villi.descriptors.wavelets import Wavelets, pooled
from villi.transforms.spectral import ANGLES, steerable_bands


@dataclass(frozen=True)
class DominantScale(Wavelets):
    """Complex wavelet statistics, starting from the level with the largest mean."""

    name = "dominant-scale"
    source = "Montoya-Zegarra et al. 2007; §3.3"

    def scale_names(self) -> list[str]:
        return [f"dominant_plus{index}" for index in range(self.depth)]

    def measure(self, sample: Sample) -> Vector:
        curves = self.curves(sample)
        dominant = curves[..., 0].sum(axis=2).argmax(axis=1)
        order = (dominant[:, None] + np.arange(self.depth)) % self.depth
        return sample.by_colour(curves[np.arange(len(curves))[:, None], order])


@dataclass(frozen=True)
class DominantScaleSteerable(DominantScale):
    """The dominant-scale method on its original transform, the steerable pyramid."""

    name = "dominant-scale-steerable"
    orientations = tuple(f"{angle}deg" for angle in ANGLES)

    def pyramid(self, sample: Sample) -> list[Array]:
        return [np.abs(level, out=level) for level in steerable_bands(sample.channels, self.levels)]

    def curves(self, sample: Sample) -> Array:
        return pooled(self.pyramid(sample), sample.inside)
