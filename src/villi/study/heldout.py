"""Held-out predictions of every recipe, over repeated folds and seeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.descriptors.method import Method
from villi.descriptors.registry import Recipe, learns_textons, recipe_name
from villi.journal import Journal
from villi.study.cohort import Cohort
from villi.study.metrics import Task
from villi.study.settings import Settings
from villi.study.splits import Fold, Splits
from villi.study.supplied import BASELINE, size_and_colour
from villi.study.trials import Trial, Workbench

Role = Literal["method", "baseline", "nested"]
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

    @cached_property
    def predicted(self) -> Array:
        return self.probabilities.argmax(axis=2)


def tasks_of(cohort: Cohort) -> list[Task]:
    """All classes; and with a healthy one among three or more, that against the rest, learned afresh."""
    data = cohort.dataset
    healthy = None if data.healthy is None else data.classes.index(data.healthy)
    task = Task(f"{len(data.classes)} classes", data.classes, cohort.labels, healthy, data.graded)
    return [task, *filter(None, [task.against_the_rest()])]


def hold_out(
    cohort: Cohort,
    splits: Splits,
    recipes: Sequence[Recipe],
    settings: Settings,
    *,
    supplied: Mapping[Method, Matrix],
    journal: Journal | None = None,
) -> dict[Task, list[Outcome]]:
    """The outcome of each recipe, of each set of supplied features, and of the baseline."""
    supplied = {**supplied, BASELINE: size_and_colour(cohort)}
    recipes = [*recipes, *((method,) for method in supplied)]
    repeats = len(splits.partitions)
    seeds = 1 if settings.leave_one_patient_out else settings.seeds  # there, every fold is a new k-means
    counts = {recipe: max(repeats, seeds) if learns_textons(recipe) else repeats for recipe in recipes}
    partitions = [splits.partitions[each % repeats] for each in range(max(counts.values()))]
    trials = {
        (task, each, fold): Trial(fold.train, task.labels, settings.seed + each)
        for task in tasks_of(cohort)
        for each, partition in enumerate(partitions)
        for fold in partition
    }
    bench = Workbench(cohort.sources, cohort.tuning_groups, settings, supplied=supplied, journal=journal)

    def test(recipe: Recipe, trial: Trial, fold: Fold) -> tuple[Matrix, Matrix, float]:
        fitted = bench.fit(recipe, trial)
        return *fitted.predict(bench.features(recipe, trial, fold.test)), fitted.validation

    work = {
        (recipe, task, each, fold): (recipe, trial, fold)
        for (task, each, fold), trial in trials.items()
        for recipe in recipes
        if each < counts[recipe]
    }
    done = dict(zip(work, bench.run(test, [*work.values()]), strict=True))
    seconds = {recipe: bench.seconds(recipe) for recipe in recipes}

    def outcome(recipe: Recipe, task: Task) -> Outcome:
        runs = [
            _in_row_order(partition, [done[recipe, task, each, fold] for fold in partition])
            for each, partition in enumerate(partitions[: counts[recipe]])
        ]
        probabilities, scores, folds, validation = map(np.array, zip(*runs, strict=True))
        role: Role = "baseline" if recipe == (BASELINE,) else "method"
        return Outcome(recipe_name(recipe), probabilities, scores, folds, validation, role, seconds[recipe])

    tasks = dict.fromkeys(task for task, _, _ in trials)
    return {task: [outcome(recipe, task) for recipe in recipes] for task in tasks}


def pick_the_best(outcomes: Sequence[Outcome]) -> Outcome:
    """What picking the best method is worth: each fold picks by its training set alone, and is then tested."""
    runs = min(len(outcome.folds) for outcome in outcomes)
    validation = np.nan_to_num([outcome.validation[:runs] for outcome in outcomes])
    chosen = validation.argmax(axis=0)
    where = (chosen, *np.indices(chosen.shape))
    folds = outcomes[0].folds[:runs]
    picks = {(each, fold): pick for each in range(runs) for fold, pick in zip(folds[each], chosen[each], strict=True)}
    return Outcome(
        PICKED,
        np.array([outcome.probabilities[:runs] for outcome in outcomes])[where],
        np.array([outcome.scores[:runs] for outcome in outcomes])[where],
        folds,
        validation[where],
        role="nested",
        picks=dict(Counter(outcomes[pick].name for pick in picks.values()).most_common()),
    )


def _in_row_order(folds: Sequence[Fold], results: Sequence[tuple[Matrix, Matrix, float]]) -> list[Array]:
    sizes = [len(fold.test) for fold in folds]
    order: Indices = np.argsort(np.concatenate([fold.test for fold in folds]))
    probabilities, scores, validation = zip(*results, strict=True)
    names = np.repeat([fold.name for fold in folds], sizes)
    parts = np.concatenate(probabilities), np.concatenate(scores), names, np.repeat(validation, sizes)
    return [part[order] for part in parts]
