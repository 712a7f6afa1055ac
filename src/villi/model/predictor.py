"""From the features of patches to a verdict, and how that is learned from measured images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.descriptors.extractor import Extractor
from villi.jobs import run
from villi.model.classifier import Training
from villi.model.ensemble import Ensemble
from villi.model.familiarity import MARGIN, MOST_PROBES, USUAL, Familiarity
from villi.model.folds import by_first_appearance
from villi.model.knn import Knn
from villi.model.tuned import as_vectors, standardise


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a predictor makes of some patches."""

    probabilities: Matrix  # images × classes
    scores: Matrix  # the same shape; what a ROC curve ranks by
    novelty: Vector  # above 1 for an image that is unlike anything in training


@dataclass(frozen=True, eq=False)
class Predictor:
    """All that is learned about patches."""

    extractors: tuple[Extractor, ...]
    ensemble: Ensemble
    familiarities: tuple[Familiarity | None, ...]  # None where a classifier judges novelty itself

    @property
    def prevalence(self) -> Vector:
        """How common the probabilities take each class to be: equally, or for k-NN as in training."""
        shares = np.zeros(self.ensemble.classes)
        for member in self.ensemble.members:
            counts = np.bincount(member.labels) if isinstance(member, Knn) else np.ones(len(self.ensemble.order))
            shares[self.ensemble.order] += counts / counts.sum()
        return shares / shares.sum()

    def judge(self, features: Sequence[Matrix]) -> Verdict:
        parts = zip(self.familiarities, self.ensemble.members, self.ensemble.recipe, features, strict=True)
        predictions, novelty = [], []
        for familiarity, member, method, own in parts:
            probabilities, scores, told = member.judge(method, own)
            predictions.append((probabilities, scores))
            novelty.append(told if familiarity is None else familiarity.novelty(as_vectors(method, own)))
        return Verdict(*self.ensemble.joined(predictions), np.array(novelty).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Measured:
    """Training patches, in an order that depends on their pixels alone."""

    extractors: tuple[Extractor, ...]
    features: Sequence[Matrix]
    labels: Indices
    groups: Indices
    classes: int
    classifier: str | None
    seed: int

    def ensemble(self, rows: Indices | slice = slice(None)) -> Ensemble:
        return Ensemble.fit(
            tuple(extractor.method for extractor in self.extractors),
            [own[rows] for own in self.features],
            self.labels[rows],
            self.groups[rows],
            classes=self.classes,
            classifier=self.classifier,
            seed=self.seed,
        )

    def predictor(self) -> Predictor:
        ensemble = self.ensemble()
        familiarities = tuple(
            None
            if member.tells_novelty
            else Familiarity.fit(*standardise(method, own[:MOST_PROBES]), self.groups, usual=USUAL, margin=MARGIN)
            for member, method, own in zip(ensemble.members, ensemble.recipe, self.features, strict=True)
        )
        return Predictor(self.extractors, ensemble, familiarities)

    def inner_predictions(self, jobs: int | None) -> tuple[Indices, Matrix]:
        """The rows that inner folds can test, and their probabilities by a model that has not seen their group."""
        labels, groups = (by_first_appearance(each)[0] for each in (self.labels, self.groups))
        folds = Training(self.features[0], labels, groups, self.seed).inner_folds

        def tested(fold: tuple[Indices, Indices]) -> Matrix:
            return self.ensemble(fold[0]).predict([own[fold[1]] for own in self.features])[0]

        rows = np.concatenate([np.zeros(0, np.intp), *(test for _, test in folds)])
        return rows, np.vstack([np.zeros((0, self.classes)), *run(tested, folds, jobs=jobs)])
