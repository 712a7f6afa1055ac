"""The classifier of `ladder`: it finds the class and the magnification together.

Each rung of an image votes for a class and for a place on that class's ladder. The image's ladder is then slid
along each class's, and the class's score is the mean vote at the shift that fits best. So rungs that the
training set never showed, because the camera is closer or farther than it ever was, are left without a say.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.descriptors.ladder import RUNGS_PER_OCTAVE
from villi.descriptors.method import Method
from villi.model.calibration import best_sharpness, softmax
from villi.model.classifier import Classifier, Training, balanced_accuracy
from villi.model.familiarity import MARGIN, USUAL
from villi.model.rung_space import BLOCK, Space, learn_space, regress, rung_points, similarities
from villi.transforms.invariants import RUNGS

LEAST_PAIRS = 2  # rungs that must correspond
FARTHEST_SHIFT = RUNGS - LEAST_PAIRS
SHIFTS = np.arange(-FARTHEST_SHIFT, FARTHEST_SHIFT + 1)  # rungs by which an image is closer
PAIRINGS = np.stack([np.eye(RUNGS, k=-int(shift)) for shift in SHIFTS], axis=2)  # rungs × places × SHIFTS
SHIFT_SHARPNESS = 20.0  # how firmly the best shift wins over those that fit nearly as well
TRUSTED_SHIFT = 4.5  # rungs; just past the 4× that accuracy has been measured for
UNTUNED_SHARPNESS = 6.0  # where no patient can be held out; tuned values are mostly 5 to 20
UNTUNED_LIMIT = 2.0
LEAST_LIMIT = 0.8  # near-copies on both sides of an inner fold would otherwise make every new patient novel


@dataclass(frozen=True, eq=False)
class Rungs(Classifier):
    tells_novelty = True

    centre: Vector
    axes: Matrix
    landmarks: Matrix
    votes: Array  # landmarks × classes × places
    sharpness: float
    limit: float  # the gap to the landmarks at which novelty is 1

    @classmethod
    def fit(cls, method: Method, training: Training) -> Self:
        """Nothing is chosen by the inner folds but the sharpness of the probabilities and the limit of novelty."""
        labels = training.labels
        scores, gaps = np.zeros((len(labels), training.classes)), np.zeros(len(labels))
        tested, known = np.zeros((2, len(labels)), bool)
        for train, test in training.inner_folds:
            fits, gaps[test] = cls._untuned(training, train)._match(training.features[test])
            scores[test] = _scores(fits)
            tested[test], known[test] = True, np.isin(labels[test], labels[train])
        model = cls._untuned(training, np.arange(len(labels)))
        if not known.any():
            return model
        return replace(
            model,
            validation=balanced_accuracy(labels[tested], scores[tested].argmax(axis=1)),
            sharpness=best_sharpness(scores[known], labels[known], training.weights[known]),
            limit=max(MARGIN * float(np.quantile(gaps[known], USUAL)), LEAST_LIMIT),
        )

    def probabilities(self, method: Method, features: Matrix) -> Matrix:
        return self.judge(method, features)[0]

    def magnification(self, method: Method, features: Matrix) -> Vector:
        """How many times as large each image shows its texture as the training images of its class do."""
        return 2 ** (_shifts(self._match(features)[0]) / RUNGS_PER_OCTAVE)

    def judge(self, method: Method, features: Matrix) -> tuple[Matrix, Matrix, Vector]:
        """Novelty is above 1 for an image that is unlike anything in training, or far outside its magnifications."""
        fits, gaps = self._match(features)
        probabilities = softmax(self.sharpness * _scores(fits))
        return probabilities, probabilities, np.maximum(gaps / self.limit, np.abs(_shifts(fits)) / TRUSTED_SHIFT)

    @classmethod
    def _untuned(cls, training: Training, rows: Indices) -> Self:
        space = learn_space(training, rows)
        return cls(np.nan, *space, *regress(training, rows, space), UNTUNED_SHARPNESS, UNTUNED_LIMIT)

    def _match(self, features: Matrix) -> tuple[Array, Vector]:
        """How well each image fits each class at each shift, and its gap to the landmarks. It goes in blocks."""
        fits, gaps = [], []
        for start in range(0, max(len(features), 1), BLOCK):
            points, present = rung_points(features[start : start + BLOCK])
            kernels = similarities(Space(self.centre, self.axes).place(points), self.landmarks)
            kernels = kernels.reshape(*present.shape, len(self.landmarks))
            fits.append(_fits(kernels, present, self.votes))
            gaps.append(_gaps(kernels, present))
        return np.concatenate(fits), np.concatenate(gaps)


def _fits(kernels: Array, present: Array, votes: Array) -> Array:
    """Images × classes × SHIFTS: the mean vote of the rungs for the places that each shift gives them."""
    cast = np.tensordot(kernels, votes, 1) * present[..., None, None]
    pairs, rungs = present @ PAIRINGS.sum(axis=1), present.sum(axis=1, keepdims=True)
    means = np.tensordot(cast, PAIRINGS, ([1, 3], [0, 1])) / np.maximum(pairs, 1)[:, None]
    return np.where((pairs >= np.minimum(rungs, LEAST_PAIRS))[:, None], means, -np.inf)


def _scores(fits: Array) -> Matrix:
    """A soft maximum over the shifts."""
    return np.logaddexp.reduce(SHIFT_SHARPNESS * fits, axis=2) / SHIFT_SHARPNESS


def _shifts(fits: Array) -> Vector:
    return softmax(SHIFT_SHARPNESS * fits[np.arange(len(fits)), fits.max(axis=2).argmax(axis=1)]) @ SHIFTS


def _gaps(kernels: Array, present: Array) -> Vector:
    """The distance from each image's most familiar rung to the landmark nearest to it."""
    return np.sqrt(1e-4 - np.log(kernels.max(axis=2).max(axis=1, where=present, initial=0)))
