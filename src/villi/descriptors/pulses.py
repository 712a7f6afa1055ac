"""Entropies of the pulse images of two pulse-coupled neural networks."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from villi.arrays import Matrix, Plane, Vector
from villi.data.pixels import WHITE
from villi.descriptors.contrast import grey_moments
from villi.descriptors.distance import Distance
from villi.descriptors.method import LARGE_STACK, DirectMethod, Panel, option
from villi.descriptors.sample import Sample, shared
from villi.transforms.pulses import MOST_ITERATIONS, Network, firing_shares, pulse_image

MID_GREY = 0.5
ENTROPY_FLOOR = 0.004  # bits: about one neuron in 3,000
MOST_PANELS = 12


def log_entropy(features: Matrix) -> Matrix:
    return np.log(features + ENTROPY_FLOOR)


def binary_entropy(shares: Vector) -> Vector:
    """In bits."""
    both = np.array([shares, 1 - shares])
    return (both * np.log2(1 / np.where(both > 0, both, 1))).sum(axis=0)


@shared
def centred(sample: Sample) -> Plane:
    """Grey, shifted so that its mean inside the mask is mid-grey, and clipped to 0..1."""
    mean, _ = grey_moments(sample)
    shifted = sample.grey + (MID_GREY - mean / WHITE).astype(np.float32)
    return shifted.clip(0, 1, out=shifted)


@dataclass(frozen=True)
class Pulses(DirectMethod):
    """The entropy of the binary image of the neurons that fire, at each iteration of a network."""

    family = "pulses"
    distance = Distance("Euclidean, of logarithms", warp=log_entropy)
    stack_pixels = LARGE_STACK
    network: ClassVar[Network]

    iterations: int = option(37, "pulse images", within=(1, MOST_ITERATIONS))
    centre: bool = option(True, "shift the image's mean to mid-grey first")

    def stimulus(self, sample: Sample) -> Plane:
        return centred(sample) if self.centre else sample.grey

    def feature_names(self) -> list[str]:
        return [f"entropy{step + 1}" for step in range(self.iterations)]

    def measure(self, sample: Sample) -> Vector:
        shares = firing_shares(self.stimulus(sample), self.network, self.iterations, sample.inside)
        return binary_entropy(shares)

    def explain(self, sample: Sample) -> list[Panel]:
        """The pulse images with the most entropy, in their order."""
        stimulus, steps = self.stimulus(sample), np.sort(self.measure(sample).argsort()[-MOST_PANELS:]) + 1
        return [
            Panel(f"pulses at iteration {step}", pulse_image(stimulus, self.network, step, sample.inside), "grey")
            for step in steps
        ]


@dataclass(frozen=True)
class Icm(Pulses):
    """The intersecting cortical model: entropies of the pulses of neurons that excite their neighbours."""

    name = "icm"
    source = "Ma et al. 2010; §5.2"
    network = Network(state_decay=0.9, threshold_decay=0.8, threshold_jump=20, modulated=False)


@dataclass(frozen=True)
class Scm(Pulses):
    """The spiking cortical model: entropies of the pulses of neurons that amplify their neighbours' input."""

    name = "scm"
    source = "Zhan et al. 2009; §5.2"
    network = Network(state_decay=0.2, threshold_decay=0.9, threshold_jump=20, modulated=True)
