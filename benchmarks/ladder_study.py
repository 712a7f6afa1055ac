"""The tables and the picture of docs/ladder.md: `python -m benchmarks.ladder_study DATA_FOLDER`."""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Sequence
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
from benchmarks.timing import best_times
from villi import synthetic
from villi.arrays import Array, Image, Matrix
from villi.data.collection import as_sources
from villi.data.pixels import as_pixels
from villi.descriptors.ladder import Ladder
from villi.descriptors.sample import Sample
from villi.model import rung_space, rungs
from villi.study.zoom import ZOOMS, Zoomed

LADDER = Ladder()
UNSEEN_MATERIALS = ["aluminium_foil", "corduroy"]
ladder_features = partial(features_of, "ladder")


def accuracy(sets: Sets, methods: Sequence[str]) -> str:
    rows = [[f"`{name}`", *sets.accuracies(partial(features_of, name), learner(name))] for name in methods]
    return table(["Method", *COLUMNS], rows)


def robustness(sets: Sets, methods: Sequence[str]) -> str:
    def turned(image: Image, degrees: float) -> Image:
        size = image.shape[1::-1]
        turn = cv2.getRotationMatrix2D([(side - 1) / 2 for side in size], degrees, 1)
        return cv2.warpAffine(image, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    def noisy(image: Image, deviation: float) -> Image:
        return (image / 255 + np.random.default_rng(image.sum()).normal(0, deviation / 255, image.shape)).clip(0, 1)

    def compressed(image: Image, quality: int) -> Image:
        stored = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return cv2.imdecode(stored, cv2.IMREAD_COLOR)[..., ::-1]

    changes: dict[str, Callable[[Image], Image]] = {
        "None": np.asarray,
        "Quarter turn": np.rot90,
        **{f"Turned by {degrees}°": partial(turned, degrees=degrees) for degrees in (20, 45)},
        **{f"Exposure × {gain}": partial(cv2.convertScaleAbs, alpha=gain) for gain in (0.6, 1.3)},
        **{f"Defocus, σ = {blur} px": partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=blur) for blur in (1, 2)},
        **{f"Noise, {level} of 255": partial(noisy, deviation=level) for level in (2, 5)},
        **{f"JPEG, quality {quality}": partial(compressed, quality=quality) for quality in (75, 40)},
    }
    tissue, columns = sets.laryngeal, []
    train, test = tissue["fold"] != 3, np.flatnonzero(tissue["fold"] == 3)[::2]
    for name in methods:
        predict = learner(name)(features_of(name, tissue)[train], tissue.labels[train])
        guesses = [predict(describe(name, list(map(change, tissue["image"][test])))) for change in changes.values()]
        columns.append(percents(np.mean(guesses == tissue.labels[test], axis=1)))
    return table(["Change", *(f"`{name}`" for name in methods)], zip(changes, *columns, strict=True))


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
        row("No sliding", change=patch.object(rungs, "PAIRINGS", rungs.PAIRINGS[..., rungs.SHIFTS == 0])),
        row("Votes for a class, without a place", change=patch.object(rung_space, "NEAR_PLACES", np.inf)),
        row("No covariances", "_with_", "_variance"),
        row("No contrast", "contrast"),
        row("No order of directions", "order"),
        row("No hue", "red_green", "green_blue"),
        row("No whitening", change=patch.object(rung_space, "SHRINKAGE", 1.0)),
        row("256 landmarks", change=patch.object(rung_space, "LANDMARKS", 256)),
    ]
    return table(["Design", *COLUMNS], rows)


def seeds(sets: Sets) -> str:
    found = [sets.accuracies(ladder_features, learner("ladder", seed=seed)) for seed in range(5)]
    return table(
        ["Seeds", *COLUMNS],
        [["0 to 4", *("{} to {}".format(*np.sort(each)[[0, -1]]) for each in np.array(found, float).T)]],
    )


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


def speed(sets: Sets) -> str:
    frame = synthetic.frame().image
    member = fit("ladder", ladder_features(sets.laryngeal), sets.laryngeal.labels).members[0]
    patches = [view.image for view in synthetic.study(patients=4, views=8)]

    def scan() -> None:
        features = LADDER.measure_windows(Sample(as_pixels(frame)), 128, 64)[1]
        member.judge(LADDER, features)

    lone, whole = best_times([partial(describe, "ladder", patches), scan], fewest=20)
    rows = [["A 128×128 colour patch", figure(1000 * lone / len(patches))]]
    return table(["Work", "ms"], [*rows, ["A 620×530 frame, measured and classified", figure(1000 * whole)]])


def main() -> None:
    compared = {each.__name__: each for each in (accuracy, robustness)}
    own = {each.__name__: each for each in (seeds, ablation, classifiers, across_scales, on_tissue, scaling, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ladder_study", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=[*compared, *own, "picture"], help="by default, everything")
    parser.add_argument("--methods", nargs="+", default=["ladder", "dinov2"], help="for the first two tables")
    parser.add_argument("--picture", type=Path, default=Path("ladder.png"), help="where to draw it")
    options = parser.parse_args()
    sets = Sets.under(options.data)
    sections = {name: partial(each, sets, options.methods) for name, each in compared.items()}
    sections |= {name: partial(each, sets) for name, each in own.items()} | {"picture": partial(draw, options.picture)}
    cv2.setNumThreads(0)
    for name in options.only or sections:
        with threadpool_limits(1):
            print(f"## {name}\n\n{sections[name]()}\n", flush=True)


if __name__ == "__main__":
    main()
