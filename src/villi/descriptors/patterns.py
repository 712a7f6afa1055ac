"""Histograms of local binary and ternary patterns."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from villi.arrays import Array, Levels, Matrix, Region, Vector
from villi.descriptors.distance import CHI_SQUARE
from villi.descriptors.method import LARGE_STACK, DirectMethod, Panel, option
from villi.descriptors.sample import CHANNELS, Sample
from villi.transforms.kernel import as_stack
from villi.transforms.masks import resize_region
from villi.transforms.moments import level_moments
from villi.transforms.patterns import (
    MOST_NEIGHBOURS,
    Codes,
    margin,
    pattern_codes,
    uniform_bins,
    uniform_histogram,
    uniform_names,
)

TERNARY_MAPS = ("upper", "lower")
COLOUR_MEANING = "describe red, green and blue separately, instead of grey"
THRESHOLD_MEANING = "a clear difference, in standard deviations of the image"


def pattern_names(maps: Sequence[str], neighbours: int, colour: bool) -> list[str]:
    """One name for each uniform pattern of each map, in the order of `each_plane`."""
    parts = product(CHANNELS if colour else ("",), maps, uniform_names(neighbours))
    return ["_".join(filter(None, part)) for part in parts]


def each_plane(histograms: Callable[[Levels, Region | None], Matrix], sample: Sample, colour: bool) -> Vector:
    """The histograms of the grey image, or of red, green and blue side by side. They are taken of N×H×W planes."""
    if colour:
        return sample.by_colour(histograms(as_stack(np.moveaxis(sample.levels, -1, -3), np.uint16), sample.inside))
    return histograms(as_stack(sample.grey_levels, np.uint16), sample.inside).reshape(*sample.stack, -1)


def clear_step(planes: Levels, inside: Region | None, deviations: float) -> Array:
    """So many standard deviations of each plane, in levels. At least one, so that a tie is never clear."""
    _, deviation = level_moments(planes, inside)
    return np.maximum(1, np.rint(deviations * deviation))


@dataclass(frozen=True)
class Patterns(DirectMethod):
    """Uniform-pattern histograms of one or more maps of codes."""

    family = "patterns"
    distance = CHI_SQUARE
    stack_pixels = LARGE_STACK

    radius: float = option(1.0, "distance of the neighbours, in pixels", within=(0.5, 15))
    neighbours: int = option(8, "points on the circle", within=(2, MOST_NEIGHBOURS))
    colour: bool = option(False, COLOUR_MEANING)

    @abstractmethod
    def maps(self) -> Sequence[str]:
        """The names of the maps."""

    @abstractmethod
    def codes(self, planes: Levels, inside: Region | None) -> list[Codes]:
        """For each of `maps`, the codes of …×H×W planes."""

    def feature_names(self) -> list[str]:
        return pattern_names(self.maps(), self.neighbours, self.colour)

    def measure(self, sample: Sample) -> Vector:
        return each_plane(self._histograms, sample, self.colour)

    def _histograms(self, planes: Levels, inside: Region | None) -> Matrix:
        rim = 2 * margin(self.radius)
        histograms = []
        for codes in self.codes(planes, inside):
            region = resize_region(inside, (codes.shape[1] + rim, codes.shape[2] + rim))
            histograms.append(uniform_histogram(codes, self.neighbours, region))
        return np.concatenate(histograms, axis=1)

    def explain(self, sample: Sample) -> list[Panel]:
        return [
            Panel(f"{kind} patterns".replace("_", " ").strip(), uniform_bins(codes, self.neighbours))
            for kind, codes in zip(self.maps(), self.codes(sample.grey_levels, sample.inside), strict=True)
            if codes.size
        ]


@dataclass(frozen=True)
class Lbp(Patterns):
    """Local binary patterns: which neighbours are at least as bright as the centre."""

    name = "lbp"
    source = "Ojala et al. 2002; §6.1"

    def maps(self) -> Sequence[str]:
        return ("",)

    def codes(self, planes: Levels, inside: Region | None) -> list[Codes]:
        return [pattern_codes(planes, radius=self.radius, neighbours=self.neighbours)]


@dataclass(frozen=True)
class Ltp(Patterns):
    """Local ternary patterns: which neighbours are clearly brighter than the centre, and which darker."""

    name = "ltp"
    source = "Tan and Triggs 2007; §5.4"

    threshold: float = option(0.1, THRESHOLD_MEANING, within=(0, 2))

    def maps(self) -> Sequence[str]:
        return TERNARY_MAPS

    def codes(self, planes: Levels, inside: Region | None) -> list[Codes]:
        step = clear_step(planes, inside, self.threshold)
        return [
            pattern_codes(planes, radius=self.radius, neighbours=self.neighbours, threshold=step, below=below)
            for below in (False, True)
        ]
