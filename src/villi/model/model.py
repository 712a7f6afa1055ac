"""A fitted model: from images to classes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from villi import tissue
from villi.arrays import Array, Image, Indices, Matrix, Region, Vector
from villi.data.collection import Images, as_sources, check_length
from villi.data.names import find_class
from villi.data.outputs import output_file
from villi.data.pixels import Pixels, as_pixels
from villi.data.sources import Readable, Source, load
from villi.descriptors.extractor import LARGEST_BATCH, extract_all
from villi.descriptors.measure import measure, or_raise
from villi.descriptors.registry import recipe_name
from villi.errors import VilliError, located
from villi.jobs import run, run_batches
from villi.model.calibration import softmax
from villi.model.folds import by_first_appearance
from villi.model.frames import TissueOf, is_masked, view_of
from villi.model.knn import Knn
from villi.model.patients import patient_probabilities
from villi.model.predictor import Predictor, Verdict
from villi.model.windows import judge_windows
from villi.tissue.planes import LARGEST_PATCH

BATCH = 512  # images classified at a time


@dataclass(frozen=True, eq=False)
class MapCalibration:
    """What held-out patients taught about the model's maps."""

    sharpness: float
    contrast: float  # the weight against a frame's mean evidence, since a patient's tint shifts all of it
    offsets: Vector  # one a class
    thresholds: Vector  # what a target must reach, for each class that may be named the healthy one
    scanned: bool  # whether it rests on scanned frames, and not on lone patches

    def probabilities(self, evidence: Array, mean: Vector) -> Array:
        """From … × classes log probabilities, and their mean over the frame."""
        scores = self.sharpness * (evidence - self.contrast * mean) + self.offsets
        return softmax(scores.reshape(-1, len(self.offsets)).astype(np.float32)).reshape(evidence.shape)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """What `villi.load` gives. Images are arrays or file names, as for the estimators."""

    classes_: Array  # as scikit-learn names them; the columns of `predict_proba`
    predictor: Predictor  # of images like those that it was trained on
    frames: bool = False  # whether those were whole frames, of which the usable tissue was measured
    field_size: float | None = None  # the working resolution: pixels across the field of view
    window: int | None = None  # the side of the windows that it scans with, in working pixels
    window_predictor: Predictor | None = None  # where the training images were not that size themselves
    calibration: MapCalibration | None = None
    healthy: int | None = None
    synthetic: bool = False
    performance: Mapping[str, Any] = field(default_factory=dict)  # on held-out patients

    def __repr__(self) -> str:
        return f"<villi model: {self.name}, for {', '.join(self.labels)}{' (synthetic)' * self.synthetic}>"

    @property
    def name(self) -> str:
        return recipe_name(self.predictor.ensemble.recipe)

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.classes_.tolist()]

    @property
    def scanner(self) -> Predictor:
        """The predictor of windows."""
        return self.window_predictor or self.predictor

    @property
    def threshold(self) -> float:
        """The probability of disease that a target must reach. NaN for a model that picks none."""
        if self.calibration is None or self.healthy is None:
            return math.nan
        return float(self.calibration.thresholds[self.healthy])

    @property
    def prevalence(self) -> Vector:
        """How common the probabilities take each class to be: equally, or for k-NN as in training."""
        ensemble, shares = self.predictor.ensemble, np.zeros(len(self.classes_))
        for member in ensemble.members:
            counts = np.bincount(member.labels) if isinstance(member, Knn) else np.ones(len(ensemble.order))
            shares[ensemble.order] += counts / counts.sum()
        return shares / shares.sum()

    def class_number(self, label: str) -> int:
        """The column of the class that a label names, in any of its spellings."""
        if (found := find_class(label, self.labels)) is None:
            raise VilliError(f"the model has no class {label!r}; its classes are {', '.join(self.labels)}")
        return self.labels.index(found)

    def predict_proba(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Matrix:
        """Images × classes."""
        sources = as_sources(images, masks)
        rows = [or_raise(verdict).probabilities for verdict in self.judge(sources, jobs=jobs)]
        for source, row in zip(sources, rows, strict=True):
            if np.isnan(row).any():
                raise VilliError(f"{source}: it shows too little usable tissue to judge")
        return np.concatenate(rows)

    def predict(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Array:
        """The likeliest class of each image, however unlike the training images it is: see `assessed`."""
        return self.classes_[self.predict_proba(images, masks, jobs=jobs).argmax(axis=1)]

    def assessed(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Array:
        """False for each image that has too little usable tissue, or is unlike anything in training."""
        verdicts = self.judge(as_sources(images, masks), jobs=jobs)
        return np.concatenate([or_raise(verdict).familiar for verdict in verdicts])

    def magnification(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Vector:
        """How much larger each image shows the tissue than the training images did. It needs `ladder`."""
        ensemble = self.predictor.ensemble
        for extractor, member in zip(self.predictor.extractors, ensemble.members, strict=True):
            if hasattr(member, "magnification"):
                sources = [self.framed(source) for source in as_sources(images, masks)]
                return member.magnification(extractor.method, measure([extractor], sources, jobs=jobs)[0])
        raise VilliError(f"only ladder, with its own classifier, tells magnification; this model is {self.name}")

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file. To replace anything but an unchanged model that was saved there, give `overwrite`."""
        from villi.model.file import write_model

        with output_file(path, "train", overwrite=overwrite) as output:
            write_model(self, output.draft)

    def framed(self, source: Readable) -> Readable:
        """The source as the training images were measured."""
        return TissueOf(source, self.field_size) if self.frames and self.field_size else source

    def judge(
        self, sources: Sequence[Readable], *, ignore: Region | None = None, jobs: int | None, title: str | None = None
    ) -> Iterator[Verdict | VilliError]:
        """A verdict of one row for each image, whose probabilities are NaN if it shows too little tissue."""
        looks = run_batches(partial(self._looks, ignore), sources, LARGEST_BATCH, jobs=jobs, title=title, portable=True)
        while batch := list(islice(looks, BATCH)):
            measured = [each for each in batch if isinstance(each, list)]
            features = [np.stack(own) for own in zip(*measured, strict=True)]
            verdicts = iter(self.predictor.judge(features) if measured else ())
            yield from (next(verdicts) if isinstance(each, list) else each for each in batch)

    def _looks(self, ignore: Region | None, sources: list[Readable]) -> list[list[Vector] | Verdict | VilliError]:
        return list(extract_all(self.predictor.extractors, (self._look(source, ignore) for source in sources)))

    def _look(self, source: Readable, ignore: Region | None) -> Pixels | Verdict | VilliError:
        """An image's pixels if it is of the kind that was trained on, and else its windows' verdict."""
        try:
            with located(source):
                image = source.read()
                if self.window is not None and self._is_other_kind(image):
                    view = view_of(image, self.field_size, ignore)
                    return self._pooled(judge_windows(self.scanner, view, self.window).verdict)
                if self.frames:
                    if not (view := view_of(image, self.field_size, ignore)).has_tissue:
                        return self._no_tissue()
                    image = view.whole()
                return as_pixels(image)
        except VilliError as error:
            return error.detached()

    def _is_other_kind(self, image: Image) -> bool:
        """A cut patch before a model of frames, or a frame before a model of patches."""
        side = max(image.shape[:2], default=0)
        if self.frames:
            return side <= LARGEST_PATCH and not tissue.is_frame(image)
        may_be_frame = side > LARGEST_PATCH or (self.field_size is not None and side > (self.window or 0))
        return may_be_frame and not is_masked(image) and tissue.is_frame(image)

    def _pooled(self, windows: Verdict) -> Verdict:
        """Windows make a frame's verdict as images make a patient's."""
        if not len(windows.familiar):
            return self._no_tissue()
        familiar = windows.familiar.mean() >= 0.5
        counted = windows.probabilities[windows.familiar if familiar else slice(None)]
        pooled = patient_probabilities(counted, np.zeros(len(counted), np.intp), self.healthy)
        return Verdict(pooled, pooled, np.array([familiar]))

    def _no_tissue(self) -> Verdict:
        unknown = np.full((1, len(self.classes_)), np.nan)
        return Verdict(unknown, unknown, np.array([False]))


def digest_order(sources: Sequence[Source], jobs: int | None) -> tuple[Indices, Indices, float]:
    """An order of the images that depends on their pixels alone, a number that copies share, and a usual side."""

    def facts(source: Source) -> tuple[str, float]:
        pixels = load(source)
        return pixels.digest.hex(), math.sqrt(pixels.stored[..., 0].size)

    digests, sides = map(np.array, zip(*run(facts, sources, jobs=jobs), strict=True))
    return np.argsort(digests, kind="stable"), by_first_appearance(digests)[0], float(np.median(sides))


def numbered(values: ArrayLike, what: str, images: int) -> tuple[Array, Indices]:
    """The distinct labels or groups, sorted, and each image's place among them."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise VilliError(f"the {what} have shape {array.shape}; give a flat list with one for each image")
    check_length(array, what, images)
    for index, value in enumerate(array.tolist()):
        if not isinstance(value, str | int | float) or value != value:
            raise VilliError(f"the {what} hold {value!r} for image {index}; expected text or a number")
    return np.unique(np.array(array.tolist()), return_inverse=True)
