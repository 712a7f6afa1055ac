"""The paper's k-nearest-neighbour protocol (§6)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.descriptors.method import Method
from villi.model.classifier import Classifier, Training, balanced_accuracy

LARGEST_K = 70
RANKING_K = 20  # the paper's ROC curves count the positives among this many neighbours
BLOCK = 1 << 21  # distances held at a time
TIE_BREAK = 1e-6  # of a vote


@dataclass(frozen=True, eq=False)
class Knn(Classifier):
    references: Matrix  # warped and weighted
    weights: Vector
    labels: Indices
    k: int

    @classmethod
    def fit(cls, method: Method, training: Training) -> Self:
        """Take the k, up to 70, that is most often right when each image's whole group is left out."""
        labels, groups = training.labels, training.groups
        warped = method.distance.warp(training.features)
        weights = method.distance.weigh(warped)
        fitted = cls(np.nan, (warped * weights).astype(np.float32), weights, labels, k=1)
        largest = min(LARGEST_K, len(groups) - int(np.bincount(groups).max()))
        if not largest:
            return fitted
        neighbours = fitted._neighbours(method, training.features, largest, groups)
        guesses = [votes.argmax(axis=1) for votes in _votes(neighbours, training.classes)]
        best = int(np.argmax([np.mean(guess == labels) for guess in guesses]))
        return replace(fitted, k=best + 1, validation=balanced_accuracy(labels, guesses[best]))

    def probabilities(self, method: Method, features: Matrix) -> Matrix:
        return self.predict(method, features)[0]

    def predict(self, method: Method, features: Matrix) -> tuple[Matrix, Matrix]:
        """The shares of the votes among k neighbours, and among 20."""
        votes = self.votes(method, features, max(self.k, RANKING_K))
        chosen, ranking = votes[self.k - 1], np.floor(votes[:RANKING_K][-1])
        return chosen / chosen.sum(axis=1, keepdims=True), ranking / ranking.sum(axis=1, keepdims=True)

    def votes(self, method: Method, features: Matrix, largest: int) -> list[Matrix]:
        """Images × classes for k = 1…largest, or as many as there are references."""
        neighbours = self._neighbours(method, features, min(largest, len(self.labels)))
        return list(_votes(neighbours, int(self.labels.max()) + 1))

    def _neighbours(self, method: Method, features: Matrix, count: int, groups: Indices | None = None) -> Indices:
        """The labels of the nearest references. With `groups`, the queries are the references themselves."""
        queries = (method.distance.warp(features) * self.weights).astype(np.float32)
        step = max(1, BLOCK // len(self.references))
        found = []
        for first in range(0, len(queries), step):
            distances = method.distance.between(queries[first : first + step], self.references)
            if groups is not None:
                distances[groups[first : first + step, None] == groups] = np.inf
            near = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
            order = np.argsort(np.take_along_axis(distances, near, axis=1), axis=1, kind="stable")
            found.append(self.labels[np.take_along_axis(near, order, axis=1)])
        return np.concatenate(found)


def _votes(neighbours: Indices, classes: int) -> Iterator[Matrix]:
    """The votes as k grows. A class's first neighbour adds a trifle, more the nearer it is, to settle ties."""
    votes = np.zeros((len(neighbours), classes))
    rows = np.arange(len(neighbours))
    for rank, labels in enumerate(neighbours.T, 1):
        so_far = votes[rows, labels]
        votes[rows, labels] = so_far + 1 + (so_far == 0) * (TIE_BREAK / rank)
        yield votes.copy()
