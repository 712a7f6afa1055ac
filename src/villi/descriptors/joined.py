"""DINOv2's layers at three magnifications, and `ladder+dinov2` as one method for patches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Matrix, Region, Vector
from villi.data.pixels import WHITE, Pixels
from villi.descriptors.deep import Dinov2
from villi.descriptors.ladder import Ladder
from villi.descriptors.sample import Sample
from villi.transforms.masks import resize_region

ZOOMS = (1, 1 / 2, 1 / 4)  # of the network's views; the smaller two hold a third as many tokens as the first
QUARTERS = (1, 2, 3, 4)  # of the network's depth, where its tokens are taken
POOLS: dict[str, Callable[..., Matrix]] = {"mean": np.mean, "deviation": np.std}
EXPOSURES = (-1.0, 0.3)  # the range of a copy's, in stops
TINT = 0.15  # the deviation of each colour's own exposure, in stops
MOST_NOISE = 6 / 255

LADDER = Ladder()
LADDER_LENGTH = LADDER.length


@dataclass(frozen=True)
class Dinov2Layers(Dinov2):
    """The means and deviations of DINOv2's tokens in four layers, at three magnifications an octave apart."""

    name = "dinov2-layers"
    classifier = "views"
    usual_length = len(ZOOMS) * len(QUARTERS) * len(POOLS) * 384

    def feature_names(self) -> list[str]:
        return [
            f"view{view}_quarter{quarter}_{pool}_{channel}"
            for view in range(len(ZOOMS))
            for quarter in QUARTERS
            for pool in POOLS
            for channel in range(self.weights.config["hidden_size"])
        ]

    def measure(self, sample: Sample) -> Vector:
        return np.hstack([self._view(sample, zoom) for zoom in ZOOMS]).reshape(*sample.stack, -1)

    def _view(self, sample: Sample, zoom: float) -> Matrix:
        depths = [max(1, quarter * self.weights.config["num_hidden_layers"] // 4) for quarter in QUARTERS]
        layers, images = tuple(dict.fromkeys(depths)), self.input(sample, self.sides(sample, zoom * self.size))
        tokens = dict(zip(layers, self.network(layers, rounded=True)(images), strict=True))
        cells = resize_region(sample.inside, tuple(side // self.stride for side in images.shape[1:3]))
        kept = slice(1, None) if cells is None else 1 + np.flatnonzero(cells)  # the class token is first
        return np.hstack([pool(tokens[depth][:, kept], axis=1) for depth in depths for pool in POOLS.values()])


@dataclass(frozen=True)
class LadderDinov2(Dinov2Layers):
    """`ladder` of an image and of a copy that another scope might have taken, and then `dinov2-layers`.

    Only training reads the copy's features. The network needs no copy, since exposure and noise hardly move it.
    """

    name = "ladder+dinov2"
    classifier = "joint"
    usual_length = 2 * LADDER_LENGTH + Dinov2Layers.usual_length

    def feature_names(self) -> list[str]:
        names = LADDER.feature_names()
        return [*names, *(f"copy_{name}" for name in names), *super().feature_names()]

    def measure(self, sample: Sample) -> Vector:
        images = sample.levels.reshape(-1, *sample.levels.shape[-3:])
        copies = np.array([LADDER.measure(Sample(_reshot(levels, sample.inside))) for levels in images])
        return np.hstack([LADDER.measure(sample), copies.reshape(*sample.stack, -1), super().measure(sample)])


def split_joined(features: Matrix) -> list[Matrix]:
    """The ladders of the images, those of their copies, and the network's features."""
    return np.hsplit(features, [LADDER_LENGTH, 2 * LADDER_LENGTH])


def _reshot(levels: Array, inside: Region | None) -> Pixels:
    """The image at another exposure and tint, with noise. All are drawn from its own pixels, so they repeat."""
    random = np.random.default_rng(int.from_bytes(Pixels(levels, inside).digest))
    channels = levels.shape[-1]
    stops = random.uniform(*EXPOSURES) + random.normal(0, TINT, channels) * (channels > 1)
    values = random.standard_normal(levels.shape, np.float32)
    values *= random.uniform(0, MOST_NOISE * WHITE)
    values += levels * np.exp2(stops, dtype=np.float32)
    return Pixels(values.clip(0, WHITE, out=values).astype(np.uint16), inside)
