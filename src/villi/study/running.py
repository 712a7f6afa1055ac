"""Run a study: every recipe on held-out patients, by its maps or as patches, beside the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.descriptors.method import Method
from villi.descriptors.registry import Recipe
from villi.errors import VilliError
from villi.journal import Journal
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, compare, subsets_by
from villi.study.frames import FrameStudy
from villi.study.heldout import Outcome, hold_out, tasks_of
from villi.study.lesions import MapScore
from villi.study.pipelines import hold_out_pipeline, pipeline_name
from villi.study.settings import Settings
from villi.study.splits import Splits, choose_splits
from villi.study.supplied import BASELINE, size_and_colour
from villi.study.trials import Features


@dataclass(frozen=True, eq=False)
class Study:
    cohort: Cohort
    splits: Splits
    comparisons: Sequence[Comparison]  # none where every row has the same class
    features: Features
    mapped: Sequence[FrameStudy]

    @property
    def maps(self) -> list[MapScore]:
        return [score for each in self.mapped if (score := each.map_score())]


def run_study(
    cohort: Cohort,
    recipes: Sequence[Recipe],
    settings: Settings,
    *,
    supplied: Mapping[Method, Matrix] | None = None,
    pipelines: Sequence[Any] = (),
    by: str | None = None,
    journal: Journal | None = None,
) -> Study:
    by_maps = [recipe for recipe in recipes if cohort.is_mapped(recipe, settings)]
    if not by_maps and (settings.sensitivity or settings.false_alarms):
        raise VilliError("a threshold is set for frames and videos; a patch gets its likeliest class")
    subsets, splits = subsets_by(cohort, by, settings.anonymous), choose_splits(cohort, settings)
    mapped = [FrameStudy(cohort, splits, recipe, settings) for recipe in by_maps]
    supplied = {**(supplied or {}), BASELINE: size_and_colour(cohort)}
    features = Features(cohort.sources, cohort.tuning_groups, settings, supplied=supplied, journal=journal)
    tested = mapped[0].tested if mapped else splits.tested
    if len(set(cohort.labels[tested if mapped else slice(None)])) < 2:
        return Study(cohort, splits, [], features, mapped)
    whole = [*(recipe for recipe in recipes if recipe not in by_maps), *((method,) for method in supplied)]
    tasks = [task for task in tasks_of(cohort) if len(set(task.labels)) > 1]
    own = [each.outcome() for each in mapped]
    comparisons = []
    for task, outcomes in zip(tasks, hold_out(features, splits, whole, tasks, settings), strict=True):
        of_maps = own if task is tasks[0] else [each.healthy_or_not(cohort.healthy or 0) for each in own]
        kept = [_of_rows(each, np.searchsorted(splits.tested, tested)) for each in outcomes]
        if len(names := list(map(pipeline_name, pipelines))) > len(set(names)):
            names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
        kept += (
            hold_out_pipeline(*pair, cohort, splits, task, settings) for pair in zip(names, pipelines, strict=True)
        )
        comparisons.append(compare(cohort, task, tested, [*of_maps, *kept], settings, subsets))
    return Study(cohort, splits, comparisons, features, mapped)


def _of_rows(outcome: Outcome, places: Indices) -> Outcome:
    """A frame with several lesions has several rows, and counts once."""
    parts: dict[str, Array] = {
        name: getattr(outcome, name)[:, places] for name in ("probabilities", "scores", "folds", "validation")
    }
    return replace(outcome, **parts)  # type: ignore[arg-type]
