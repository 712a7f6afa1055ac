"""95% intervals with the patient as their unit, since the images of one patient go right or wrong together.

Percentiles of resamples, and normal limits, are too close together with few patients. So a standard error gives an
effective number of trials for an exact binomial interval (Korn and Graubard, Survey Methodology 24, 1998).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from villi.arrays import Array, Indices, Matrix, Vector
from villi.model.folds import strata
from villi.study.metrics import Task, figures

RESAMPLES = 500
AT_A_TIME = 100
TAIL = 0.025
ROUNDING = 1e-6
PROPORTIONS = ("accuracy", "sensitivity", "specificity")


@dataclass(frozen=True)
class Estimate:
    value: float  # the mean over runs
    low: float
    high: float
    spread: float = np.nan  # the standard deviation over runs, if there are several


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class _Design:
    """How much evidence stands behind a figure."""

    patients: float  # as many of equal weight would be worth the same
    images: float  # likewise
    step: float  # how far one image can move the figure
    widening: float  # Student's quantile over the normal one, for how little the standard error is itself known

    @classmethod
    def of(cls, weights: Vector, patients: Indices, stratum: Indices) -> _Design:
        """From each image's weight in the figure. A stratum costs degrees of freedom only as far as it has weight."""
        shares = np.bincount(patients, weights)
        variances, sizes = np.bincount(stratum, shares**2), np.maximum(2, np.bincount(stratum, shares > 0))
        freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1))  # Satterthwaite's
        widening = float(stdtrit(freedom, TAIL) / ndtri(TAIL))
        return cls(_effective(shares), _effective(weights), float(weights.max() / weights.sum()), widening)

    def limits(self, rate: float, error: float, *, proportion: bool) -> tuple[float, float]:
        """Of a figure from 0 to 1, given its standard error.

        At worst each patient is all right or all wrong, so doubt about the error never leaves fewer trials than
        patients. A plain proportion has no fewer in any case; with one image a patient, its interval is exact.
        """
        variance = max(rate * (1 - rate), ROUNDING)
        # Resamples of a method that always names one class do not vary, yet one other verdict would move it a step.
        trials = min(variance / max(error, ROUNDING) ** 2, max(variance / self.step**2, self.patients))
        fewest = self.patients if proportion else min(trials, self.patients)
        low, high = binomial_interval(rate, max(trials / self.widening**2, fewest))
        # Resampling cannot doubt a result without a mistake, but so few patients may all be right by luck.
        luck = TAIL ** (1 / self.patients)
        return min(low, luck), max(high, 1 - luck)


class Resampler:
    """Draws patients within each class, by the rescaled bootstrap of Rao and Wu."""

    def __init__(self, task: Task, labels: Indices, patients: Indices, seed: int) -> None:
        self._task, self._labels = task, labels
        self._patients = np.unique(patients, return_inverse=True)[1]
        self._stratum = strata(labels, self._patients)
        self._draws = np.ones((len(self._stratum), RESAMPLES), np.float32)
        random = np.random.default_rng(seed)
        for each in np.unique(self._stratum):
            if (size := np.count_nonzero(self._stratum == each)) > 1:
                counts = random.multinomial(size - 1, np.full(size, 1 / size), RESAMPLES)
                self._draws[self._stratum == each] = counts.T * size / (size - 1)

    def estimates(self, predicted: Array, scores: Array) -> dict[str, Estimate]:
        """From runs × images and runs × images × classes. The resamples take the runs in turn."""
        whole = np.ones((len(self._labels), 1))
        runs = [self._figures(each, ranked, whole) for each, ranked in zip(predicted, scores, strict=True)]
        parts = len(runs) * max(1, RESAMPLES // AT_A_TIME // len(runs))
        resampled = [
            self._figures(predicted[part % len(runs)], scores[part % len(runs)], draws[self._patients])
            for part, draws in enumerate(np.array_split(self._draws, parts, axis=1))
        ]
        return {
            name: self._estimate(name, *(np.concatenate([one[name] for one in many]) for many in (runs, resampled)))
            for name in runs[0]
        }

    def _figures(self, predicted: Indices, scores: Matrix, weights: Matrix) -> dict[str, Vector]:
        return figures(self._task, self._labels, predicted, scores, weights)

    def _estimate(self, name: str, runs: Vector, resampled: Vector) -> Estimate:
        value, defined = float(runs.mean()), resampled[np.isfinite(resampled)]
        if np.isnan(value) or not len(defined):
            return Estimate(value, np.nan, np.nan)
        least = -1 if name == "kappa" else 0
        rate, error, design = (value - least) / (1 - least), float(defined.std()) / (1 - least), self._design(name)
        if name in PROPORTIONS:  # images are at best independent
            error = max(error, np.sqrt(rate * (1 - rate) / design.images))
        low, high = (least + (1 - least) * each for each in design.limits(rate, error, proportion=name in PROPORTIONS))
        return Estimate(value, min(low, value), max(high, value), float(runs.std(ddof=1)) if len(runs) > 1 else np.nan)

    def _design(self, name: str) -> _Design:
        healthy, balanced = self._labels == self._task.healthy, 1 / np.bincount(self._labels)[self._labels]
        weights = {"sensitivity": ~healthy, "specificity": healthy, "balanced_accuracy": balanced, "auc": balanced}
        return _Design.of(weights.get(name, np.ones(len(healthy))).astype(np.float64), self._patients, self._stratum)


def clustered_ratio(parts: ArrayLike, wholes: ArrayLike, patients: ArrayLike, *, share: bool = True) -> Estimate:
    """The sum of `parts` over that of `wholes`, from one of each for every frame, and the frame's patient.

    For a mean, `wholes` is 1. A `share`, such as Dice or the lesions found, lies from 0 to 1. Anything else is a
    count of events per frame, such as false targets, and gets Poisson's interval in place of the binomial one.
    """
    parts, wholes = np.broadcast_arrays(np.asarray(parts, np.float64), np.asarray(wholes, np.float64))
    if not (total := wholes.sum()):
        return UNDEFINED
    numbers, rate = np.unique(np.asarray(patients), return_inverse=True)[1], float(parts.sum() / total)
    design = _Design.of(wholes, numbers, np.zeros(numbers.max() + 1, np.intp))
    leverage = np.bincount(numbers, wholes) / total  # a large patient pulls the ratio to itself, and hides its error
    residuals = np.bincount(numbers, parts - rate * wholes) / total
    error = float(np.sqrt(np.sum(residuals**2 / np.maximum(1 - leverage, ROUNDING))))
    if share:
        return Estimate(rate, *design.limits(rate, error, proportion=True))
    unseen = -np.log(TAIL) / design.patients  # so few patients may all be without an event by luck
    if not rate:
        return Estimate(0.0, 0.0, float(unseen))
    events = min((rate / max(error * design.widening, ROUNDING)) ** 2, parts.sum())
    low, high = gammaincinv([events, events + 1], [TAIL, 1 - TAIL]) * rate / events
    return Estimate(rate, float(low), float(max(high, unseen)))


def binomial_interval(rate: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's. The trials need not be whole."""
    right, wrong = rate * trials, (1 - rate) * trials
    return (
        float(betaincinv(right, wrong + 1, TAIL)) if right > ROUNDING else 0.0,
        float(betaincinv(right + 1, wrong, 1 - TAIL)) if wrong > ROUNDING else 1.0,
    )


def _effective(weights: Vector) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / np.sum(weights**2))
