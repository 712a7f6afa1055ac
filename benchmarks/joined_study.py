"""`ladder+dinov2` beside its parts, for docs/results.md: `python -m benchmarks.joined_study DATA_FOLDER`."""

import argparse
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import ttest_1samp
from threadpoolctl import threadpool_limits

from benchmarks.ladder_sets import COLUMNS, Set, Sets, percents
from benchmarks.markdown import table
from villi.arrays import Array, Image, Indices, Matrix
from villi.data.collection import as_sources
from villi.descriptors.extractor import Extractor
from villi.descriptors.joined import split_joined
from villi.descriptors.measure import measure
from villi.descriptors.registry import JOINED, create
from villi.model.ensemble import Ensemble
from villi.study.intervals import clustered_ratio

DEVELOPMENT = {  # of these sets, all that the choice of design saw
    "kth-tips": "image.str.contains('_im_[13579]_')",
    "laryngeal": "fold < 3",
    "curet-scale": "split == 'train'",
}
PARTS = ("ladder", "dinov2-layers")
AVERAGED = " and ".join(PARTS)  # the mean of their probabilities
RUN = 9  # neighbouring rows of a table that count as one case; in KTH-TIPS, a material at one distance
FEW, DRAWS = (2, 10), 10  # images a class, and how often they are drawn

type Trial = tuple[Set, Indices, Indices]  # rows to learn from, and rows to score


def compressed(image: Image) -> Image:
    stored = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 30])[1]
    return cv2.imdecode(stored, cv2.IMREAD_COLOR)[..., ::-1]


CHANGES: dict[str, Callable[[Image], Array]] = {
    "Noise, 8 of 255": lambda image: image + np.random.default_rng(image.sum()).normal(0, 8, image.shape),
    "Half the exposure": lambda image: image / 2,
    "Red × 1.12, blue × 0.85": lambda image: image * [1.12, 1, 0.85],
    "Sharpened": lambda image: 2.5 * image - 1.5 * cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5),
    "JPEG, quality 30": compressed,
}


def measured(method: str, images: Sequence[Image]) -> Matrix:
    return measure([Extractor(create(method))], as_sources(list(images)), jobs=None)[0]


@cache
def features_of(method: str, of: Set, rows: tuple[int, ...] | None = None, change: str | None = None) -> Matrix:
    """Of the whole set as it is, or of some rows after a change. The joined method's hold those of its parts."""
    if method in PARTS:
        return split_joined(features_of(JOINED, of, rows, change))[2 * PARTS.index(method)]
    if change is None:
        return measured(method, of["image"])
    changed = map(CHANGES[change], of["image"][list(rows)])
    return measured(method, [np.rint(image).clip(0, 255).astype(np.uint8) for image in changed])


def hits(name: str, trial: Trial, changes: Sequence[str] = ()) -> Array:
    """Whether each tested image gets its class: a row as it is, and one after each change."""
    (of, train, test), methods = trial, name.split(" and ")
    known = [features_of(method, of, None, None) for method in methods]
    fitted = Ensemble.fit(
        tuple(map(create, methods)),
        [own[train] for own in known],
        of.labels[train],
        np.arange(len(train)),
        classes=of.labels.max() + 1,
        classifier=None,
        seed=0,
    )
    queries = [[own[test] for own in known]]
    queries += [[features_of(method, of, tuple(test), change) for method in methods] for change in changes]
    return np.array([fitted.predict(each)[0].argmax(axis=1) for each in queries]) == of.labels[test]


def protocols(sets: Sets) -> list[list[Trial]]:
    """The trials behind each of COLUMNS. Where CUReT's test views are left out, its closer views stand in."""
    kth, tissue, curet = sets.kth, sets.laryngeal, sets.curet
    scales, far = list(kth.parts("scale")), (curet["split"] == "train") & (curet["scale"] == 1)
    test = curet["split"] == "test"
    masks = [
        [(kth, scale, ~scale) for scale in scales],
        [(kth, scales[0], scales[-1]), (kth, scales[-1], scales[0])],
        [(tissue, ~fold, fold) for fold in tissue.parts("fold")],
        [(curet, far, test if test.any() else ~far)],
    ]
    return [[(of, np.flatnonzero(train), np.flatnonzero(test)) for of, train, test in own] for own in masks]


