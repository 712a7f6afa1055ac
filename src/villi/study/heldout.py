"""Held-out predictions of every recipe, over repeated folds and seeds."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.descriptors.registry import Recipe, learns_textons, recipe_name
from villi.study.cohort import Cohort
from villi.study.metrics import Task
from villi.study.settings import Settings
from villi.study.splits import Fold, Splits
from villi.study.supplied import BASELINE
from villi.study.trials import Features, Trial

Role = Literal["method", "baseline", "nested"]
type FoldResult = tuple[Fold, Matrix, Matrix, float]  # with its probabilities, scores and validation

PICKED = "pick the best"


@dataclass(frozen=True, eq=False)
class Outcome:
    """One method's predictions for the tested images. A run is one pass over all folds, with one seed."""

    name: str
    probabilities: Array  # runs × images × classes
    scores: Array  # the same shape; what a ROC curve ranks by
    folds: Array  # runs × images: the name of the fold that tested each
    validation: Array  # runs × images: how well the model that tested each did within its training set
    role: Role = "method"
    seconds: float | None = None  # to measure one image
    picks: Mapping[str, int] = field(default_factory=dict)  # how many folds picked each method
    patients: Array | None = None  # as `probabilities`, of each image's patient, where the model pools them itself
    assessed: Array | None = None  # runs × images, where some may have been left without a verdict

    @classmethod
    def of_folds(cls, name: str, runs: Sequence[Sequence[FoldResult]]) -> Outcome:
        probabilities, scores, folds, validation = map(np.array, zip(*map(_in_row_order, runs), strict=True))
        return cls(name, probabilities, scores, folds, validation)

    @cached_property
    def predicted(self) -> Array:
        return self.probabilities.argmax(axis=2)

    def healthy_or_not(self, healthy: int) -> Outcome:
        """An image counts as healthy just where that class is named. It ranks by all the others together."""

        def paired(values: Array, rest: Callable[..., Array]) -> Array:
            pair = np.stack([values[..., healthy], rest(np.delete(values, healthy, axis=2), axis=2)], axis=2)
            return pair / pair.sum(axis=2, keepdims=True)

        patients = None if self.patients is None else paired(self.patients, np.max)
        return replace(
            self,
            probabilities=paired(self.probabilities, np.max),
            scores=paired(self.scores, np.sum),
            patients=patients,
        )


def tasks_of(cohort: Cohort) -> list[Task]:
    """All classes; and with a healthy one among three or more, that against the rest."""
    data = cohort.dataset
    task = Task(f"{len(data.classes)} classes", data.classes, cohort.labels, cohort.healthy, data.graded)
    return [task, *filter(None, [task.against_the_rest()])]


def hold_out(
    features: Features, splits: Splits, recipes: Sequence[Recipe], tasks: Sequence[Task], settings: Settings
) -> list[list[Outcome]]:
    """For each task, the outcome of each recipe on patches."""
    repeats = len(splits.partitions)
    seeds = 1 if settings.leave_one_patient_out else settings.seeds  # there, every fold is a new k-means
    counts = {recipe: max(repeats, seeds) if learns_textons(recipe) else repeats for recipe in recipes}
    partitions = [splits.partitions[each % repeats] for each in range(max(counts.values()))]
    trials = {
        (task, each, fold): Trial(fold.train, task.labels, settings.seed + each, len(task.classes))
        for task in tasks
        for each, partition in enumerate(partitions)
        for fold in partition
    }

    def test(recipe: Recipe, trial: Trial, fold: Fold) -> tuple[Matrix, Matrix, float]:
        fitted = features.fit(recipe, trial)
        return *fitted.predict(features.of(recipe, trial, fold.test)), fitted.validation

    work = {
        (recipe, task, each, fold): (recipe, trial, fold)
        for (task, each, fold), trial in trials.items()
        for recipe in recipes
        if each < counts[recipe]
    }
    done = dict(zip(work, features.run(test, [*work.values()]), strict=True))
    seconds = {recipe: features.seconds(recipe) for recipe in recipes}

    def outcome(recipe: Recipe, task: Task) -> Outcome:
        runs = [
            [(fold, *done[recipe, task, each, fold]) for fold in partition]
            for each, partition in enumerate(partitions[: counts[recipe]])
        ]
        role: Role = "baseline" if recipe == (BASELINE,) else "method"
        return replace(Outcome.of_folds(recipe_name(recipe), runs), role=role, seconds=seconds[recipe])

    return [[outcome(recipe, task) for recipe in recipes] for task in tasks]


def pick_the_best(outcomes: Sequence[Outcome]) -> Outcome:
    """What picking the best method is worth: each fold picks by its training set alone, and is then tested."""
    runs = min(len(outcome.folds) for outcome in outcomes)
    validation = np.nan_to_num([outcome.validation[:runs] for outcome in outcomes])
    chosen = validation.argmax(axis=0)
    where = (chosen, *np.indices(chosen.shape))
    folds = outcomes[0].folds[:runs]
    picks = {(each, fold): pick for each in range(runs) for fold, pick in zip(folds[each], chosen[each], strict=True)}

    def picked(parts: Sequence[Array | None]) -> Any:
        return None if any(part is None for part in parts) else np.array([part[:runs] for part in parts])[where]  # type: ignore[index]

    return Outcome(
        PICKED,
        picked([outcome.probabilities for outcome in outcomes]),
        picked([outcome.scores for outcome in outcomes]),
        folds,
        validation[where],
        role="nested",
        picks=dict(Counter(outcomes[pick].name for pick in picks.values()).most_common()),
        patients=picked([outcome.patients for outcome in outcomes]),
        assessed=picked([np.isfinite(outcome.probabilities).all(axis=2) for outcome in outcomes]),
    )


def _in_row_order(results: Sequence[FoldResult]) -> list[Array]:
    folds, probabilities, scores, validation = zip(*results, strict=True)
    sizes = [len(fold.test) for fold in folds]
    order: Indices = np.argsort(np.concatenate([fold.test for fold in folds]))
    names = np.repeat([fold.name for fold in folds], sizes)
    parts = np.concatenate(probabilities), np.concatenate(scores), names, np.repeat(validation, sizes)
    return [part[order] for part in parts]
