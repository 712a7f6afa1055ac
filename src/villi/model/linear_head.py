"""A head for labels that lie on whole frames, videos or patients.

A few dozen such labels cannot teach a network: it learns each patient by heart, and spreads a lesion's evidence over
its frame. So here a place is scored by its own features alone, and a bag by a soft maximum over all its places.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from villi.arrays import Array, Indices, Matrix, Region, Vector
from villi.grids.encoder import Cells
from villi.model.calibration import softmax
from villi.model.head import LEAST_SPREAD, Weights

PLACES = 6  # along a side of the frame, while it learns
PENALTY = 1e-3  # on the squared slopes, for features whose squares add up to 1
ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class LinearHead:
    weights: Weights  # `centre` and `unit` standardise the features

    @staticmethod
    def shapes(features: int, classes: int) -> dict[str, tuple[int, ...]]:
        return {"centre": (features,), "unit": (features,), "slopes": (features, classes), "offsets": (classes,)}

    def scores(self, cells: Cells) -> Array:
        """Cells × cells × classes, each over a neighbourhood about as large as the places that were learned."""
        slopes = self.weights["slopes"] / self.weights["unit"][:, None]
        scores = cells.codes.reshape(-1, len(slopes)).astype(np.float32) @ (slopes * cells.steps[:, None])
        scores += (cells.means - self.weights["centre"]) @ slopes + self.weights["offsets"]
        side = len(cells.codes)
        planes = scores.T.reshape(-1, side, side)
        return np.dstack([cv2.GaussianBlur(plane, (0, 0), side / PLACES / 3) for plane in planes])

    @classmethod
    def fit(cls, bags: Sequence[Matrix], labels: Indices, weights: Vector, classes: int, healthy: int | None) -> Self:
        """Without a healthy class, every place is of the bag's class, and the bag is their mean."""
        from scipy.optimize import minimize

        sizes, points = np.array(list(map(len, bags))), np.vstack(bags)
        centre = points.mean(axis=0)
        points -= centre
        unit = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points)) + LEAST_SPREAD
        points /= (scale := unit * np.float32(len(unit) ** 0.5))
        starts, truth, shares = np.cumsum(sizes) - sizes, np.eye(classes)[labels], weights / weights.sum()
        free = np.arange(classes) != healthy  # the healthy class scores 0 everywhere

        def loss(terms: Vector) -> tuple[float, Vector]:
            slopes, offsets = np.split(terms.reshape(-1, classes) * free, [-1])
            wholes, parts = _soft_maxima(points @ slopes.astype(np.float32), starts, sizes, soft=healthy is not None)
            found = softmax(wholes + offsets)
            errors = (found - truth) * shares[:, None]
            by_slopes = points.T @ (parts * errors.repeat(sizes, axis=0)).astype(np.float32) + PENALTY * slopes
            surprise = -shares @ np.log((found * truth).sum(axis=1) + 1e-300) + PENALTY * np.sum(slopes**2) / 2
            return surprise, (np.vstack([by_slopes, errors.sum(axis=0)]) * free).ravel()

        start = np.zeros((len(unit) + 1) * classes)
        terms = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x.reshape(
            -1, classes
        )
        learned = {"centre": centre, "unit": unit, "slopes": terms[:-1] * (unit / scale)[:, None], "offsets": terms[-1]}
        return cls({name: value.astype(np.float32) for name, value in learned.items()})


def _soft_maxima(scores: Matrix, starts: Indices, sizes: Indices, soft: bool) -> tuple[Matrix, Matrix]:
    """Each bag's log mean odds, or else its plain mean, and how much of that each place decides."""
    if not soft:
        return np.add.reduceat(scores, starts) / sizes[:, None], (1 / sizes).repeat(sizes)[:, None]
    peaks = np.maximum.reduceat(scores, starts)
    odds = np.exp(scores - peaks.repeat(sizes, axis=0), dtype=np.float64)
    sums = np.add.reduceat(odds, starts)
    return peaks + np.log(sums / sizes[:, None]), odds / sums.repeat(sizes, axis=0)


def places(cells: Cells, wanted: Region) -> Matrix:
    """The mean features of the wanted places, which run row by row."""
    codes = cells.codes.reshape(-1, len(cells.means)).astype(np.float32)
    return _averaging(len(cells.codes))[wanted] @ codes * cells.steps + cells.means


@cache
def _averaging(side: int) -> Matrix:
    """Places × cells."""
    along = cv2.resize(np.eye(side, dtype=np.float32), (side, PLACES), interpolation=cv2.INTER_AREA)
    return np.kron(along, along)
