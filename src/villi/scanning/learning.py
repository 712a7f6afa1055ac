"""Learn windows from labelled frames, measured just as scanning measures them.

Patches are clean and central. Scanning also meets rims, folds and the edges of lesions, and so must training.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.data.pixels import SMALLEST_SIDE
from villi.descriptors.extractor import Extractor
from villi.errors import VilliError
from villi.jobs import run
from villi.model.frames import middles, resampled
from villi.model.predictor import Blind, Examples, Predictor
from villi.model.windows import measure_windows
from villi.scanning.marked import UNKNOWN, MarkedFrame
from villi.transforms.windows import shares

MOST_FRAMES = 1500
MOST_WINDOWS = 3000
MOST_FOR_RUNGS = 12_000  # its time grows only in proportion to them, and its maps go on improving
USUAL_WINDOW = 128  # the paper's patches
WINDOWS_ACROSS = 4  # the field of view is at least this many windows wide


@dataclass(frozen=True, eq=False)
class Lessons:
    """Labelled windows, with their features under each set of textons that a fold has learned."""

    examples: dict[tuple[Extractor, ...], Examples]
    places: Indices  # the training image that stands for each window's frame

    @property
    def labels(self) -> Indices:
        return next(iter(self.examples.values())).labels

    def fit(self, like: Predictor, images: Indices) -> Predictor | None:
        """On the windows of those training images, with the textons of `like`. None if they lack a class."""
        rows = np.flatnonzero(np.isin(self.places, images))
        if len(np.unique(self.labels[rows])) < len(like.ensemble.order):
            return None
        return self.examples[like.extractors].fit(rows)

    def hold_out(self, like: Blind) -> Blind | None:
        """The same fold, of windows. It learns from fewer than the model does, which errs on the modest side."""
        train, test = (np.flatnonzero(np.isin(self.places, rows)) for rows in (like.taught, like.rows))
        if not len(test) or len(np.unique(self.labels[train])) < 2:
            return None
        return self.examples[like.predictor.extractors].hold_out(_thinned(train, MOST_WINDOWS), test)


def usual_window(field_size: float) -> int:
    """A multiple of 16, so that windows which overlap by half fall on every method's grid."""
    return int(np.clip(field_size / WINDOWS_ACROSS // 16 * 16, SMALLEST_SIDE, USUAL_WINDOW))


def window_lessons(
    images: Examples,
    predictors: Sequence[Predictor],
    frames: Sequence[MarkedFrame],
    *,
    size: int,
    field_size: float | None,
    jobs: int | None,
    title: str | None,
) -> Lessons | None:
    """Measure windows of the frames for all the predictors at once. None if no frame gives one."""
    sets = list(dict.fromkeys(predictor.extractors for predictor in predictors))
    joint = tuple(
        Extractor(own[0].method, [book for each in own for book in each.textons]) for own in zip(*sets, strict=True)
    )
    by_rungs = {images.classifier or each.method.classifier for each in joint} == {"rungs"}
    frames = frames[:MOST_FRAMES]
    count = (MOST_FOR_RUNGS if by_rungs else MOST_WINDOWS) // len(frames)
    measured = run(partial(_measure, joint, size, field_size, count), frames, jobs=jobs, title=title)
    found = [(frame.place, *own) for frame, own in zip(frames, measured, strict=True) if own]
    if not found:
        return None
    places = np.concatenate([np.full(len(labels), place) for place, labels, _ in found])
    order = np.random.default_rng(images.seed).permutation(len(places))
    labels, places = np.concatenate([labels for _, labels, _ in found])[order], places[order]
    features = [np.concatenate(own)[order] for own in zip(*(own for *_, own in found), strict=True)]
    examples = {
        extractors: replace(
            images,
            extractors=extractors,
            features=[own[:, each.columns(book)] for each, own in zip(joint, features, strict=True)],
            labels=labels,
            groups=images.groups[places],
        )
        for book, extractors in enumerate(sets)
    }
    return Lessons(examples, places)


def _measure(
    extractors: tuple[Extractor, ...], size: int, field_size: float | None, count: int, frame: MarkedFrame
) -> tuple[Indices, list[Matrix]] | None:
    """Up to `count` windows, with their labels. A class with few windows keeps them all."""

    def chosen(boxes: Indices) -> Indices:
        labels = _labels(truth, boxes)
        classes = sorted(
            (np.flatnonzero(labels == label) for label in dict.fromkeys(frame.labels) if label != UNKNOWN), key=len
        )
        kept: list[int] = []
        for done, rows in enumerate(classes):
            kept += _thinned(rows, max(1, (count - len(kept)) // (len(classes) - done))).tolist()
        return np.sort(np.array(kept, np.intp))

    try:
        view = frame.view(field_size)
        truth = resampled(frame.truth(view.tissue.causes.shape), view.usable.shape)
        boxes, features = measure_windows(extractors, view, size, chosen)
    except VilliError:  # the frames behind a table of patches need not have travelled with it
        return None
    return (_labels(truth, boxes), features) if len(boxes) else None


def _labels(truth: Array, boxes: Indices) -> Indices:
    """A window has the class of most of its middle, which is where it counts in a map."""
    middle = np.hstack([boxes[:, :2] + boxes[:, 2:] // 4, boxes[:, 2:] // 2])
    labels = np.full(len(boxes), UNKNOWN)
    for label in range(truth.max() + 1):
        labels[shares(truth == label, middle) > 0.5] = label
    return labels


def _thinned(rows: Indices, count: int) -> Indices:
    return rows[middles(count, len(rows))] if len(rows) > count else rows
