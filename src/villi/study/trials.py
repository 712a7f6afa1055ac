"""Measure every image once, then fit and test many models, each of which sees its training rows alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from villi.arrays import Indices, Matrix
from villi.data.sources import Source
from villi.descriptors.extractor import Extractor
from villi.descriptors.measure import measure, prepare, seconds_per_image
from villi.descriptors.method import Method, TextonMethod
from villi.descriptors.registry import Recipe, as_classified
from villi.jobs import run
from villi.journal import Journal
from villi.model.ensemble import Ensemble
from villi.model.predictor import Measured
from villi.study.estimators import OwnClassifier, is_estimator
from villi.study.settings import Settings

MOST_VALUES = 1 << 28  # of textons' histograms at a time, which is a gigabyte


@dataclass(frozen=True, eq=False)
class Trial:
    """One model to fit, for each recipe."""

    train: Indices
    labels: Indices  # of all rows
    seed: int
    classes: int = 0  # where some have no row, as the tissue around lesions may not


class Features:
    """The features of all images. A texton method has a set for each trial, learned from its training rows."""

    def __init__(
        self,
        sources: Sequence[Source],
        groups: Indices,
        settings: Settings,
        *,
        supplied: Mapping[Method, Matrix] | None = None,
        journal: Journal | None = None,
    ) -> None:
        self._sources, self._groups, self._settings, self._journal = sources, groups, settings, journal
        self._features = dict(supplied or {})
        self._extractors: dict[Method, Extractor] = {}
        self._books: dict[Trial, int] = {}

    def run[Part, Result](
        self, task: Callable[[Recipe, Trial, Part], Result], work: Sequence[tuple[Recipe, Trial, Part]]
    ) -> list[Result]:
        """The task's result for each piece of work. Within it, `fit` and `of` serve that recipe and trial.

        Where the histograms of all trials would not fit in memory, as with a fold a patient, trials come in rounds.
        """
        methods = list(dict.fromkeys(method for recipe, _, _ in work for method in self._methods(recipe)))
        trials = list(dict.fromkeys(trial for _, trial, _ in work))
        textons = sum(method.textons for method in methods if isinstance(method, TextonMethod))
        values = len(self._sources) * textons * max(int(trial.labels.max()) + 1 for trial in trials)
        step, title = max(1, MOST_VALUES // max(1, values)), self._settings.title("Classifying")
        results: dict[int, Result] = {}
        for first in range(0, len(trials), step):
            self._measure(methods, trials[first : first + step])
            places = [place for place, (_, trial, _) in enumerate(work) if trial in self._books]
            found = run(lambda place: task(*work[place]), places, jobs=self._settings.jobs, title=title)
            results.update(zip(places, found, strict=True))
        return [results[place] for place in range(len(work))]

    def _measure(self, methods: Sequence[Method], trials: Sequence[Trial]) -> None:
        self._books = {trial: book for book, trial in enumerate(trials)}
        self._features = {each: own for each, own in self._features.items() if not isinstance(each, TextonMethod)}
        methods = [method for method in methods if method not in self._features]
        trainings = [(trial.train, trial.labels, trial.seed) for trial in trials]
        seed, jobs, progress = self._settings.seed, self._settings.jobs, self._settings.progress
        if not methods:
            return
        extractors = prepare(methods, self._sources, trainings, seed=seed, jobs=jobs, progress=progress)
        measured = measure(extractors, self._sources, jobs=jobs, progress=progress, journal=self._journal)
        self._extractors.update(zip(methods, extractors, strict=True))
        self._features.update(zip(methods, measured, strict=True))

    def of(self, recipe: Recipe, trial: Trial, rows: Indices) -> list[Matrix]:
        return [self._features[method][rows, self._columns(method, trial)] for method in self._methods(recipe)]

    def training(self, recipe: Recipe, trial: Trial) -> Measured:
        """The trial's training rows, with the extractors that measure more like them."""
        known = (self._extractors.get(method, Extractor(method)) for method in self._methods(recipe))
        extractors = tuple(replace(each, textons=each.textons[self._books[trial] :][:1]) for each in known)
        rows, classes = trial.train, trial.classes or int(trial.labels.max()) + 1
        features = self.of(recipe, trial, rows)
        return Measured(
            extractors, features, trial.labels[rows], self._groups[rows], classes, self._settings.classifier, trial.seed
        )

    def fit(self, recipe: Recipe, trial: Trial) -> Ensemble | OwnClassifier:
        own = self.training(recipe, trial)
        if is_estimator(own.classifier):
            return OwnClassifier.fit(own.classifier, np.hstack(own.features), own.labels, own.groups, own.classes)
        return own.ensemble()

    def seconds(self, recipe: Recipe) -> float | None:
        """The time to measure one image, or None for supplied features."""
        methods = self._methods(recipe)
        if not all(method in self._extractors for method in methods):
            return None
        return sum(seconds_per_image(self._extractors[method], self._sources) for method in methods)

    def _methods(self, recipe: Recipe) -> Recipe:
        return as_classified(recipe, self._settings.classifier)

    def _columns(self, method: Method, trial: Trial) -> slice:
        return self._extractors[method].columns(self._books[trial]) if method in self._extractors else slice(None)
