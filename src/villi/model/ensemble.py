"""One classifier for each method of a recipe, joined by averaging their probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from villi.arrays import Indices, Matrix
from villi.descriptors.registry import Recipe
from villi.errors import VilliError
from villi.model.classifier import Classifier, Training
from villi.model.folds import by_first_appearance

CLASSIFIERS = {
    "knn": "knn.Knn",
    "svm": "svm.Svm",
    "logistic": "logistic.Logistic",
    "rungs": "rungs.Rungs",
    "views": "views.Views",
    "joint": "joint.Joint",
}
FOR_ANY_METHOD = ("knn", "svm", "logistic")


def classifier_class(name: str) -> type[Classifier]:
    module, _, attribute = CLASSIFIERS[name].partition(".")
    return getattr(import_module(f"villi.model.{module}"), attribute)


def check_settings(classifier: str | None, seed: int) -> None:
    if classifier is not None and classifier not in FOR_ANY_METHOD:
        raise VilliError(f"unknown classifier {classifier!r}; choose one of {', '.join(FOR_ANY_METHOD)}")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
        raise VilliError(f"the seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}")


@dataclass(frozen=True, eq=False)
class Ensemble:
    recipe: Recipe
    members: tuple[Classifier, ...]
    order: Indices  # the caller's number for each of the members' classes
    classes: int  # the caller's count, which may take in classes that training lacked

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        features: Sequence[Matrix],
        labels: Indices,
        groups: Indices,
        *,
        classes: int,
        classifier: str | None,
        seed: int,
    ) -> Ensemble:
        """Without a `classifier`, each method gets its own."""
        labels, order = by_first_appearance(labels)
        if len(order) < 2:
            raise VilliError("a training set holds one class only; at least two are needed")
        groups, _ = by_first_appearance(groups)
        members = tuple(
            classifier_class(classifier or method.classifier).fit(method, Training(own, labels, groups, seed))
            for method, own in zip(recipe, features, strict=True)
        )
        return cls(recipe, members, order, classes)

    @property
    def validation(self) -> float:
        return float(np.mean([member.validation for member in self.members]))

    def predict(self, features: Sequence[Matrix]) -> tuple[Matrix, Matrix]:
        """Images × classes, twice: the probabilities, and the scores by which a ROC curve ranks."""
        parts = zip(self.members, self.recipe, features, strict=True)
        return self.joined([member.predict(method, own) for member, method, own in parts])

    def joined(self, predictions: Sequence[tuple[Matrix, Matrix]]) -> tuple[Matrix, Matrix]:
        """The mean of the members' predictions, under the caller's numbers for the classes."""
        joined = np.zeros((2, len(predictions[0][0]), self.classes))
        joined[..., self.order] = np.mean(predictions, axis=0)
        return joined[0], joined[1]
