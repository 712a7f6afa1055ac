"""Score held-out predictions by image and by patient, rank the methods, and test their differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.errors import VilliError
from villi.jobs import run
from villi.model.patients import patient_labels, patient_probabilities
from villi.model.predictor import Verdict
from villi.study.cohort import Cohort
from villi.study.heldout import Outcome, pick_the_best
from villi.study.intervals import Estimate, Resampler
from villi.study.metrics import Task, confusion
from villi.study.settings import Settings
from villi.study.significance import holm, mcnemar, patient_test

MOST_SUBSETS = 50

Figures = Mapping[str, Estimate]


@dataclass(frozen=True, eq=False)
class Score:
    outcome: Outcome
    images: Figures
    patients: Figures  # empty where none are given
    subsets: Mapping[str, Figures]  # by the value of a column
    confusion: Matrix

    @property
    def name(self) -> str:
        return self.outcome.name

    @property
    def recall(self) -> Vector:
        sizes = self.confusion.sum(axis=1)
        return np.divide(self.confusion.diagonal(), sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)


@dataclass(frozen=True, eq=False)
class Comparison:
    task: Task
    tested: Indices  # rows of the cohort
    ranked: tuple[Score, ...]  # by balanced accuracy, baselines included; the order of the matrices
    nested: Score | None
    mcnemar: Matrix  # p-values of the first run, uncorrected, as in the paper
    verdict: Matrix  # p-values by patient, with Holm's correction
    subset_sizes: Mapping[str, int]

    @property
    def labels(self) -> Indices:
        return self.task.labels[self.tested]

    @property
    def methods(self) -> list[Score]:
        return [score for score in self.ranked if score.outcome.role == "method"]

    @property
    def scores(self) -> list[Score]:
        return [*self.ranked, *([self.nested] if self.nested else [])]

    @property
    def majority(self) -> dict[str, float]:
        """What always naming the largest class scores."""
        sizes = np.bincount(self.labels)
        balanced = 1 / np.count_nonzero(sizes)
        return {"accuracy": float(sizes.max() / sizes.sum()), "balanced_accuracy": float(balanced), "auc": 0.5}


def single_run(name: str, folds: Mapping[str, tuple[Indices, Verdict]]) -> Outcome:
    """The outcome of verdicts that are already given: for each fold by name, its rows and the verdict on them."""
    rows, verdicts = zip(*folds.values(), strict=True)
    order = np.argsort(np.concatenate(rows))
    probabilities = np.concatenate([verdict.probabilities for verdict in verdicts])[None, order]
    scores = np.concatenate([verdict.scores for verdict in verdicts])[None, order]
    names = np.repeat(list(folds), list(map(len, rows)))[None, order]
    return Outcome(name, probabilities, scores, names, np.full(names.shape, np.nan))


def subsets_by(cohort: Cohort, column: str | None, anonymous: bool) -> Array | None:
    if column is None:
        return None
    values = np.array([value or "(empty)" for value in cohort.column(column)])
    if (count := len(set(values))) > MOST_SUBSETS:
        raise VilliError(f"the column {column!r} has {count} values; results are broken down by at most {MOST_SUBSETS}")
    lone = (len(set(cohort.groups[values == value])) == 1 for value in set(values))
    if anonymous and column.strip().lower() != "patient" and 2 * sum(lone) > count:
        raise VilliError(f"the column {column!r} tells patients apart, so --by would undo --anonymous; leave one out")
    return values


def compare(
    cohort: Cohort, task: Task, tested: Indices, outcomes: Sequence[Outcome], settings: Settings, by: Array | None
) -> Comparison:
    labels, groups = task.labels[tested], cohort.groups[tested]
    subsets = {} if by is None else {str(value): by[tested] == value for value in np.unique(by[tested])}
    by_image = Resampler(task, labels, groups, settings.seed)
    by_subset = {name: Resampler(task, labels[rows], groups[rows], settings.seed) for name, rows in subsets.items()}
    _, first, patients = np.unique(cohort.numbers("patient")[tested], return_index=True, return_inverse=True)
    by_patient = Resampler(
        task, patient_labels(labels, patients, task.healthy, task.graded), groups[first], settings.seed
    )

    def per_patient(runs: Array) -> Array:
        return np.array([patient_probabilities(each, patients, task.healthy) for each in runs])

    def score(outcome: Outcome) -> Score:
        predicted, scores = outcome.predicted, outcome.scores
        return Score(
            outcome,
            images=by_image.estimates(predicted, scores),
            patients=by_patient.estimates(per_patient(outcome.probabilities).argmax(axis=2), per_patient(scores))
            if cohort.has_patients
            else {},
            subsets={
                name: by_subset[name].estimates(predicted[:, rows], scores[:, rows]) for name, rows in subsets.items()
            },
            confusion=confusion(labels, predicted, len(task.classes)),
        )

    scored = run(score, outcomes, jobs=settings.jobs, title=settings.title("Resampling"))
    ranked = sorted(scored, key=lambda each: -each.images["balanced_accuracy"].value)
    methods = [outcome for outcome in outcomes if outcome.role == "method"]
    right = [each.outcome.predicted == labels for each in ranked]
    return Comparison(
        task,
        tested,
        tuple(ranked),
        nested=score(pick_the_best(methods)) if len(methods) > 1 else None,
        mcnemar=mcnemar(np.array([runs[0] for runs in right])),
        verdict=holm(patient_test(np.array([runs.mean(axis=0) for runs in right]), labels, groups)),
        subset_sizes={name: int(rows.sum()) for name, rows in subsets.items()},
    )
