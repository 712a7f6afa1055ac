"""What the SVM and logistic regression share: standardised features, and a setting chosen by inner folds."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.descriptors.distance import inverse_spread
from villi.descriptors.method import Method
from villi.model.calibration import best_sharpness, softmax
from villi.model.classifier import Classifier, Training, balanced_accuracy


@dataclass(frozen=True, eq=False)
class Tuned(Classifier):
    sharpness: float
    centre: Vector
    weights: Vector

    @abstractmethod
    def scores(self, points: Matrix) -> Matrix:
        """Images × classes, from standardised features."""

    def probabilities(self, method: Method, features: Matrix) -> Matrix:
        return softmax(self.sharpness * self.scores((as_vectors(method, features) - self.centre) * self.weights))


def standardise(method: Method, features: Matrix) -> tuple[Matrix, Vector, Vector]:
    """The features as points of mean 0 and spread 1, with the centre and the weights that made them so."""
    vectors = as_vectors(method, features)
    centre, weights = vectors.mean(axis=0), inverse_spread(vectors)
    return (vectors - centre) * weights, centre, weights


def tune[Setting](
    settings: Sequence[Setting], score: Callable[[Setting, Indices, Indices], Matrix], training: Training
) -> tuple[Setting, float, float]:
    """The first setting with the best held-out balanced accuracy, that accuracy, and its scores' sharpness.

    `score(setting, train, test)` fits on some rows and scores others, for each class that those first rows hold.
    """
    labels, folds = training.labels, training.inner_folds
    if not folds:
        return settings[len(settings) // 2], np.nan, 1.0
    tested = np.concatenate([test for _, test in folds])
    held_out = [
        np.concatenate([_widened(score(setting, train, test), labels[train], training) for train, test in folds])
        for setting in settings
    ]
    weights = training.weights[tested]
    accuracies = [np.average(scores.argmax(axis=1) == labels[tested], weights=weights) for scores in held_out]
    best = int(np.argmax(accuracies))
    validation = balanced_accuracy(labels[tested], held_out[best].argmax(axis=1))
    return settings[best], validation, best_sharpness(held_out[best], labels[tested], weights)


def as_vectors(method: Method, features: Matrix) -> Matrix:
    """The features in a space where sums and Euclidean distances make sense."""
    return method.distance.linearise(method.distance.warp(features)).astype(np.float64)


def _widened(scores: Matrix, seen: Indices, training: Training) -> Matrix:
    """A class that an inner fold never saw scores below all others."""
    wide = np.repeat(scores.min(axis=1, keepdims=True) - 1, training.classes, axis=1)
    wide[:, np.unique(seen)] = scores
    return wide