def cases(trials: Sequence[Trial]) -> Indices:
    return np.concatenate([of.rows.index[test] // RUN for of, _, test in trials])


def with_interval(differences: Array) -> str:
    """Their mean in points, with Student's 95% interval."""
    low, high = ttest_1samp(differences, 0).confidence_interval() if differences.any() else (0, 0)
    return f"{100 * differences.mean():+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def accuracy(sets: Sets) -> str:
    columns = []
    for trials in protocols(sets):
        right = [np.concatenate([hits(name, trial)[0] for trial in trials]) for name in (*PARTS, JOINED)]
        estimates = [clustered_ratio(own, 1, cases(trials)) for own in right]
        cells = ["{} ({}–{})".format(*percents([each.value, each.low, each.high])) for each in estimates]
        gains = right[-1].astype(int) - max(right[:-1], key=np.mean)
        _, case, sizes = np.unique(cases(trials), return_inverse=True, return_counts=True)
        columns.append([*cells, with_interval(np.bincount(case, gains) / sizes.mean())])
    names = [*(f"`{name}`" for name in (*PARTS, JOINED)), "Its lead over the better part"]
    return table(["Method", *COLUMNS], zip(names, *columns, strict=True))


def few_images(sets: Sets) -> str:
    """The mean over the three sets. Each draw takes its images from the next of a set's training parts."""
    across, _, *others = protocols(sets)

    def drawn(trials: Sequence[Trial], count: int, seed: int) -> list[float]:
        of, train, test = trials[seed % len(trials)]
        shuffled = np.random.default_rng(seed).permutation(train)
        few = np.concatenate([shuffled[of.labels[shuffled] == label][:count] for label in np.unique(of.labels)])
        return [hits(name, (of, np.sort(few), test)).mean() for name in (*PARTS, JOINED)]

    rows = []
    for count in FEW:
        rates = np.array([[drawn(trials, count, seed) for seed in range(DRAWS)] for trials in (across, *others)])
        better = rates[np.arange(len(rates)), :, rates[..., :-1].mean(axis=1).argmax(axis=1)]  # in each set
        rows.append([count, *percents(rates.mean(axis=(0, 1))), with_interval((rates[..., -1] - better).mean(axis=0))])
    return table(["Images a class", *(f"`{name}`" for name in (*PARTS, JOINED)), "Lead"], rows)


def robustness(sets: Sets) -> str:
    """On every second patch of the last laryngeal fold."""
    tissue, train, test = protocols(sets)[2][-1]
    names = (*PARTS, AVERAGED, JOINED)
    rates = np.array([hits(name, (tissue, train, test[::2]), list(CHANGES)).mean(axis=1) for name in names])
    rows = zip(["None", *CHANGES, "Worst loss"], [*rates.T, rates[:, 0] - rates[:, 1:].min(axis=1)], strict=True)
    header = ["Their probabilities averaged" if name == AVERAGED else f"`{name}`" for name in names]
    return table(["Change", *header], [[title, *percents(own)] for title, own in rows])


def main() -> None:
    sections = {each.__name__: each for each in (accuracy, few_images, robustness)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.joined_study", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=sections, help="by default, everything")
    parser.add_argument("--develop", action="store_true", help="only the parts that a design may be chosen on")
    options = parser.parse_args()
    developed = Sets(*(Set(options.data / name, part) for name, part in DEVELOPMENT.items()))
    sets = developed if options.develop else Sets.under(options.data)
    for name in options.only or sections:
        with threadpool_limits(1):
            print(f"## {name}\n\n{sections[name](sets)}\n", flush=True)


if __name__ == "__main__":
    main()
