"""From the places of a map to its frame, and from frames to a patient, by one rule.

Disease is often patchy, so the whole is as suspicious as its most suspicious share. A share, and not a count: a long
video looks no sicker for its length. Which share is learned from held-out patients.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.model.calibration import SHARPNESSES, softmax

FALSE_ALARMS = 0.1  # the share of held-out healthy tissue that a threshold lets through, unless the user asks


def suspicion(scores: Array, healthy: int) -> Array:
    """From … × classes scores to the log odds of disease."""
    others = [scores[..., label] for label in range(scores.shape[-1]) if label != healthy]
    return reduce(np.logaddexp, others) - scores[..., healthy]


def pooled(scores: Matrix, healthy: int | None, share: float) -> Vector:
    """From parts × classes to the scores of the whole, whose suspicion is the mean over that share of the parts."""
    if healthy is None:
        return scores.mean(axis=0)
    odds = suspicion(scores, healthy)
    count = max(1, round(share * len(odds)))
    worst = np.argpartition(-odds, count - 1)[:count]
    whole = scores[worst].mean(axis=0)
    whole[healthy] += suspicion(whole, healthy) - odds[worst].mean()
    return whole


@dataclass(frozen=True)
class Pooling:
    share: float = 0.0  # 0 is the one most suspicious part
    sharpness: float = 1.0
    threshold: float = 0.0  # the suspicion from which the whole is diseased

    def probabilities(self, wholes: Array, healthy: int | None) -> Array:
        """From … × classes pooled scores. A disease is the likeliest class just where the threshold is reached."""
        if healthy is not None:
            margins = suspicion(wholes, healthy) - self.threshold
            wholes = np.array(wholes, np.float64)
            wholes[..., healthy] = np.delete(wholes, healthy, axis=-1).max(axis=-1) - margins
        return softmax(self.sharpness * wholes)

    @classmethod
    def fit(cls, wholes: Matrix, labels: Indices, weights: Vector, healthy: int | None) -> tuple[float, Self]:
        """The sharpness and threshold that are least surprised by held-out labels, after that surprise."""
        from scipy.optimize import minimize

        doubt = 1 / (len(labels) + 2)  # as in `best_sharpness`

        def surprise(terms: Vector) -> float:
            logarithms = np.log(cls(0, math.exp(terms[0]), terms[1]).probabilities(wholes, healthy) + 1e-300)
            expected = (1 - doubt) * logarithms[np.arange(len(labels)), labels] + doubt * logarithms.mean(axis=1)
            return -np.average(expected, weights=weights)

        odds = np.zeros(1) if healthy is None else suspicion(wholes, healthy)
        found = minimize(surprise, [-1, odds.mean()], bounds=[np.log(SHARPNESSES[[0, -1]]), (odds.min(), odds.max())])
        return round(found.fun, 6), cls(0.0, math.exp(found.x[0]), float(found.x[1]))
