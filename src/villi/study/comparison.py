"""Score held-out predictions by image and by patient, rank the methods, and test their differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.errors import VilliError
from villi.jobs import run
from villi.study.by_patient import Patients, tells_of_patient
from villi.study.cohort import Cohort
from villi.study.heldout import Outcome, pick_the_best
from villi.study.metrics import Task
from villi.study.readings import Cases, Reading
from villi.study.settings import Settings
from villi.study.significance import holm, mcnemar, patient_test

MOST_SUBSETS = 50


@dataclass(frozen=True, eq=False)
class Score:
    outcome: Outcome
    images: Reading
    patients: Reading | None
    headline: Reading  # one of the two

    @property
    def name(self) -> str:
        return self.outcome.name


@dataclass(frozen=True, eq=False)
class Comparison:
    task: Task
    tested: Indices  # rows of the cohort
    images: Cases
    patients: Patients | None
    headline: Cases  # the patients, where they have one label each; else the images
    ranked: tuple[Score, ...]  # by the headline's balanced accuracy, baselines included; the order of the matrices
    nested: Score | None
    mcnemar: Matrix  # p-values of the first run by image, uncorrected, as in the paper
    verdict: Matrix  # p-values of the headline, by patient, with Holm's correction

    @property
    def by_patient(self) -> bool:
        return self.headline is self.patients

    @property
    def methods(self) -> list[Score]:
        return [score for score in self.ranked if score.outcome.role == "method"]

    @property
    def baselines(self) -> list[Score]:
        return [score for score in self.ranked if score.outcome.role == "baseline"]

    @property
    def scores(self) -> list[Score]:
        return [*self.ranked, *([self.nested] if self.nested else [])]

    def named(self, name: str) -> Score:
        return next(score for score in self.methods if score.name == name)

    def p_value(self, first: Score, second: Score) -> float:
        return float(self.verdict[self.ranked.index(first), self.ranked.index(second)])


def row_noun(cohort: Cohort) -> str:
    """What a reader would call one of its rows."""
    videos = [row.video for row in cohort.rows]
    return "video" if all(videos) else "recording" if any(videos) else "image"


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
    subsets = None if by is None else by[tested]
    images = Cases(row_noun(cohort), task, task.labels[tested], cohort.groups[tested], subsets, settings)
    patients = Patients(cohort, task, tested, by, settings) if tells_of_patient(cohort, tested).any() else None
    headline = patients if patients and patients.one_label_each else images

    def score(outcome: Outcome) -> Score:
        assessed = _assessed(outcome)
        by_image = images.read(outcome.probabilities, outcome.scores, assessed)
        by_patient = patients.pooled(outcome, assessed) if patients else None
        return Score(outcome, by_image, by_patient, by_patient if by_patient and headline is patients else by_image)

    def merit(each: Score) -> list[float]:
        return [-reading["balanced_accuracy"].value for reading in (each.headline, each.images)]

    ranked = sorted(run(score, outcomes, jobs=settings.jobs, title=settings.title("Resampling")), key=merit)
    methods = [outcome for outcome in outcomes if outcome.role == "method"]
    right = np.array([np.mean(each.headline.predicted == headline.labels, axis=0) for each in ranked])
    return Comparison(
        task,
        tested,
        images,
        patients,
        headline,
        tuple(ranked),
        nested=score(pick_the_best(methods)) if len(methods) > 1 else None,
        mcnemar=mcnemar(np.array([each.images.predicted[0] == images.labels for each in ranked])),
        verdict=holm(patient_test(right, headline.labels, headline.groups)),
    )


def _assessed(outcome: Outcome) -> Array:
    return np.ones(outcome.folds.shape, np.bool_) if outcome.assessed is None else outcome.assessed
