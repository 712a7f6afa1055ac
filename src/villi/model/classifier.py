"""What a classifier learns from, and what it must offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.descriptors.method import Method
from villi.model.folds import deal_folds

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Training:
    """Raw features of at least two classes, in an order that depends on the pixels alone."""

    features: Matrix
    labels: Indices  # 0…classes−1, each present
    groups: Indices  # from 0; no split may divide one. Where none are known, each image is its own
    seed: int = 0

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def weights(self) -> Vector:
        return even_weights(self.labels, self.groups)

    @cached_property
    def inner_folds(self) -> list[tuple[Indices, Indices]]:
        """Rows to fit on and rows to score, keeping groups whole.

        A class with one group is absent from one fold's first part. A fold that would leave fewer than two classes
        to fit on is left out, so there may be none.
        """
        folds = deal_folds(self.labels, self.groups, INNER_FOLDS, self.seed)
        parts = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
        return [(train, test) for train, test in parts if len(np.unique(self.labels[train])) > 1]


@dataclass(frozen=True, eq=False)
class Classifier(ABC):
    """A fitted classifier. Its fields are arrays and numbers, which is all that a model file holds of it.

    Predicting imports neither scikit-learn nor pandas.
    """

    tells_novelty: ClassVar[bool] = False  # if not, a Familiarity is fitted beside it

    validation: float  # balanced accuracy on held-out groups of the training set; NaN without any

    @classmethod
    @abstractmethod
    def fit(cls, method: Method, training: Training) -> Self: ...

    @abstractmethod
    def probabilities(self, method: Method, features: Matrix) -> Matrix:
        """Images × classes. The largest of a row is the prediction."""

    def predict(self, method: Method, features: Matrix) -> tuple[Matrix, Matrix]:
        """The probabilities, and the scores by which a ROC curve ranks the images."""
        probabilities = self.probabilities(method, features)
        return probabilities, probabilities

    def judge(self, method: Method, features: Matrix) -> tuple[Matrix, Matrix, Vector | None]:
        """What `predict` gives, and each image's novelty if the classifier `tells_novelty`."""
        return *self.predict(method, features), None


def even_weights(labels: Indices, groups: Indices) -> Vector:
    """Each class weighs the same, and each group within a class. The mean is 1."""
    classes = labels.max() + 1
    cells, cell, images = np.unique(groups * classes + labels, return_inverse=True, return_counts=True)
    weights = 1 / (images[cell] * np.bincount(cells % classes)[labels])
    return weights / weights.mean()


def balanced_accuracy(labels: Indices, predicted: Indices) -> float:
    """The mean recall of the classes that occur."""
    sizes = np.bincount(labels)
    return float(np.mean(np.bincount(labels, labels == predicted)[sizes > 0] / sizes[sizes > 0]))
