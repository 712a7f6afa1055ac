"""A caller's own scikit-learn estimator in a study. It can be evaluated but not saved: a model file holds no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from villi.arrays import Indices, Matrix
from villi.model.calibration import softmax


def is_estimator(given: object) -> bool:
    """Whether it is a scikit-learn classifier or pipeline, which is told without importing scikit-learn."""
    return hasattr(given, "fit") and hasattr(given, "predict") and not isinstance(given, type)


@dataclass(frozen=True, eq=False)
class OwnClassifier:
    estimator: Any
    classes: int
    validation = np.nan

    @classmethod
    def fit(cls, estimator: Any, inputs: Any, labels: Indices, groups: Indices, classes: int) -> Self:
        """A copy of it. The patients go to one that takes them, so that its own tuning keeps them whole too."""
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        takes_groups = has_fit_parameter(estimator, "groups") or hasattr(getattr(estimator, "cv", None), "split")
        return cls(clone(estimator).fit(inputs, labels, **({"groups": groups} if takes_groups else {})), classes)

    def probabilities(self, inputs: Any) -> Matrix:
        """Margins stand in where it gives no probabilities, and else its votes."""
        estimator, found = self.estimator, np.zeros((len(inputs), self.classes))
        if hasattr(estimator, "predict_proba"):
            found[:, estimator.classes_] = estimator.predict_proba(inputs)
        elif hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(inputs)
            found[:, estimator.classes_] = softmax(np.outer(margins, [-0.5, 0.5]) if margins.ndim == 1 else margins)
        else:
            found[np.arange(len(found)), estimator.predict(inputs)] = 1
        return found

    def predict(self, features: Sequence[Matrix]) -> tuple[Matrix, Matrix]:
        """As an `Ensemble` does, from the features of a recipe's methods."""
        return (found := self.probabilities(np.hstack(features))), found
