"""Affine-invariant local ternary patterns (Hegenbart, Uhl and Vécsei, technical report 2013-03).

Sections and equations are the report's.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Indices, Levels, Matrix, Plane, Region, Vector
from villi.descriptors.distance import CHI_SQUARE
from villi.descriptors.method import STACK, DirectMethod, Panel, option
from villi.descriptors.patterns import (
    COLOUR_MEANING,
    TERNARY_MAPS,
    THRESHOLD_MEANING,
    clear_step,
    each_plane,
    pattern_names,
)
from villi.descriptors.sample import Sample
from villi.transforms.elliptic_patterns import cover, ellipses_at, ternary_codes
from villi.transforms.gaussian import gaussian_blur
from villi.transforms.patterns import Codes, half_turned, uniform_bins, uniform_count
from villi.transforms.scale_space import laplacian_maxima, second_moments

SCALES = tuple((1.5 / math.sqrt(2)) ** k for k in range(1, 21))  # §3.1: blobs of radius 1.5 to 4.6 px
FAINTEST = 1e-3  # standard deviations of the image under which a maximum is rounding noise
SUPPORT = NormalDist().inv_cdf(0.95)  # √2 erf⁻¹(0.9): 90% of a Gaussian lies within so many σ (eq. 10)
MOST_DRAWN = 300  # ellipses in a picture


@dataclass(frozen=True, eq=False)
class Blobs:
    """The Laplacian maxima of one scale, and the pixels that their ellipses give that scale to."""

    radius: float
    centres: Indices
    responses: Vector
    ellipses: Matrix  # of the maxima
    pixels: Indices  # once for each ellipse that holds them
    owners: Indices  # for each of `pixels`, that ellipse's number
    nearness: Vector  # for each of `pixels`, 1 at the maximum and ½ at its minor semi-axis
    neighbourhoods: Matrix  # for each of `pixels`, its own ellipse at this scale


def find_blobs(plane: Plane, faintest: ArrayLike) -> Iterator[Blobs]:
    """Scale from the Laplacian (§3.1), and shape from the second moments at that scale (§3.2, §3.5)."""
    for sigma, smooth, centres, responses in laplacian_maxima(plane, SCALES, faintest):
        radius = math.sqrt(2) * sigma
        moments = second_moments(smooth, integration=radius)
        ellipses = ellipses_at(moments, centres, radius)
        pixels, owners, nearness = cover(centres, ellipses, plane.shape)
        neighbourhoods = ellipses_at(moments, pixels, radius)
        yield Blobs(radius, centres, responses, ellipses, pixels, owners, nearness, neighbourhoods)


def scale_mask(scales: list[Blobs], size: int) -> tuple[Indices, Vector]:
    """The pixels of all the scales in turn, and the reliability of each (eq. 8).

    That is its nearness to its maximum, times the response over the strongest that covers the same pixel.
    """
    pixels = np.concatenate([blobs.pixels for blobs in scales])
    responses = np.concatenate([blobs.responses[blobs.owners] for blobs in scales])
    strongest = np.zeros(size, np.float32)
    np.maximum.at(strongest, pixels, responses)
    return pixels, np.concatenate([blobs.nearness for blobs in scales]) * responses / strongest[pixels]


@dataclass(frozen=True)
class AffineLtp(DirectMethod):
    """Affine-invariant ternary patterns, on ellipses that follow the local scale and shape."""

    name = "affine-ltp"
    family = "patterns"
    source = "Hegenbart, Uhl and Vécsei 2013, report; §5.4"
    distance = CHI_SQUARE
    stack_pixels = STACK

    neighbours: int = option(8, "points on the ellipse", choices=(4, 8, 12, 16))
    colour: bool = option(False, COLOUR_MEANING)
    threshold: float = option(0.1, THRESHOLD_MEANING, within=(0, 2))
    histograms: str = option(
        "joined", "the upper and lower histograms side by side, or as one", choices=("joined", "added")
    )

    def feature_names(self) -> list[str]:
        maps = TERNARY_MAPS if self.histograms == "joined" else ("",)
        return pattern_names(maps, self.neighbours, self.colour)

    def measure(self, sample: Sample) -> Vector:
        return each_plane(self._histograms, sample, self.colour)

    def _histograms(self, levels: Levels, inside: Region | None) -> Matrix:
        planes, scales = _survey(levels, inside)
        bins = uniform_count(self.neighbours)
        votes = np.zeros((len(planes), len(TERNARY_MAPS), bins))
        if scales:
            steps = clear_step(levels, inside, self.threshold)
            codes, whole = map(np.hstack, zip(*(self._codes(planes, blobs, steps) for blobs in scales), strict=True))
            pixels, reliability = scale_mask(scales, planes.size)
            images = pixels // planes[0].size
            weights = reliability * (whole if inside is None else whole & inside.take(pixels - images * inside.size))
            for side, patterns in enumerate(uniform_bins(codes, self.neighbours)):
                votes[:, side] = np.bincount(images * bins + patterns, weights, votes[:, side].size).reshape(-1, bins)
        votes[~votes.any(axis=(1, 2)), :, 0] = 1  # no blob at all: what LTP sees in a flat image
        both_starts = votes + half_turned(votes, self.neighbours)  # §3.6
        shares = (both_starts / both_starts[:, :1].sum(axis=2, keepdims=True)).astype(np.float32)
        return shares.reshape(len(planes), -1) if self.histograms == "joined" else shares.mean(axis=1)

    def _codes(self, plane: Plane, blobs: Blobs, step: Array) -> tuple[Codes, Array]:
        support = math.pi * blobs.radius / self.neighbours  # half the arc between neighbours (eq. 9)
        smooth = gaussian_blur(plane, support / SUPPORT)
        return ternary_codes(smooth, blobs.pixels, blobs.neighbourhoods, self.neighbours, step)

    def explain(self, sample: Sample) -> list[Panel]:
        plane, scales = _survey(sample.grey_levels, sample.inside)
        if not scales:
            return [Panel("no Laplacian maxima", sample.grey, "grey")]
        pixels, reliability = scale_mask(scales, plane.size)
        radii = np.concatenate([np.full(len(blobs.pixels), blobs.radius) for blobs in scales])
        reliable, radius = np.zeros((2, plane.size), np.float32)
        np.maximum.at(reliable, pixels, reliability)
        best = reliability == reliable[pixels]
        radius[pixels[best]] = radii[best]

        y, x = np.divmod(np.concatenate([blobs.centres for blobs in scales]), plane.shape[1])
        major, minor, right, down = np.hstack([blobs.ellipses for blobs in scales])
        strongest = np.argsort(-np.concatenate([blobs.responses for blobs in scales]))[:MOST_DRAWN]
        ellipses = np.column_stack([x, y, major, minor, np.arctan2(down, right)])[strongest]
        return [
            Panel("ellipses of the strongest maxima", sample.grey, "grey", ellipses),
            Panel("reliability of the scale", reliable.reshape(plane.shape)),
            Panel("most reliable radius, in pixels", radius.reshape(plane.shape)),
        ]


def _survey(levels: Levels, inside: Region | None) -> tuple[Plane, list[Blobs]]:
    """The planes are centred, so that blurring loses fewer digits."""
    plane = levels.astype(np.float32) - levels.mean(axis=(-2, -1), keepdims=True).astype(np.float32)
    return plane, list(find_blobs(plane, clear_step(levels, inside, FAINTEST)))
