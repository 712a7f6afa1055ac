"""From a classifier's scores to probabilities that hold on new patients, when classes are equally common."""

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector

SHARPNESSES = np.geomspace(1e-2, 1e3, 121)


def softmax(scores: Array) -> Array:
    """Along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def probability(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def best_sharpness(scores: Matrix, labels: Indices, weights: Vector) -> float:
    """The factor on held-out scores whose softmax has the least weighted log loss.

    As in Platt scaling, a label is trusted a little short of fully, so that scores which happen to make no
    mistake do not become certainties.
    """
    doubt = 1 / (len(labels) + 2)
    lead = scores - scores.max(axis=1, keepdims=True)
    expected = (1 - doubt) * lead[np.arange(len(labels)), labels] + doubt * lead.mean(axis=1)
    losses = [weights @ (np.log(np.exp(each * lead).sum(axis=1)) - each * expected) for each in SHARPNESSES]
    return float(SHARPNESSES[np.argmin(losses)])
