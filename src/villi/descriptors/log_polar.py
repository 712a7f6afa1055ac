"""Subband statistics of the log-polar image, in which a zoom and a rotation are shifts (Pun and Lee 2003)."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from villi.arrays import Array, Region, Stack, Vector
from villi.descriptors.method import STACK, DirectMethod, Panel, option
from villi.descriptors.sample import CHANNELS, Sample, shared
from villi.descriptors.wavelets import LOGARITHMIC, STATISTICS, Wavelets, pooled
from villi.transforms.dtcwt import subband_magnitudes
from villi.transforms.log_polar import log_polar
from villi.transforms.packets import packet_bands


@shared
def polar_image(sample: Sample, inner: float) -> Stack:
    return log_polar(sample.channels, inner)


def polar_inside(sample: Sample, inner: float) -> Region | None:
    return None if sample.inside is None else log_polar(sample.inside[None].astype(np.float32), inner)[0] > 0.5


@dataclass(frozen=True)
class Polar(DirectMethod):
    """A method that measures the log-polar image."""

    family = "wavelets"
    source = "Pun and Lee 2003; §3.5"
    distance = LOGARITHMIC
    stack_pixels = STACK

    inner: float = option(1.0, "radius of the smallest circle, in pixels", within=(0.5, 15))

    def polar_panel(self, sample: Sample) -> Panel:
        return Panel("log-polar image", polar_image(sample, self.inner).mean(axis=0), "grey")


@dataclass(frozen=True)
class LogPolar(Polar, Wavelets):
    """Complex wavelet statistics of the image in log-polar coordinates."""

    name = "log-polar"

    def pyramid(self, sample: Sample) -> list[Array]:
        return subband_magnitudes(polar_image(sample, self.inner), self.levels)

    def curves(self, sample: Sample) -> Array:
        return pooled(self.pyramid(sample), polar_inside(sample, self.inner))

    def explain(self, sample: Sample) -> list[Panel]:
        return [self.polar_panel(sample), *super().explain(sample)]


@dataclass(frozen=True)
class LogPolarPackets(Polar):
    """The log-polar method on its original transform, row-shift-invariant wavelet packets."""

    name = "log-polar-packets"

    depth: int = option(3, "splits of the packet tree, which has 4^depth leaves", within=(1, 4))

    def _paths(self) -> list[str]:
        return ["".join(path) for path in product("LH", repeat=self.depth)]

    def feature_names(self) -> list[str]:
        parts = product(CHANNELS, self._paths(), self._paths(), STATISTICS)
        return ["{}_radial{}_angular{}_{}".format(*part) for part in parts]

    def measure(self, sample: Sample) -> Vector:
        bands = packet_bands(polar_image(sample, self.inner), self.depth)
        return sample.by_colour(pooled(bands, polar_inside(sample, self.inner)))

    def explain(self, sample: Sample) -> list[Panel]:
        polar = polar_image(sample, self.inner)
        bands = packet_bands(polar - polar.mean(), self.depth)
        panels = [
            Panel(f"radial path {path}", np.hstack([*np.abs(row).mean(axis=0)]))
            for path, row in zip(self._paths(), bands, strict=True)
        ]
        return [self.polar_panel(sample), *panels]
