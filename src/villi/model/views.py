"""The classifier of `dinov2-layers`: ridge regression, to which each view of an image is an example of its class.

So it learns each class at three magnifications from images at one. A view weighs as its area does, both in
training and in an image's vote.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.descriptors.distance import inverse_spread
from villi.descriptors.joined import ZOOMS
from villi.descriptors.method import Method
from villi.jobs.blas import blas
from villi.model.calibration import softmax
from villi.model.classifier import Classifier, Training, even_weights
from villi.model.tuned import tune

AREAS = np.square(ZOOMS, dtype=np.float32)
PENALTY = 0.15  # beside views of length 1; on the development data, 0.01 to 1 did alike


@dataclass(frozen=True, eq=False)
class Views(Classifier):
    sharpness: float
    slopes: Matrix  # a view's features × classes
    offsets: Vector

    @classmethod
    def fit(cls, method: Method, training: Training) -> Self:
        """Nothing is chosen by the inner folds but the sharpness of the probabilities."""

        def score(_: None, train: Indices, test: Indices) -> Matrix:
            votes = view_votes(training.features[test], *regress_views(training, train))
            return votes[:, np.unique(training.labels[train])]

        _, validation, sharpness = tune([None], score, training)
        return cls(validation, sharpness, *regress_views(training, np.arange(len(training.labels))))

    def probabilities(self, method: Method, features: Matrix) -> Matrix:
        return softmax(self.sharpness * view_votes(features, self.slopes, self.offsets))


def view_votes(features: Matrix, slopes: Matrix, offsets: Vector) -> Matrix:
    """Images × classes. An image's own class leads by about 1 where it is like the training images."""
    return (AREAS / AREAS.sum()) @ _views(features) @ slopes + offsets


def regress_views(training: Training, rows: Indices) -> tuple[Matrix, Vector]:
    """Slopes and offsets from standardised views to their classes, solved on the shorter side of the matrix."""
    labels = training.labels[rows]
    weights = np.outer(even_weights(labels, training.groups[rows]), AREAS).astype(np.float32).ravel()
    points = _views(training.features)[rows].reshape(len(weights), -1)
    units = (inverse_spread(points) / np.sqrt(points.shape[1])).astype(np.float32)
    centre, roots = weights @ points / weights.sum(), np.sqrt(weights)[:, None]
    points -= centre
    points *= units
    points *= roots
    targets = np.eye(training.classes, dtype=np.float32)[labels.repeat(len(ZOOMS))] * roots
    if len(points) < points.shape[1]:
        slopes = points.T @ _ridge(points @ points.T, targets)
    else:
        slopes = _ridge(points.T @ points, points.T @ targets)
    slopes *= units[:, None]
    return slopes, -centre @ slopes


def _ridge(products: Matrix, targets: Matrix) -> Matrix:
    from scipy.linalg import cho_factor, cho_solve

    products[np.diag_indices_from(products)] += PENALTY
    with blas.one_thread():  # or the rounding would depend on their number
        return cho_solve(cho_factor(products.T, overwrite_a=True), targets)


def _views(features: Matrix) -> Array:
    return features.reshape(len(features), len(ZOOMS), features.shape[1] // len(ZOOMS))
