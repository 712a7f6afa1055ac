"""A small network from one method's cells to a map. Each cell sees its neighbours and the whole frame.

The features are projected to a few channels, whose mean and maximum over the frame reach every cell. Then come
three residual 3×3 layers of growing reach, and each cell gives class scores for its four quarters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from villi.arrays import Array, Matrix
from villi.grids.encoder import Cells

PROJECTED, HIDDEN = 64, 32  # channels
REACHES = (1, 2, 4)  # cells between the taps of each 3×3 layer
FRAME_GAIN = 0.3  # on a frame's mean features, which tell a camera more readily than a lesion
SMOOTHING = 0.7  # quarters of a cell; each quarter has weights of its own, which would leave outlines ragged
LEAST_SPREAD = 1e-3

type Weights = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Head:
    weights: Weights  # `centre` and `unit` standardise the features; the rest are learned

    @staticmethod
    def shapes(features: int, classes: int) -> dict[str, tuple[int, ...]]:
        biased = {"frame": (features, PROJECTED), "mix": (PROJECTED, HIDDEN), "score": (HIDDEN, 4 * classes)}
        biased |= {f"near{reach}": (9 * HIDDEN, HIDDEN) for reach in REACHES}
        plain = {
            "centre": (features,),
            "unit": (features,),
            "project": biased["frame"],
            "context": (2 * PROJECTED, HIDDEN),
        }
        return {**plain, **biased, **{f"{name}_bias": shape[1:] for name, shape in biased.items()}}

    @classmethod
    def untrained(cls, frames: Sequence[Cells], classes: int, random: np.random.Generator) -> Self:
        """Its scores start from zero, so that the order of the classes decides nothing."""
        means = np.array([cells.means for cells in frames])
        shapes = cls.shapes(means.shape[1], classes)
        weights = {name: np.zeros(shape) for name, shape in shapes.items()}
        for name in "project", "context", "mix", *(f"near{reach}" for reach in REACHES):
            weights[name] = random.uniform(-1, 1, shapes[name]) / shapes[name][0] ** 0.5
        within = np.mean([np.square(cells.codes[::2, ::2] * cells.steps).mean(axis=(0, 1)) for cells in frames], axis=0)
        weights |= {"centre": means.mean(axis=0), "unit": np.sqrt(within + means.var(axis=0)) + LEAST_SPREAD}
        return cls({name: value.astype(np.float32) for name, value in weights.items()})

    def scores(self, cells: Cells) -> Array:
        """Twice as many rows and columns as there are cells, × classes. Their softmax is the probabilities."""
        planes = np.moveaxis(self.forward([cells])[0][0], 2, 0)
        return np.dstack([cv2.GaussianBlur(plane, (0, 0), SMOOTHING) for plane in planes])

    def forward(self, frames: Sequence[Cells], gains: Matrix | float = 1.0) -> tuple[Array, Callable[[Array], Weights]]:
        """The frames' scores, and the function from a loss's slopes on those to its slopes on the weights.

        `gains` are frames × features, by which training drops some.
        """
        weights, count, side = self.weights, len(frames), len(frames[0].codes)
        cells, means = self._standardised(frames, gains)
        projected = _times(cells, weights["project"])
        projected += means @ weights["frame"] + weights["frame_bias"]
        np.maximum(projected, 0, out=projected)
        peaks = projected.argmax(axis=1, keepdims=True)
        context = np.dstack([projected.mean(axis=1, keepdims=True), np.take_along_axis(projected, peaks, 1)])
        mixed = np.maximum(_times(projected, weights["mix"]) + (context @ weights["context"] + weights["mix_bias"]), 0)
        hidden, passed = mixed.reshape(count, side, side, HIDDEN), []
        for reach in REACHES:
            taps = _taps(hidden, reach)
            added = np.maximum(_times(taps, weights[f"near{reach}"]) + weights[f"near{reach}_bias"], 0)
            passed.append((reach, taps, added))
            hidden = hidden + added
        quarters = (_times(hidden, weights["score"]) + weights["score_bias"]).reshape(count, side, side, 2, 2, -1)

        def backward(slopes: Array) -> Weights:
            found: Weights = {}

            def note(name: str, values: Array, slopes: Array) -> None:
                found[name], found[f"{name}_bias"] = _outer(values, slopes), slopes.reshape(-1, slopes.shape[-1]).sum(0)

            slopes = slopes.reshape(count, side, 2, side, 2, -1).swapaxes(2, 3).reshape(count, side, side, -1)
            note("score", hidden, slopes)
            slopes = _times(slopes, weights["score"].T)
            for reach, taps, added in reversed(passed):
                note(f"near{reach}", taps, own := slopes * (added > 0))
                mirrored = weights[f"near{reach}"].reshape(9, HIDDEN, HIDDEN)[::-1].swapaxes(1, 2).reshape(-1, HIDDEN)
                slopes += _times(_taps(own, reach), mirrored)
            note("mix", projected, slopes := slopes.reshape(mixed.shape) * (mixed > 0))
            whole = slopes.sum(axis=1, keepdims=True)
            by_mean, by_peak = np.split(whole @ weights["context"].T, 2, axis=2)
            slopes = _times(slopes, weights["mix"].T) + by_mean / side**2
            np.put_along_axis(slopes, peaks, np.take_along_axis(slopes, peaks, 1) + by_peak, 1)
            slopes *= projected > 0
            note("frame", means, slopes.sum(axis=1))
            return found | {"context": _outer(context, whole), "project": _outer(cells, slopes)}

        return quarters.swapaxes(2, 3).reshape(count, 2 * side, 2 * side, -1), backward

    def _standardised(self, frames: Sequence[Cells], gains: Matrix | float) -> tuple[Array, Array]:
        """How each cell differs from its frame's mean, which another camera changes least, and that mean."""
        centre, unit = self.weights["centre"], self.weights["unit"]
        values = np.empty((len(frames), len(frames[0].codes) ** 2, len(unit)), np.float32)
        means = np.empty((len(frames), 1, len(unit)), np.float32)
        factors = np.broadcast_to(gains / unit, (len(frames), len(unit)))
        for own, mean, cells, factor in zip(values, means, frames, factors, strict=True):
            own[...] = cells.codes.reshape(own.shape)
            own *= cells.steps * factor
            mean[...] = FRAME_GAIN * (cells.means - centre) * factor
        return values, means


def _times(values: Array, matrix: Matrix) -> Array:
    """As one product, where NumPy would take one for each row of cells."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:-1], -1)


def _outer(values: Array, slopes: Array) -> Matrix:
    return values.reshape(-1, values.shape[-1]).T @ slopes.reshape(-1, slopes.shape[-1])


def _taps(cells: Array, reach: int) -> Array:
    """Each cell's channels beside those of its eight neighbours at this distance. Past the edge they are 0."""
    count, side = cells.shape[:2]
    padded = np.zeros((count, side + 2 * reach, side + 2 * reach, HIDDEN), np.float32)
    padded[:, reach:-reach, reach:-reach] = cells
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2, axis=(1, 2))
    return np.moveaxis(windows[..., ::reach, ::reach], 3, 5).reshape(count, side, side, -1)
