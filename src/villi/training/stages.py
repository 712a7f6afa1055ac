"""Learn from the images and then from their frames' windows, testing each stage on held-out patients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from villi.arrays import Indices
from villi.descriptors.registry import Recipe, learns_textons, recipe_name
from villi.jobs import run
from villi.journal import Journal
from villi.model.model import MapCalibration
from villi.model.predictor import Blind, Examples, Predictor
from villi.scanning.calibration import calibrate
from villi.scanning.learning import window_lessons
from villi.scanning.marked import MarkedFrame
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, compare, single_run
from villi.study.heldout import tasks_of
from villi.study.settings import Settings
from villi.study.splits import choose_splits
from villi.training.plan import Plan


@dataclass(frozen=True, eq=False)
class Stage:
    """What is learned from the training images, or from windows."""

    examples: Examples
    predictor: Predictor
    taught: Indices
    tests: Mapping[str, Blind]  # by fold
    blinds: Sequence[Blind]  # to calibrate on
    frames: Sequence[MarkedFrame]  # to calibrate on; their places are among the examples
    cohort: Cohort  # a row for each example
    splits: str
    comparison: Comparison  # of the tests


def learn_images(cohort: Cohort, recipe: Recipe, settings: Settings, journal: Journal | None) -> Stage:
    """Test on held-out folds, and fit on every row that may be learned from."""
    splits = choose_splits(cohort, settings)
    (folds,) = splits.partitions
    taught = np.unique(np.concatenate([fold.train for fold in folds]))
    measured = partial(
        Examples.measured,
        recipe,
        cohort.sources,
        cohort.labels,
        cohort.tuning_groups,
        classes=len(cohort.dataset.classes),
        classifier=settings.classifier,
        seed=settings.seed,
        jobs=settings.jobs,
        progress=settings.progress,
        journal=journal,
    )
    examples = measured(teachers=taught)
    relearned = learns_textons(recipe) and len(folds) > 1  # or the textons would have seen the tested patients
    work = [(measured(teachers=fold.train) if relearned else examples, fold.train, fold.test) for fold in folds]
    title = settings.title("Testing on held-out patients")
    blinds = list(run(lambda job: Examples.hold_out(*job), work, jobs=settings.jobs, title=title))
    tests = {fold.name: blind for fold, blind in zip(folds, blinds, strict=True)}
    scored = cohort, splits.description, _compared(cohort, tests, settings)
    if len(folds) == 1:  # a given split, whose test rows set nothing, not even a threshold
        inner = examples.hold_out_in_turn(taught, settings.jobs)
        return Stage(examples, blinds[0].predictor, taught, tests, inner, (), *scored)
    return Stage(examples, examples.fit(taught), taught, tests, blinds, (), *scored)


def learn_windows(cohort: Cohort, images: Stage, plan: Plan, settings: Settings) -> Stage | None:
    """The same folds over again, of the frames' windows. None where the frames give too few."""
    if not plan.frames:
        return None
    folds = list(dict.fromkeys([*images.tests.values(), *images.blinds]))
    lessons = window_lessons(
        images.examples,
        [images.predictor, *(blind.predictor for blind in folds)],
        plan.frames,
        size=plan.window,
        field_size=plan.field_size,
        jobs=settings.jobs,
        title=settings.title("Measuring windows"),
    )
    if lessons is None:
        return None
    work: list[Callable[[], Any]] = [
        partial(lessons.fit, images.predictor, images.taught),
        *(partial(lessons.hold_out, each) for each in folds),
    ]
    title = settings.title("Learning windows")
    predictor, *blinds = run(lambda step: step(), work, jobs=settings.jobs, title=title)
    own = dict(zip(folds, blinds, strict=True))
    tests = {name: own[blind] for name, blind in images.tests.items() if own[blind]}
    if predictor is None or not tests:
        return None
    places = lessons.places.tolist()
    rows = tuple(
        replace(cohort.rows[place], label=cohort.dataset.classes[label])
        for place, label in zip(places, lessons.labels, strict=True)
    )
    windows = Cohort(replace(cohort.dataset, rows=rows), (), tuple(cohort.facts[place] for place in places))
    window_of = {place: window for window, place in enumerate(places)}
    return Stage(
        lessons.examples[images.predictor.extractors],
        predictor,
        np.flatnonzero(np.isin(places, images.taught)),
        tests,
        [own[blind] for blind in images.blinds if own[blind]],
        [replace(frame, place=window_of[frame.place]) for frame in plan.frames if frame.place in window_of],
        windows,
        images.splits,
        _compared(windows, tests, settings),
    )


def _compared(cohort: Cohort, tests: Mapping[str, Blind], settings: Settings) -> Comparison:
    recipe = next(iter(tests.values())).predictor.ensemble.recipe
    outcome = single_run(recipe_name(recipe), {name: (each.rows, each.verdict) for name, each in tests.items()})
    tested = np.sort(np.concatenate([blind.rows for blind in tests.values()]))
    return compare(cohort, tasks_of(cohort)[0], tested, [outcome], settings, None)


def calibrate_maps(stage: Stage, plan: Plan, settings: Settings) -> MapCalibration | None:
    return calibrate(
        stage.examples,
        stage.blinds,
        stage.frames,
        size=plan.window,
        field_size=plan.field_size,
        jobs=settings.jobs,
        title=settings.title("Scanning held-out frames"),
    )
