"""One image, and the intermediates that methods share while they measure it."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate

import numpy as np

from villi.arrays import Array, Levels, Plane, Region, Stack
from villi.data.pixels import Pixels
from villi.transforms.colour import float_planes, grey_levels
from villi.transforms.masks import fill_outside

CHANNELS = ("red", "green", "blue")


def shared[**Options, Result](
    step: Callable[Concatenate[Sample, Options], Result],
) -> Callable[Concatenate[Sample, Options], Result]:
    """Compute `step(sample, ...)` once for each sample and hashable arguments. Never change its result."""

    @wraps(step)
    def recall(sample: Sample, /, *args: Options.args, **kwargs: Options.kwargs) -> Result:
        key = (step, args, *kwargs.items())
        if key not in sample.intermediates:
            sample.intermediates[key] = step(sample, *args, **kwargs)
        return sample.intermediates[key]

    return recall


class Sample:
    """An image whose outside is already filled. A method has only to pool over `inside`.

    A method that declares `stack_pixels` may instead get several unmasked images of one size, along a first axis.
    """

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.inside: Region | None = pixels.inside
        # …×H×W×3, or …×H×W×1 where the image has no colour
        self.levels = pixels.levels if self.inside is None else fill_outside(pixels.levels, self.inside)
        self.stack = self.levels.shape[:-3]  # the shape of the "…": (), or the number of images
        self.intermediates: dict[Hashable, Any] = {}

    @property
    @shared
    def grey_levels(self) -> Levels:
        """…×H×W integers, for methods that compare pixels."""
        return grey_levels(self.levels)

    @property
    @shared
    def grey(self) -> Plane:
        """…×H×W in 0..1."""
        return float_planes(self.grey_levels[..., None]).reshape(self.grey_levels.shape)

    @property
    @shared
    def channels(self) -> Stack:
        """3×H×W in 0..1, or 1×H×W where the image has no colour. Those of several images follow each other."""
        return float_planes(self.levels)

    def by_colour(self, features: Array) -> Array:
        """From features whose first axis runs over `channels` to a row an image, of red, green and blue."""
        rows = features.reshape(*self.stack, -1)
        return rows if self.levels.shape[-1] == len(CHANNELS) else np.tile(rows, len(CHANNELS))


def as_colour(planes: Array) -> Array:
    """Repeat the only channel of a grey image, along the first axis."""
    return planes if len(planes) == len(CHANNELS) else np.repeat(planes, len(CHANNELS), axis=0)
