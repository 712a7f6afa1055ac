"""What makes `ladder` work, and the picture of docs/ladder.md: `python -m benchmarks.ladder_study DATA_FOLDER`."""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.ladder_picture import draw
from benchmarks.ladder_sets import COLUMNS, Learner, Set, Sets, describe, features_of, fit, learner, percents
from benchmarks.markdown import figure, table
from villi.arrays import Array, Matrix
from villi.data.collection import as_sources
from villi.descriptors.ladder import Ladder
from villi.model import rung_space, rungs
from villi.study.zoom import ZOOMS, Zoomed

LADDER = Ladder()
UNSEEN_MATERIALS = ["aluminium_foil", "corduroy"]
ladder_features = partial(features_of, "ladder")


def ablation(sets: Sets) -> str:
    def row(title: str, *words: str, change: AbstractContextManager[object] | None = None) -> list[str]:
        """Without the features whose names hold one of the words."""
        kept = [not any(word in name for word in words) for name in LADDER.feature_names()]
        with change or nullcontext():
            return [title, *sets.accuracies(lambda of: ladder_features(of) * kept, learner("ladder"))]

    def from_rung(first: int) -> list[str]:
        return [f"rung{rung}_present" for rung in range(first, rungs.RUNGS)]

    rows = [
        row("As shipped"),
        row("One rung", *from_rung(1)),
        row("Four rungs", *from_rung(4)),
        row("Six rungs", *from_rung(6)),
        row(
            "No sliding",
            change=patch.multiple(rungs, PAIRINGS=rungs.PAIRINGS[..., rungs.SHIFTS == 0], SHIFTS=np.zeros(1)),
        ),
        row("Votes for a class, without a place", change=patch.object(rung_space, "NEAR_PLACES", np.inf)),
        row("No covariances", "_with_", "_variance"),
        row("No contrast", "contrast"),
        row("No order of directions", "order"),
        row("No hue", "red_green", "green_blue"),
        row("No whitening", change=patch.object(rung_space, "SHRINKAGE", 1.0)),
        row("256 landmarks", change=patch.object(rung_space, "LANDMARKS", 256)),
    ]
    return table(["Design", *COLUMNS], rows)


def classifiers(sets: Sets) -> str:
    def ordinary(make: Callable[[], object]) -> Learner:
        return lambda features, labels: make_pipeline(StandardScaler(), make()).fit(features, labels).predict

    learners = {
        "`StandardScaler`, `LogisticRegression`": ordinary(partial(LogisticRegression, max_iter=1000)),
        "`StandardScaler`, `SVC`": ordinary(SVC),
        "`--classifier knn`": learner("ladder", "knn"),
    }
    rows = [[name, *sets.accuracies(ladder_features, learn)] for name, learn in learners.items()]
    return table(["Classifier", *COLUMNS], rows)


def across_scales(sets: Sets) -> str:
    kth, features, found = sets.kth, ladder_features(sets.kth), []
    for train in kth.parts("scale"):
        fitted = fit("ladder", features[train], kth.labels[train])
        probabilities, member = fitted.predict([features])[0], fitted.members[0]
        true = np.rint(4 * np.log2(kth["scale"] / kth["scale"][train][0])) / 4
        judged = np.log2(member.magnification(LADDER, features)), member.judge(LADDER, features)[2] > 1
        right = probabilities.argmax(axis=1) == kth.labels
        unseen = np.isin(kth["label"], UNSEEN_MATERIALS)
        found.append(np.array([true, *judged, right, probabilities.max(axis=1), unseen])[:, ~train])
    true, estimate, novel, right, confidence, unseen = np.hstack(found)

    def row(title: str, rows: Array, ratio: bool = True) -> list[str]:
        estimates = "{1:.2f} ({0:.2f} to {2:.2f})".format(*2 ** np.quantile(estimate[rows], [0.1, 0.5, 0.9]))
        rates = percents([each[rows].mean() for each in (right, confidence, novel)])
        return [title, estimates * ratio, f"{np.abs(estimate - true)[rows].mean():.2f}", *rates]

    rows = [row(f"{2.0**step:.2f}", true == step) for step in (-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2)]
    rows += [row("All 72 pairs", true != 0, False), row("Foil and corduroy alone", unseen > 0, False)]
    header = "True magnification", "Estimate: median (10% to 90%)", "Mean error, octaves", "Accuracy"
    return table([*header, "Mean confidence", "Novel"], rows)


