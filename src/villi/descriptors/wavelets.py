"""Statistics of complex wavelet subbands, and what the methods built on them have in common."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from villi.arrays import Array, Matrix, Region, Vector
from villi.descriptors.distance import Distance
from villi.descriptors.method import STACK, DirectMethod, Panel, option
from villi.descriptors.sample import CHANNELS, Sample, shared
from villi.transforms.dtcwt import ORIENTATIONS, half_octave_down, subband_magnitudes
from villi.transforms.moments import inside_only, mean_and_deviation, power_sums

STATISTICS = ("mean", "std")
MOST_LEVELS = 8
FLOOR = 1e-3  # added before a logarithm; about the magnitude that rounding to 8 bits alone causes


def logarithms(features: Matrix) -> Matrix:
    return np.log(features + FLOOR)


LOGARITHMIC = Distance("Euclidean, of logarithms", warp=logarithms)


@shared
def subbands(sample: Sample, levels: int, double: bool) -> list[Array]:
    """Each level's channels × orientations × h × w magnitudes. `double` adds the levels in between."""
    if not double:
        return subband_magnitudes(sample.channels, levels)
    between = subband_magnitudes(half_octave_down(sample.channels), levels)
    return [level for pair in zip(subbands(sample, levels, False), between, strict=True) for level in pair]


@shared
def subband_statistics(sample: Sample, levels: int, double: bool) -> Array:
    return pooled(subbands(sample, levels, double), sample.inside)


def pooled(pyramid: Iterable[Array], inside: Region | None) -> Array:
    """Channels × levels × orientations × statistics, from each level's magnitudes."""
    sums = np.array([power_sums(inside_only(level, inside)) for level in pyramid])
    return mean_and_deviation(sums).swapaxes(0, 1)


def level_panels(pyramid: Iterable[Array], names: Iterable[str]) -> list[Panel]:
    """A picture a level: its orientations in two rows, averaged over the channels."""
    panels = []
    for name, level in zip(names, pyramid, strict=True):
        rows = [np.hstack(list(row)) for row in np.split(level.mean(axis=0), 2)]
        title = re.sub(r"(?<=[a-z])(?=\d)", " ", name)
        panels.append(Panel(f"{title}, {level.shape[1]} orientations", np.vstack(rows)))
    return panels


@dataclass(frozen=True)
class Wavelets(DirectMethod):
    """Features that run over channels, then a scale axis, then orientations, then statistics."""

    family = "wavelets"
    distance = LOGARITHMIC
    stack_pixels = STACK
    double: ClassVar[bool] = False  # whether there is a level every half octave
    orientations: ClassVar[Sequence[str]] = tuple(f"{angle}deg" for angle in ORIENTATIONS)
    statistics: ClassVar[Sequence[str]] = STATISTICS

    levels: int = option(6, "octaves that the transform spans", within=(1, MOST_LEVELS))

    @property
    def depth(self) -> int:
        """The number of levels, with those in between."""
        return self.levels * (1 + self.double)

    @property
    def gains(self) -> Vector:
        """What each level of the wavelet transform multiplies an amplitude by, relative to the first."""
        return 2.0 ** (np.arange(self.depth) // (1 + self.double))

    def level_names(self) -> list[str]:
        return [f"level{1 + index / (1 + self.double):g}" for index in range(self.depth)]

    def scale_names(self) -> list[str]:
        """The features' scale axis."""
        return self.level_names()

    def pyramid(self, sample: Sample) -> list[Array]:
        """Each level's magnitudes."""
        return subbands(sample, self.levels, self.double)

    def curves(self, sample: Sample) -> Array:
        """Channels × levels × orientations × statistics of the pyramid."""
        return subband_statistics(sample, self.levels, self.double)

    def amplitudes(self, sample: Sample) -> Array:
        """The curves without the levels' gains, so that a zoom only moves them along the levels."""
        return self.curves(sample) / self.gains[:, None, None]

    def feature_names(self) -> list[str]:
        parts = product(CHANNELS, self.scale_names(), self.orientations, self.statistics)
        return ["_".join(filter(None, part)) for part in parts]

    def measure(self, sample: Sample) -> Vector:
        return sample.by_colour(self.curves(sample))

    def explain(self, sample: Sample) -> list[Panel]:
        return level_panels(self.pyramid(sample), self.level_names())


@dataclass(frozen=True)
class Dtcwt(Wavelets):
    """Mean and deviation of each subband of the dual-tree complex wavelet transform."""

    name = "dtcwt"
    source = "Selesnick et al. 2005; §3"


@dataclass(frozen=True)
class D3tcwt(Wavelets):
    """Complex wavelet statistics with a level every half octave."""

    name = "d3tcwt"
    source = "Lo et al. 2009; §3"
    double = True
