"""A support vector machine with a Gaussian kernel, one for each pair of classes."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.descriptors.method import Method
from villi.errors import VilliError
from villi.model.classifier import Training
from villi.model.tuned import Tuned, standardise, tune
from villi.transforms.distances import euclidean

SETTINGS = tuple(product((1.0, 10.0, 100.0), (0.1, 0.5)))  # C, and γ in units of 1 / features
MOST_IMAGES = 8_000  # the kernel matrix grows with the square
FEW_IMAGES = 2_000  # a fit to so many takes about 100 MB
BLOCK = 1024

_large_fits = threading.Semaphore(4)  # so that memory does not grow with the number of cores


@dataclass(frozen=True, eq=False)
class Svm(Tuned):
    supports: Matrix
    gamma: float
    duals: Matrix  # supports × pairs of classes
    offsets: Vector

    @classmethod
    def fit(cls, method: Method, training: Training) -> Self:
        if len(training.labels) > MOST_IMAGES:
            raise VilliError(f"the SVM learns from at most {MOST_IMAGES:,} images; use logistic or knn")
        with _large_fits if len(training.labels) > FEW_IMAGES else nullcontext():
            return cls._fit(method, training)

    @classmethod
    def _fit(cls, method: Method, training: Training) -> Self:
        points, centre, weights = standardise(method, training.features)
        squares = euclidean(points, points).astype(np.float32) / points.shape[1]

        def solve(setting: tuple[float, float], rows: Indices) -> tuple[Indices, Matrix, Vector]:
            kernel = np.exp(-setting[1] * squares[np.ix_(rows, rows)])
            supports, duals, offsets = _solve(kernel, training.labels[rows], training.weights[rows], setting[0])
            return rows[supports], duals, offsets

        def score(setting: tuple[float, float], train: Indices, test: Indices) -> Matrix:
            supports, duals, offsets = solve(setting, train)
            return _worst_margins(np.exp(-setting[1] * squares[np.ix_(test, supports)]) @ duals + offsets)

        setting, validation, sharpness = tune(SETTINGS, score, training)
        supports, duals, offsets = solve(setting, np.arange(len(points)))
        gamma = setting[1] / points.shape[1]
        return cls(validation, sharpness, centre, weights, points[supports], gamma, duals, offsets)

    def scores(self, points: Matrix) -> Matrix:
        blocks = np.split(points, range(BLOCK, len(points), BLOCK))
        margins = [np.exp(-self.gamma * euclidean(block, self.supports)) @ self.duals for block in blocks]
        return _worst_margins(np.concatenate(margins) + self.offsets)


def _solve(kernel: Matrix, labels: Indices, weights: Vector, cost: float) -> tuple[Indices, Matrix, Vector]:
    """The support rows, and for each pair of classes the terms of a margin that is positive for the first."""
    from sklearn.svm import SVC

    fitted = SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, labels, weights)
    owner = np.repeat(np.arange(len(fitted.classes_)), fitted.n_support_)
    duals = [
        np.select([owner == first, owner == second], [fitted.dual_coef_[second - 1], fitted.dual_coef_[first]])
        for first, second in combinations(range(len(fitted.classes_)), 2)
    ]
    sign = -1 if len(duals) == 1 else 1  # scikit-learn flips the signs for two classes
    return fitted.support_, sign * np.transpose(duals), sign * fitted.intercept_


def _worst_margins(margins: Matrix) -> Matrix:
    """Each class's margin against its closest rival: positive for a class that wins all its pairs."""
    classes = int(np.ceil(np.sqrt(2 * margins.shape[1])))
    scores = np.full((len(margins), classes), np.inf)
    for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
        scores[:, first] = np.minimum(scores[:, first], margin)
        scores[:, second] = np.minimum(scores[:, second], -margin)
    return scores
