"""The table of choices in docs/differences.md, on training data only: `python -m benchmarks.choices DATA_FOLDER`."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.ladder_sets import Set, Sets, fit, percents
from benchmarks.markdown import table
from villi.arrays import Array, Indices, Matrix
from villi.data.collection import as_sources
from villi.descriptors.across_scale import DtcwtDct
from villi.descriptors.distance import EUCLIDEAN, STANDARDISED, Distance, inverse_spread
from villi.descriptors.measure import measure, prepare
from villi.descriptors.registry import parse_recipe
from villi.descriptors.wavelets import LOGARITHMIC
from villi.study.scale import PAPER_K


def standardised(distance: Distance) -> Distance:
    return replace(distance, name=f"{distance.name}, standardised", weigh=inverse_spread)


VARIANTS: dict[str, list[str | Distance]] = {  # a parameter as `-m` takes it, or another distance
    "dtcwt": [EUCLIDEAN, standardised(LOGARITHMIC)],
    "dtcwt-dct": [EUCLIDEAN, STANDARDISED, standardised(DtcwtDct.distance)],
    "cyclic-shift": ["width=1", "width=2"],
    "log-polar": ["inner=4", "inner=10"],
    "fractal-mr8": ["radius=5", "radius=12", "sigma=0", "sigma=2", "mass=plain"],
    "multifractal": ["sigma=0.7", "boxes=5", "mass=all", EUCLIDEAN],
    "fractal-orientation": ["boxes=6", STANDARDISED],
    "icm": ["centre=false", EUCLIDEAN],
    "scm": ["centre=false", EUCLIDEAN],
    "blob-count": ["bias=0.35", EUCLIDEAN],
    "blob-shape": ["bias=0.35"],
    "glcm": ["levels=256"],
    "ltp": ["threshold=0.02", "threshold=0.2", "threshold=0.4"],
    "wt-lbp": ["threshold=0.4"],
    "affine-ltp": ["threshold=0.02", "threshold=0.2", "threshold=0.4", "histograms=added"],
    "affine-regions": ["threshold=0.05"],
}


@dataclass(frozen=True, eq=False)
class Study:
    """The training rows of one set, and pairs of rows to learn from and rows to score."""

    images: Array
    labels: Indices
    trials: list[tuple[Array, Array]]

    @classmethod
    def of(cls, whole: Set, kept: Array, half: Array, *pools: Array) -> Study:
        """Each half is scored in turn, after learning from the other half of each pool."""
        trials = [((pool & ~held)[kept], held[kept]) for pool in pools for held in (half, ~half)]
        return cls(whole["image"][kept], whole.labels[kept], trials)

    def accuracies(self, method: str) -> Array:
        """One for each pool: the mean over both halves, and over k = 1…20."""
        rates = []
        for (train, test), features in zip(self.trials, features_of(method, self), strict=True):
            fitted = fit(method, features[train], self.labels[train])
            votes = fitted.members[0].votes(fitted.recipe[0], features[test], PAPER_K)
            rates.append(np.mean(fitted.order[np.argmax(votes, axis=2)] == self.labels[test]))
        return np.reshape(rates, (-1, 2)).mean(axis=1)


@lru_cache(maxsize=2)
def features_of(method: str, study: Study) -> list[Matrix]:
    """For each trial, since each learns its own textons."""
    sources = as_sources(list(study.images), None)
    training_sets = [(np.flatnonzero(train), study.labels, 0) for train, _ in study.trials]
    [extractor] = prepare(parse_recipe(method), sources, training_sets, seed=0, jobs=1)
    [features] = measure([extractor], sources, jobs=1)
    return [features[:, extractor.columns(book)] for book in range(len(training_sets))]


def training_data(sets: Sets) -> list[Study]:
    curet, tissue = sets.curet, sets.laryngeal
    view = curet.rows.sort_index().groupby(["label", "scale", "split"]).cumcount()[curet.rows.index].to_numpy()
    train, folds = curet["split"] == "train", tissue["fold"] != 3
    return [
        Study.of(curet, train, view % 2 == 0, train, curet["scale"] == 1),
        Study.of(tissue, folds, tissue["fold"] == 1, folds),
    ]


def rows(studies: list[Study]) -> Iterator[list[str]]:
    def scores(method: str) -> list[str]:
        return percents([rate for study in studies for rate in study.accuracies(method)])

    for name, variants in VARIANTS.items():
        yield [f"`{name}`", "As shipped", *scores(name)]
        for variant in variants:
            if isinstance(variant, str):
                yield ["", f"`{variant}`", *scores(f"{name}:{variant}")]
            else:
                with patch.object(type(parse_recipe(name)[0]), "distance", variant):
                    found = scores(name)
                yield ["", variant.name, *found]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.choices", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    studies = training_data(Sets.under(parser.parse_args().data))
    with threadpool_limits(1):
        print(table(["Method", "Parameter or distance", "Matched", "Mismatched", "Laryngeal"], rows(studies)))


if __name__ == "__main__":
    main()
