"""The cosine or Fourier transform of each subband statistic across the levels (Häfner et al. 2010)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.descriptors.distance import Distance
from villi.descriptors.sample import CHANNELS, Sample
from villi.descriptors.wavelets import FLOOR, STATISTICS, Wavelets, logarithms
from villi.transforms.across_scale import cosine_transform, fourier_magnitudes
from villi.transforms.dtcwt import ORIENTATIONS


def size_and_shape(features: Matrix) -> Matrix:
    """The logarithm of each curve's first cosine coefficient, and the signed others as shares of it."""
    spectra = features.reshape(len(features), len(CHANNELS), -1, len(ORIENTATIONS) * len(STATISTICS))
    size, rest = spectra[:, :, :1], spectra[:, :, 1:]
    return np.concatenate([logarithms(size), rest / (size + FLOOR)], axis=2).reshape(features.shape)


@dataclass(frozen=True)
class AcrossScale(Wavelets):
    """Features whose scale axis is a transform of the levels."""

    source = "Häfner et al. 2010; §3.1"

    @abstractmethod
    def transform(self, curves: Array) -> Array:
        """Float32 …×levels×curves, transformed along the levels."""

    def measure(self, sample: Sample) -> Vector:
        curves = self.amplitudes(sample).astype(np.float32, order="C")
        return sample.by_colour(self.transform(curves.reshape(len(curves), self.depth, -1)))


@dataclass(frozen=True)
class DtcwtDct(AcrossScale):
    """The cosine transform of the complex wavelet statistics across scale."""

    name = "dtcwt-dct"
    distance = Distance("Euclidean, of log size and relative shape", warp=size_and_shape)

    def transform(self, curves: Array) -> Array:
        return cosine_transform(curves)

    def scale_names(self) -> list[str]:
        return [f"cosine{index}" for index in range(self.depth)]


@dataclass(frozen=True)
class D3tcwtDct(DtcwtDct):
    """The cosine transform of the half-octave wavelet statistics across scale."""

    name = "d3tcwt-dct"
    double = True


@dataclass(frozen=True)
class DtcwtDft(AcrossScale):
    """The Fourier magnitudes of the complex wavelet statistics across scale."""

    name = "dtcwt-dft"

    def transform(self, curves: Array) -> Array:
        return fourier_magnitudes(curves)

    def scale_names(self) -> list[str]:
        return [f"frequency{index}" for index in range(self.depth // 2 + 1)]


@dataclass(frozen=True)
class D3tcwtDft(DtcwtDft):
    """The Fourier magnitudes of the half-octave wavelet statistics across scale."""

    name = "d3tcwt-dft"
    double = True
