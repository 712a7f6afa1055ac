"""From features to a verdict, and how that is learned from measured images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.data.sources import Source
from villi.descriptors.extractor import Extractor
from villi.descriptors.measure import measure, prepare
from villi.descriptors.registry import Recipe
from villi.jobs import run
from villi.journal import Journal
from villi.model.classifier import Training
from villi.model.ensemble import Ensemble, check_settings
from villi.model.familiarity import Familiarity
from villi.model.folds import by_first_appearance

WINDOW_SLACK = 1.3  # on the limit of novelty
FEWEST_FAMILIAR = 0.15  # of a frame's windows


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a model makes of some images, or of the windows of one."""

    probabilities: Matrix  # images × classes
    scores: Matrix  # the same shape; what a ROC curve ranks by
    familiar: Array  # false for an image that is unlike anything in training

    def __iter__(self) -> Iterator[Verdict]:
        """The verdict on each image alone."""
        rows = zip(self.probabilities[:, None], self.scores[:, None], self.familiar[:, None], strict=True)
        return (Verdict(*row) for row in rows)


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that is learned about images of one kind: whole frames, or patches of one size."""

    extractors: tuple[Extractor, ...]
    ensemble: Ensemble
    familiarities: tuple[Familiarity | None, ...]  # None where a classifier judges novelty itself

    def judge(self, features: Sequence[Matrix], *, windows: bool = False) -> Verdict:
        """The `windows` of one frame are taken together.

        Where most are familiar the rest get some slack, since many straddle two tissues. Where few are, those
        are so by chance.
        """
        parts = zip(self.familiarities, self.ensemble.members, self.ensemble.recipe, features, strict=True)
        predictions, novelty = [], []
        for familiarity, member, method, own in parts:
            probabilities, scores, told = member.judge(method, own)
            predictions.append((probabilities, scores))
            novelty.append(told if familiarity is None else familiarity.novelty(method, own))
        joint = np.array(novelty).mean(axis=0)
        share = np.mean(joint <= 1)
        limit = 1 if not windows else WINDOW_SLACK if share >= 0.5 else float(share >= FEWEST_FAMILIAR)
        return Verdict(*self.ensemble.joined(predictions), joint <= limit)


@dataclass(frozen=True, eq=False)
class Blind:
    """A predictor, the rows that taught it, some rows of other patients, and its verdict on those."""

    predictor: Predictor
    taught: Indices
    rows: Indices
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class Examples:
    """Measured training images, from all or some of which a predictor is fitted."""

    extractors: tuple[Extractor, ...]
    features: Sequence[Matrix]
    labels: Indices
    groups: Indices
    classes: int
    classifier: str | None
    seed: int

    @classmethod
    def measured(
        cls,
        recipe: Recipe,
        sources: Sequence[Source],
        labels: Indices,
        groups: Indices,
        *,
        classes: int,
        teachers: Indices | None = None,
        classifier: str | None = None,
        seed: int = 0,
        jobs: int | None = None,
        progress: bool = False,
        journal: Journal | None = None,
    ) -> Examples:
        """The sources must be in an order that depends on their pixels alone.

        Textons are learned from the rows `teachers`, or else from all.
        """
        check_settings(classifier, seed)
        lesson = np.arange(len(sources)) if teachers is None else teachers, labels, seed
        extractors = prepare(recipe, sources, [lesson], seed=seed, jobs=jobs, progress=progress)
        features = measure(extractors, sources, jobs=jobs, progress=progress, journal=journal)
        return cls(tuple(extractors), features, labels, groups, classes, classifier, seed)

    def rows(self, rows: Indices | slice) -> list[Matrix]:
        return [own[rows] for own in self.features]

    def fit(self, rows: Indices | slice = slice(None)) -> Predictor:
        recipe = tuple(extractor.method for extractor in self.extractors)
        features, groups = self.rows(rows), self.groups[rows]
        ensemble = Ensemble.fit(
            recipe,
            features,
            self.labels[rows],
            groups,
            classes=self.classes,
            classifier=self.classifier,
            seed=self.seed,
        )
        familiarities = tuple(
            None if member.tells_novelty else Familiarity.fit(method, own, groups)
            for member, method, own in zip(ensemble.members, recipe, features, strict=True)
        )
        return Predictor(self.extractors, ensemble, familiarities)

    def hold_out(self, train: Indices, test: Indices) -> Blind:
        predictor = self.fit(train)
        return Blind(predictor, train, test, predictor.judge(self.rows(test)))

    def hold_out_in_turn(self, rows: Indices, jobs: int | None) -> list[Blind]:
        """Inner folds of the rows, keeping groups whole. One that leaves a single class to learn is skipped."""
        labels, groups = (by_first_appearance(each[rows])[0] for each in (self.labels, self.groups))
        folds = Training(self.features[0], labels, groups, self.seed).inner_folds
        parts = [(rows[train], rows[test]) for train, test in folds]
        return list(run(lambda part: self.hold_out(*part), parts, jobs=jobs))
