"""Tell what is unlike anything in training: by its distance from the nearest of a sample of the training set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.transforms.distances import euclidean

MOST_LANDMARKS = 256
MOST_PROBES = 2000
USUAL = 0.99  # the share of the training images whose distance counts as usual
MARGIN = 1.25  # on that distance


@dataclass(frozen=True, eq=False)
class Familiarity:
    centre: Vector
    weights: Vector  # which standardise the features
    landmarks: Matrix
    limit: float

    @classmethod
    def fit(
        cls, points: Matrix, centre: Vector, weights: Vector, groups: Indices, *, usual: float, margin: float
    ) -> Self:
        """The limit comes from how far each standardised training point lies from those of other patients."""
        points, groups = points[:MOST_PROBES].astype(np.float32), groups[:MOST_PROBES]
        landmarks = points[:MOST_LANDMARKS]  # the order is that of the images' digests, so as good as random
        owners = groups if len(np.unique(groups[:MOST_LANDMARKS])) > 1 else np.arange(len(groups))
        squares = np.where(owners[:, None] == owners[:MOST_LANDMARKS], np.inf, euclidean(points, landmarks))
        distance = np.sqrt(np.quantile(squares.min(axis=1), usual, method="higher"))
        return cls(centre, weights, landmarks, max(margin * float(distance), 1.0))

    def novelty(self, vectors: Matrix) -> Vector:
        """Above 1, an image is unlike the training images."""
        return np.sqrt(euclidean((vectors - self.centre) * self.weights, self.landmarks).min(axis=1)) / self.limit
