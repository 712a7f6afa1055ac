"""The three public sets on which `ladder` is studied, and their protocols."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import villi
from villi.arrays import Array, Image, Indices, Matrix
from villi.data.pixels import as_pixels
from villi.descriptors.registry import parse_recipe
from villi.model.ensemble import Ensemble

Learner = Callable[[Matrix, Indices], Callable[[Matrix], Indices]]  # from a training set to its predictions
COLUMNS = ["KTH-TIPS, across scales", "KTH-TIPS, 4× apart", "Laryngeal", "CUReT, mismatched"]


@dataclass(frozen=True)
class Set:
    folder: Path
    part: str = "image == image"  # a query on its table

    @cached_property
    def rows(self) -> pd.DataFrame:
        """In the order of the images' digests, as the commands have them."""
        rows = pd.read_csv(self.folder / "labels.csv").query(self.part)
        rows["image"] = [villi.read_image(self.folder / name) for name in rows["image"]]
        return rows.iloc[np.argsort([as_pixels(image).digest.hex() for image in rows["image"]], kind="stable")]

    @cached_property
    def labels(self) -> Indices:
        return pd.factorize(self.rows["label"], sort=True)[0]

    def __getitem__(self, column: str) -> Array:
        return self.rows[column].to_numpy()

    def parts(self, column: str) -> Iterator[Array]:
        return (self[column] == value for value in np.unique(self[column]))


@dataclass(frozen=True)
class Sets:
    kth: Set
    laryngeal: Set
    curet: Set

    @classmethod
    def under(cls, data: Path) -> Sets:
        return cls(*(Set(data / name) for name in ("kth-tips", "laryngeal", "curet-scale")))

    def accuracies(self, features: Callable[[Set], Matrix], learn: Learner) -> list[str]:
        """One figure for each of COLUMNS."""

        def right(of: Set, train: Array) -> Array:
            return learn(features(of)[train], of.labels[train])(features(of)) == of.labels

        scales = list(self.kth.parts("scale"))
        pairs = np.array([[hits[test].mean() for test in scales] for hits in (right(self.kth, s) for s in scales)])
        folds = [right(self.laryngeal, ~fold)[fold].mean() for fold in self.laryngeal.parts("fold")]
        test = self.curet["split"] == "test"
        mismatched = right(self.curet, ~test & (self.curet["scale"] == 1))[test].mean()
        across = pairs[~np.eye(len(pairs), dtype=bool)].mean()
        return percents([across, (pairs[0, -1] + pairs[-1, 0]) / 2, np.mean(folds), mismatched])


def percents(rates: Sequence[float]) -> list[str]:
    return [f"{100 * rate:.1f}" for rate in rates]


def describe(method: str, images: Sequence[Image]) -> Matrix:
    return villi.descriptor(method, n_jobs=1).transform(list(images))


@cache
def features_of(method: str, of: Set) -> Matrix:
    return describe(method, of["image"])


def fit(method: str, features: Matrix, labels: Indices, classifier: str | None = None) -> Ensemble:
    """As the commands do where no patients are known."""
    groups, classes = np.arange(len(labels)), labels.max() + 1
    return Ensemble.fit(
        parse_recipe(method), [features], labels, groups, classes=classes, classifier=classifier, seed=0
    )


def learner(method: str, classifier: str | None = None) -> Learner:
    def learn(features: Matrix, labels: Indices) -> Callable[[Matrix], Indices]:
        fitted = fit(method, features, labels, classifier)
        return lambda queries: fitted.predict([queries])[0].argmax(axis=1)

    return learn
