"""One method's verdicts on a set of cases, which are images or patients, and the figures that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.study.intervals import Estimate, Resampler, clustered_ratio
from villi.study.metrics import INDETERMINATE, Task, as_counted, confusion
from villi.study.predictive import predictive_values
from villi.study.settings import Settings

type Figures = Mapping[str, Estimate]


@dataclass(frozen=True, eq=False)
class Reading:
    labels: Indices
    predicted: Array  # runs × cases: a class, or INDETERMINATE
    probabilities: Array  # runs × cases × classes
    scores: Array  # the same shape; what a ROC curve ranks by
    figures: Figures  # of all cases
    determinate: Figures  # of those with a verdict; empty unless some have one and some do not
    subsets: Mapping[str, Figures]  # by the value of a column
    grouped: Mapping[str, Figures]  # by the cut between ordered classes

    def __getitem__(self, figure: str) -> Estimate:
        return self.figures[figure]

    @property
    def confusion(self) -> Matrix:
        """Its last column counts the indeterminate."""
        return confusion(self.labels, self.predicted, self.probabilities.shape[2])

    @property
    def recall(self) -> Vector:
        counts = self.confusion
        sizes = counts.sum(axis=1)
        return np.divide(counts.diagonal(), sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)

    @property
    def indeterminate(self) -> int:
        """How many cases have no verdict, in some run."""
        return int(np.count_nonzero((self.predicted == INDETERMINATE).any(axis=0)))


class Cases:
    """The images or the patients that are scored. All methods are read on the same resamples of them."""

    def __init__(
        self, noun: str, task: Task, labels: Indices, groups: Indices, by: Array | None, settings: Settings
    ) -> None:
        self.noun, self.labels, self.groups = noun, labels, groups
        self.subsets = {} if by is None else {str(value): by == value for value in np.unique(by)}
        self.diseased = int(np.count_nonzero(labels != task.healthy))
        self.prevalence = settings.prevalence or self.diseased / len(labels)
        self.stated_prevalence = settings.prevalence is not None
        self._task, self._seed = task, settings.seed
        self._whole = self._resampler(slice(None))
        self._parts = {name: self._resampler(rows) for name, rows in self.subsets.items()}
        self._cuts = {
            (grade, cut.title): Resampler(cut, (labels >= grade).astype(np.intp), groups, settings.seed)
            for grade, cut in task.cuts().items()
        }

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def mixed(self) -> bool:
        """Whether there is more than one class to tell apart."""
        return len(np.unique(self.labels)) > 1

    @property
    def majority(self) -> dict[str, float]:
        """What always naming the largest class scores."""
        sizes = np.bincount(self.labels)
        balanced = 1 / np.count_nonzero(sizes)
        return {"accuracy": float(sizes.max() / sizes.sum()), "balanced_accuracy": float(balanced), "auc": 0.5}

    def read(self, probabilities: Array, scores: Array, assessed: Array) -> Reading:
        """From runs × cases × classes, and runs × cases. A case that is not assessed ranks as if in full doubt."""
        probabilities, scores = (
            np.where(assessed[..., None], each, 1 / len(self._task.classes)) for each in (probabilities, scores)
        )
        predicted, always = np.where(assessed, probabilities.argmax(axis=2), INDETERMINATE), assessed.all(axis=0)
        found = self._whole.estimates(predicted, scores)
        if self._task.screens:
            found |= self._predictive_values(found, predicted)

        def of(resampler: Resampler, rows: Array) -> Figures:
            return resampler.estimates(predicted[:, rows], scores[:, rows])

        def grouped(resampler: Resampler, grade: int) -> Figures:
            sides = np.add.reduceat(scores, [0, grade], axis=2)
            return resampler.estimates(np.where(assessed, predicted >= grade, INDETERMINATE), sides)

        return Reading(
            self.labels,
            predicted,
            probabilities,
            scores,
            found,
            determinate=of(self._resampler(always), always) if always.any() and not always.all() else {},
            subsets={name: of(self._parts[name], rows) for name, rows in self.subsets.items()},
            grouped={title: grouped(resampler, grade) for (grade, title), resampler in self._cuts.items()},
        )

    def calls(self, predicted: Array, label: int) -> Vector:
        """For each case, the share of the runs in which it counts as called that class."""
        return np.mean(as_counted(self._task, self.labels, predicted) == label, axis=0)

    def _predictive_values(self, found: Figures, predicted: Array) -> Figures:
        """Without a stated prevalence, each is the plain share of the calls that are right."""
        if self.stated_prevalence:
            return predictive_values(found["sensitivity"], found["specificity"], self.prevalence)

        def right(label: int) -> Estimate:
            calls = self.calls(predicted, label)
            return clustered_ratio(calls * (self.labels == label), calls, self.groups)

        return {"ppv": right(self._task.disease), "npv": right(1 - self._task.disease)}

    def _resampler(self, rows: Array | slice) -> Resampler:
        return Resampler(self._task, self.labels[rows], self.groups[rows], self._seed)
