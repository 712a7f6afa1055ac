"""Accuracy and its kin, under many weightings of the images at once, which is what resampling needs."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector

INDETERMINATE = -1  # in place of a predicted class


@dataclass(frozen=True, eq=False)
class Task:
    """What is to be told apart."""

    title: str
    classes: tuple[str, ...]
    labels: Indices  # of all rows
    healthy: int | None = None
    graded: bool = False

    @property
    def screens(self) -> bool:
        """Whether it is healthy against diseased, so that sensitivity and specificity have a meaning."""
        return self.healthy is not None and len(self.classes) == 2

    @property
    def disease(self) -> int:
        """The class that is not healthy, where it screens."""
        return 1 - (self.healthy or 0)

    def against_the_rest(self) -> Task | None:
        """The healthy class against all others as one, where that is another task."""
        if self.healthy is None or self.screens:
            return None
        name, diseased = self.classes[self.healthy], (self.labels != self.healthy).astype(np.intp)
        return Task(f"{name} against the rest", (name, f"not {name}"), diseased, healthy=0)

    def cuts(self) -> dict[int, Task]:
        """Of ordered classes: for each but the first, that and the higher ones against the lower."""
        grades = range(1, len(self.classes)) if self.graded and len(self.classes) > 2 else ()
        return {
            grade: Task(
                self.classes[grade] + " or higher" * (grade < len(self.classes) - 1),
                ("lower", "higher"),
                (self.labels >= grade).astype(np.intp),
                healthy=0,
            )
            for grade in grades
        }


def as_counted(task: Task, labels: Indices, predicted: Array) -> Array:
    """By intention to diagnose, an indeterminate verdict counts as wrong: as the class farthest from the true one."""
    last = len(task.classes) - 1
    return np.where(predicted == INDETERMINATE, last * (2 * labels < last), predicted)


def figures(task: Task, labels: Indices, predicted: Indices, scores: Matrix, weights: Matrix) -> dict[str, Vector]:
    """Each figure under each column of `weights`, which is images × weightings. Undefined ones are NaN."""
    classes, predicted = np.arange(len(task.classes)), as_counted(task, labels, predicted)
    truth, right = labels == classes[:, None], labels == predicted
    sizes, hits = _totals(truth, weights), _totals(truth & right, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = hits / sizes
        areas = np.array([_area(truth[each], scores[:, each], weights) for each in classes])
        found = {
            "accuracy": hits.sum(axis=0) / sizes.sum(axis=0),
            "balanced_accuracy": _mean_of_defined(recall),
            "auc": _mean_of_defined(areas),
        }
        if task.healthy is not None and task.screens:
            found |= {"sensitivity": recall[task.disease], "specificity": recall[task.healthy]}
        if task.graded and len(classes) > 2:
            observed = _totals((labels - predicted)[None] ** 2, weights)[0]
            guesses, penalties = (_totals(predicted == classes[:, None], weights), (classes[:, None] - classes) ** 2)
            found["kappa"] = 1 - observed * sizes.sum(axis=0) / (sizes * (penalties @ guesses)).sum(axis=0)
    return found


def confusion(labels: Indices, predicted: Array, classes: int) -> Matrix:
    """True × predicted counts, as the mean over runs × images. A last column counts the indeterminate."""
    cells = np.bincount((labels * (classes + 1) + predicted % (classes + 1)).ravel(), minlength=classes * (classes + 1))
    return cells.reshape(classes, classes + 1) / len(predicted)


def _totals(marks: Array, weights: Matrix) -> Matrix:
    return marks.astype(weights.dtype) @ weights


def _mean_of_defined(values: Matrix) -> Vector:
    return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _area(positive: Array, scores: Vector, weights: Matrix) -> Vector:
    """The area under the ROC curve: the share of pairs in which the positive ranks higher, ties as half."""
    negatives = np.flatnonzero(~positive)[np.argsort(scores[~positive])]
    below = np.zeros((len(negatives) + 1, weights.shape[1]))
    np.cumsum(weights[negatives], axis=0, out=below[1:])
    first, last = (np.searchsorted(scores[negatives], scores[positive], side) for side in ("left", "right"))
    own = weights[positive]
    return np.einsum("ij,ij->j", own, below[first] + below[last]) / (2 * own.sum(axis=0) * below[-1])
