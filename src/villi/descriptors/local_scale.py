"""Methods that transform or shift the levels at each place, and pool afterwards (Lo et al. 2004, 2009)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from villi.arrays import Array, Vector
from villi.descriptors.across_scale import AcrossScale, D3tcwtDct, D3tcwtDft
from villi.descriptors.method import Panel, option
from villi.descriptors.sample import Sample
from villi.descriptors.wavelets import Wavelets, level_panels
from villi.transforms.across_scale import local_vectors, peak_levels, shifted_energy
from villi.transforms.masks import resize_region
from villi.transforms.moments import inside_only, mean_and_deviation, power_sums


def local_blocks(method: Wavelets, sample: Sample) -> Iterator[tuple[int, Array]]:
    """The amplitudes inside the mask, in blocks of levels × orientations × places, each with its channel."""
    pyramid = method.pyramid(sample)
    inside = resize_region(sample.inside, pyramid[0].shape[2:])
    for channel, rows, block in local_vectors(pyramid, method.gains):
        if inside is None or inside[rows].any():
            yield channel, inside_only(block, None if inside is None else inside[rows])


def local_maps(method: Wavelets, sample: Sample) -> Array:
    """Levels × orientations × h × w amplitudes, averaged over the channels, for a picture."""
    pyramid = [level.mean(axis=0, keepdims=True) for level in method.pyramid(sample)]
    return np.concatenate([block for *_, block in local_vectors(pyramid, method.gains)], axis=2)


@dataclass(frozen=True)
class Local(AcrossScale):
    """The statistics of the transformed magnitudes, instead of the transform of their statistics."""

    source = "Lo et al. 2004; §3.1"

    def measure(self, sample: Sample) -> Vector:
        sums = np.zeros((len(sample.channels), len(self.scale_names()), len(self.orientations), 3))
        for channel, block in local_blocks(self, sample):
            sums[channel] += power_sums(self._transformed(block))
        return sample.by_colour(mean_and_deviation(sums))

    def _transformed(self, block: Array) -> Array:
        return self.transform(block.reshape(self.depth, -1)).reshape(-1, *block.shape[1:])

    def explain(self, sample: Sample) -> list[Panel]:
        return level_panels(np.abs(self._transformed(local_maps(self, sample)))[:, None], self.scale_names())


@dataclass(frozen=True)
class D3tcwtDctLocal(Local, D3tcwtDct):
    """Statistics of the cosine transform across scale, taken at each place."""

    name = "d3tcwt-dct-local"


@dataclass(frozen=True)
class D3tcwtDftLocal(Local, D3tcwtDft):
    """Statistics of the Fourier magnitudes across scale, taken at each place."""

    name = "d3tcwt-dft-local"


@dataclass(frozen=True)
class CyclicShift(Wavelets):
    """Rayleigh parameters of the subbands, after each place's levels are turned to start at their peak."""

    name = "cyclic-shift"
    source = "Lo et al. 2009; §3.2"
    double = True
    statistics = ("rayleigh",)

    width: float = option(3.0, "standard deviation of the correlation mask, in half octaves", within=(0.5, 6))

    def scale_names(self) -> list[str]:
        return [f"peak_plus{index}" for index in range(self.depth)]

    def measure(self, sample: Sample) -> Vector:
        """The maximum-likelihood parameter of each shifted subband."""
        energy = np.zeros((len(sample.channels), self.depth, len(self.orientations)))
        places = np.zeros((len(energy), 1, 1))
        for channel, block in local_blocks(self, sample):
            energy[channel] += shifted_energy(block, peak_levels(block, self._mask))
            places[channel] += block.shape[2]
        return sample.by_colour(np.sqrt(energy / (2 * places)))

    @cached_property
    def _mask(self) -> Vector:
        steps = np.arange(self.depth, dtype=np.float32)
        return np.exp(-0.5 * (np.minimum(steps, self.depth - steps) / self.width) ** 2)

    def explain(self, sample: Sample) -> list[Panel]:
        maps = local_maps(self, sample)
        peaks = 1 + peak_levels(inside_only(maps, None), self._mask).reshape(maps.shape[2:]) / 2
        return [Panel("level that comes first", peaks), *super().explain(sample)]