def on_tissue(sets: Sets) -> str:
    tissue, features = sets.laryngeal, ladder_features(sets.laryngeal)
    folds = [(fold, fit("ladder", features[~fold], tissue.labels[~fold])) for fold in tissue.parts("fold")]

    def held_out(queries: Matrix) -> tuple[Matrix, Array, Array]:
        probabilities, (magnification, novelty) = np.zeros((len(queries), 4)), np.zeros((2, len(queries)))
        for fold, fitted in folds:
            probabilities[fold] = fitted.predict([queries[fold]])[0]
            magnification[fold] = fitted.members[0].magnification(LADDER, queries[fold])
            novelty[fold] = fitted.members[0].judge(LADDER, queries[fold])[2]
        return probabilities, magnification, novelty > 1

    rows, sources = [], as_sources(list(tissue["image"]), None)
    for zoom in ZOOMS:
        probabilities, magnification, novel = held_out(describe("ladder", [Zoomed(s, zoom).read() for s in sources]))
        right = probabilities.argmax(axis=1) == tissue.labels
        rates = [*(right[label].mean() for label in tissue.parts("label")), right.mean(), probabilities.max(1).mean()]
        rows.append([zoom, *percents([*rates, novel.mean()]), f"{np.median(magnification):.2f}"])
    header = ["Zoom", *np.unique(tissue["label"]), "All", "Mean confidence", "Novel", "Median magnification"]

    right = held_out(features)[0].argmax(axis=1) == tissue.labels
    by_fold = percents([right[fold].mean() for fold, _ in folds])
    member = folds[0][1].members[0]
    strange = percents([np.mean(member.judge(LADDER, ladder_features(of))[2] > 1) for of in (sets.kth, sets.curet)])
    return f"{table(header, rows)}\n\nBy fold: {by_fold}. Novel to a laryngeal model, KTH-TIPS and CUReT: {strange}."


def scaling(sets: Sets) -> str:
    def crops(of: Set, count: int) -> tuple[Matrix, Array]:
        rng = np.random.default_rng(0)
        picks, corners = rng.integers(len(of.labels), size=count), rng.integers(72, size=(count, 2))
        images = [image[y : y + 128, x : x + 128] for image, (y, x) in zip(of["image"][picks], corners, strict=True)]
        return describe("ladder", images), of.labels[picks]

    rows, (features, labels) = [], crops(sets.curet, 20_000)
    for count in 200, 2_500, 5_000, 10_000, 20_000:
        tracemalloc.start()
        started = time.process_time()
        fit("ladder", features[:count], labels[:count])
        seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{count:,}", *map(figure, (seconds, features[:count].nbytes / 1e6, peak / 1e6))])
    return table(["Patches", "Fit, s", "Features, MB", "Fit's peak beyond those, MB"], rows)


def main() -> None:
    own = {each.__name__: each for each in (ablation, classifiers, across_scales, on_tissue, scaling)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ladder_study", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=[*own, "picture"], help="by default, everything")
    parser.add_argument("--picture", type=Path, default=Path("ladder.png"), help="where to draw it")
    options = parser.parse_args()
    sets = Sets.under(options.data)
    sections = {name: partial(each, sets) for name, each in own.items()} | {"picture": partial(draw, options.picture)}
    cv2.setNumThreads(0)
    for name in options.only or sections:
        with threadpool_limits(1):
            print(f"## {name}\n\n{sections[name]()}\n", flush=True)


if __name__ == "__main__":
    main()
