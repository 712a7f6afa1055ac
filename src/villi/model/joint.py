"""The classifier of `ladder+dinov2`: the network's views vote beside the ladder's rungs, and one softmax follows.

Both vote by ridge regression on the same scale. A rung's vote fades as it gets farther from those of training, so
the network decides most where the ladder knows least. Probabilities that were calibrated apart would hide that.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.descriptors.joined import split_joined
from villi.model.classifier import Training
from villi.model.rungs import Rungs
from villi.model.views import regress_views, view_votes

NETWORK_SHARE = 0.5  # a ladder's votes are the more modest; on the development data, 0.35 to 0.7 did alike


@dataclass(frozen=True, eq=False)
class Joint(Rungs):
    """Magnification and novelty are the ladder's."""

    slopes: Matrix
    offsets: Vector

    @classmethod
    def _untuned(cls, training: Training, rows: Indices) -> Self:
        """A copy is learned with its image, and so is never on the other side of a fold."""
        ladders, copies, views = split_joined(training.features)
        labels, groups = (np.tile(each, 2) for each in (training.labels, training.groups))
        both = Training(np.vstack([ladders, copies]), labels, groups, training.seed)
        rungs = Rungs._untuned(both, np.concatenate([rows, len(ladders) + rows]))
        slopes, offsets = regress_views(replace(training, features=views), rows)
        return cls(**vars(rungs), slopes=NETWORK_SHARE * slopes, offsets=NETWORK_SHARE * offsets)

    def _match(self, features: Matrix) -> tuple[Array, Vector]:
        ladders, _, views = split_joined(features)
        fits, gaps = super()._match(ladders)
        return fits + view_votes(views, self.slopes, self.offsets)[..., None], gaps
