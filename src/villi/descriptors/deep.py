"""Features of pretrained networks."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import cv2
import numpy as np

from villi.arrays import CELLS, Array, Region, Stack, Vector
from villi.descriptors.method import DirectMethod, Panel, option
from villi.descriptors.sample import Sample, as_colour
from villi.descriptors.torch_networks import TorchNetwork, has_gpu
from villi.descriptors.vit import VisionTransformer
from villi.descriptors.weights import DINOV2, MODEL, Weights, find_weights
from villi.errors import VilliError, located
from villi.transforms.masks import resize_region

MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # of ImageNet, as in both networks' preprocessor_config.json
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
GPU_STACK = 1 << 20  # pixels of patches that go to a GPU at once

_loading = threading.RLock()  # threads that start together load one copy


@dataclass(frozen=True)
class Network(DirectMethod):
    """The means of a network's maps over the inside of an image, which it sees whole and undistorted."""

    family = "deep"
    classifier = "logistic"
    architecture: ClassVar[str]  # the model_type in its config.json
    usual_length: ClassVar[int]  # with the default model

    model: str = option("", MODEL)
    size: int = option(224, "patches are resized to the area of a square of this side", within=(32, 1024))

    @abstractmethod
    def widths(self) -> dict[str, int]:
        """The name of each map, and its number of channels."""

    @abstractmethod
    def maps(self, images: Array) -> list[Array]:
        """From N×H×W×3 standardised images to maps of N × channels × rows × columns."""

    @property
    def weights(self) -> Weights:
        with _loading, located(f"{self.name}: cannot load {self.model!r}"):
            weights = find_weights(self.model)
            if (kind := weights.config.get("model_type")) != self.architecture:
                raise VilliError(f"it is a {kind} network")
            return weights

    @property
    def stack_pixels(self) -> int:  # type: ignore[override]
        return GPU_STACK if has_gpu() else 0

    @property
    def stride(self) -> int:
        """What the sides of the network's input must be multiples of."""
        return self.weights.config.get("patch_size", 1)

    @property
    def length(self) -> int:
        """Listing the methods must download nothing."""
        return self.usual_length if self.model == type(self).model else super().length

    def feature_names(self) -> list[str]:
        return [f"{name}_{index}" for name, width in self.widths().items() for index in range(width)]

    def measure(self, sample: Sample) -> Vector:
        pooled = np.hstack([_pooled(each, sample.inside) for each in self.maps(self.input(sample))])
        return pooled.reshape(*sample.stack, -1)

    def explain(self, sample: Sample) -> list[Panel]:
        return [
            Panel(f"{name}: distance from the mean", np.linalg.norm(each.T - each.mean(axis=(1, 2)), axis=2).T)
            for name, (each,) in zip(self.widths(), self.maps(self.input(sample)), strict=True)
            if each[0].size > 1
        ]

    def sides(self, sample: Sample, size: float) -> list[int]:
        """The width and the height that keep the image's shape, at about the area of a square of this side."""
        height, width = sample.levels.shape[-3:-1]
        zoom = size / (height * width) ** 0.5
        return [self.stride * max(1, round(zoom * side / self.stride)) for side in (width, height)]

    def input(self, sample: Sample, sides: Sequence[int] | None = None) -> Array:
        """N×H×W×3, standardised. Without a width and a height, it has the area that `size` asks for."""
        *_, height, width, channels = sample.levels.shape
        zoom = (sides[0] if sides else self.size) / (height * width) ** 0.5
        sides = sides or self.sides(sample, self.size)
        interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        planes = np.stack([cv2.resize(plane, sides, interpolation=interpolation) for plane in sample.channels])
        colours = as_colour(planes.reshape(-1, channels, *planes.shape[1:]).swapaxes(0, 1))
        return np.moveaxis((colours - MEAN[:, None, None, None]) / DEVIATION[:, None, None, None], 0, -1)

    def network(self, layers: tuple[int, ...], *, rounded: bool = False) -> Callable[[Array], list[Array]]:
        weights = self.weights
        with _loading, located(f"{self.name}: cannot load {self.model!r}"):
            return _load(weights, layers, rounded)


@dataclass(frozen=True)
class Dinov2(Network):
    """A self-supervised vision transformer: its class token, and the mean of its patch tokens."""

    name = "dinov2"
    source = "Oquab et al. 2024"
    architecture = "dinov2"
    usual_length = 768

    model: str = option(DINOV2, MODEL)

    def widths(self) -> dict[str, int]:
        return dict.fromkeys(["class", "patches"], self.weights.config["hidden_size"])

    def maps(self, images: Array) -> list[Array]:
        tokens = self.network((self.weights.config["num_hidden_layers"],))(images)[0].swapaxes(1, 2)
        return [tokens[..., :1, None], tokens[..., 1:].reshape(*tokens.shape[:2], images.shape[1] // self.stride, -1)]

    def grid(self, sample: Sample) -> Array:
        """A token a cell, from three quarters of the way up and from the top. Lower layers added nothing to maps."""
        depth = self.weights.config["num_hidden_layers"]
        network = self.network((max(1, 3 * depth // 4), depth), rounded=True)
        layers = network(self.input(sample, [CELLS * self.stride] * 2))
        return np.hstack([tokens[0, 1:] for tokens in layers]).reshape(CELLS, CELLS, -1)


@dataclass(frozen=True)
class Resnet50(Network):
    """A convolutional network trained on ImageNet: the mean of each channel after each of its stages."""

    name = "resnet50"
    source = "He et al. 2016"
    architecture = "resnet"
    usual_length = 3840

    model: str = option("microsoft/resnet-50", MODEL)

    def widths(self) -> dict[str, int]:
        return {f"stage{number}": width for number, width in enumerate(self.weights.config["hidden_sizes"], 1)}

    def maps(self, images: Array) -> list[Array]:
        return self.network(tuple(range(1, len(self.widths()) + 1)))(images)

    def grid(self, sample: Sample) -> Array:
        """The last stage but one, which has a place for every 16 pixels."""
        (stage,) = self.maps(self.input(sample, [16 * CELLS] * 2))[-2]
        return np.dstack([cv2.resize(plane, (CELLS, CELLS), interpolation=cv2.INTER_AREA) for plane in stage])


@cache
def _load(weights: Weights, layers: tuple[int, ...], rounded: bool) -> Any:
    built_in = weights.config["model_type"] == "dinov2" and not weights.config.get("use_swiglu_ffn")
    try:
        if built_in and not has_gpu():
            return VisionTransformer(weights, layers, rounded=rounded)
        return TorchNetwork(weights, layers)
    except KeyError as error:
        raise VilliError(f"it lacks the weights {error}") from None
    except Exception as error:  # safetensors, the runtime and transformers each have errors of their own
        raise VilliError(str(error).partition("\n")[0].rstrip(".")) from error


def _pooled(maps: Stack, inside: Region | None) -> Vector:
    cells = resize_region(inside, maps.shape[2:])
    return maps.mean(axis=(2, 3), where=True if cells is None else cells)
