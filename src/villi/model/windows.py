"""Map a frame with a classifier of patches: judge overlapping windows, and blend their verdicts."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from villi.arrays import Array, Image, Indices, Matrix, Region, Vector
from villi.data.dataset import Box
from villi.data.pixels import as_pixels
from villi.descriptors.extractor import Extractor, extract_all
from villi.descriptors.sample import Sample
from villi.errors import VilliError
from villi.grids.view import PLANE, Placement, nearest, painted_over
from villi.model.calibration import best_sharpness, softmax
from villi.model.classifier import even_weights
from villi.model.evidence import Evidence, Mapper
from villi.model.pooling import FALSE_ALARMS, Pooling
from villi.model.predictor import Predictor
from villi.model.resolution import Resized
from villi.tissue import Cause, Tissue
from villi.transforms.windows import Axis, shares, window_boxes

LEAST_USABLE = 0.5  # of a window
MOST_WINDOWS = 10_000  # of one frame; a 4K frame holds 8,000 of 64 px
SMALLEST_FIT = 0.9  # of a window's side; an image this small is still one window, as patches vary a little
FOREIGN = 1.3  # the novelty past which a window has no say; many straddle two tissues, unlike any patch
CELLS = 16  # of the map, along a window's side
SUREST = 1e-4  # no window counts as surer than this of a class's absence
BLUR = 3.0  # cells; it takes out the steps between windows
DOUBT = 0.1  # of a window's weight, for the frame's mean; so the rim of a lone window holds no peak
LEAST_ODDS = 1.5  # a target is at least this many times likelier to be diseased than a place without evidence


@dataclass(frozen=True, eq=False)
class Blending:
    """What held-out patients taught about a classifier's windows."""

    sharpness: float
    contrast: float  # the weight against a frame's mean evidence, since a patient's tint shifts all of it
    offsets: Vector  # one a class
    thresholds: Vector  # the probability that a target must reach, for each class that may be named the healthy one

    @classmethod
    def fit(cls, probabilities: Matrix, labels: Indices, groups: Indices, prevalence: Vector) -> Self:
        """From held-out patches, whose probabilities took the classes to be as common as `prevalence`."""
        priors = np.log(prevalence + SUREST)
        scores, classes = np.log(probabilities + SUREST) - priors, len(prevalence)
        sharpness = best_sharpness(scores, labels, even_weights(labels, groups))
        doubts, thresholds = 1 - softmax(sharpness * scores), np.full(classes, 1 - 1 / (1 + LEAST_ODDS * (classes - 1)))
        for label in np.unique(labels):
            thresholds[label] = max(thresholds[label], np.quantile(doubts[labels == label, label], 1 - FALSE_ALARMS))
        return cls(sharpness, 0.0, -sharpness * priors, thresholds)


@dataclass(frozen=True, eq=False)
class WindowMapper(Mapper):
    predictor: Predictor
    window: int  # the side, in working pixels
    field_size: float | None  # the working resolution: pixels across the field of view
    blending: Blending

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return self.predictor.extractors

    def pooling(self, healthy: int | None) -> Pooling:
        if healthy is None:
            return Pooling()
        least = np.clip(self.blending.thresholds[healthy], 1e-9, 1 - 1e-9)
        return Pooling(threshold=float(np.log(least / (1 - least))))

    def evidence(self, image: Image, tissue: Tissue) -> Evidence:
        """A window speaks most for its middle, and hardly at all for its edges."""
        frame = Resized.of(image, tissue, self.field_size)
        placement = Placement.of(tissue, Box(0, 0, *tissue.causes.shape[::-1]))
        boxes, features = measure_windows(self.extractors, frame, self.window)
        if not len(boxes):
            return Evidence(
                np.zeros((1, 1, len(self.blending.offsets)), np.float32), _only(placement, np.zeros((1, 1), bool))
            )
        verdict = self.predictor.judge(features)
        usual = float(np.median(verdict.novelty))
        heard = ((verdict.novelty <= FOREIGN) | (usual > FOREIGN)).astype(np.float32)
        left, top, across, down = boxes.T
        height, width = frame.usable.shape
        rows, columns = _bells(top, down, height, self.window), _bells(left, across, width, self.window)
        logarithms = np.log(verdict.probabilities + SUREST).astype(np.float32)
        planes = np.column_stack([np.ones_like(heard), heard, heard[:, None] * logarithms])
        covered, weight, *sums = ((rows.T * plane) @ columns for plane in planes.T)
        blurred = [cv2.GaussianBlur(plane, (0, 0), BLUR, borderType=cv2.BORDER_CONSTANT) for plane in (weight, *sums)]
        values = (np.dstack(blurred[1:]) + DOUBT * heard @ logarithms / heard.sum()) / (blurred[0] + DOUBT)[..., None]
        judged, blending = weight > covered / 2, self.blending
        mean = values[judged].sum(axis=0) / max(1, judged.sum())
        scores = blending.sharpness * (values - blending.contrast * mean) + blending.offsets
        return Evidence(_fitted(scores), _only(placement, judged), usual > 1, usual > FOREIGN)


def measure_windows(extractors: tuple[Extractor, ...], frame: Resized, size: int) -> tuple[Indices, list[Matrix]]:
    """The boxes of the windows, overlapping by half, that show enough usable tissue, and their features.

    A method that can share its pixel work among windows does so. The others measure lone crops.
    """
    height, width = frame.usable.shape
    boxes, found = window_boxes(Axis.of(height, size, size // 2), Axis.of(width, size, size // 2)), {}
    if len(boxes) > MOST_WINDOWS:
        raise VilliError(
            f"the image is {width}×{height} px at the model's resolution, which is over {MOST_WINDOWS:,} "
            f"windows of {size} px; shrink it or cut it up"
        )
    if min(height, width) < SMALLEST_FIT * size or shares(frame.usable, boxes).max() < LEAST_USABLE:
        return boxes[:0], []
    if sharing := [each for each in extractors if hasattr(each.method, "measure_windows")]:
        sample = Sample(as_pixels(painted_over(frame.image, frame.usable)))
        sample.inside = frame.usable
        for extractor in sharing:
            boxes, found[extractor] = extractor.method.measure_windows(sample, size, size // 2)  # type: ignore[attr-defined]
    kept = shares(frame.usable, boxes) >= LEAST_USABLE
    boxes, found = boxes[kept], {extractor: features[kept] for extractor, features in found.items()}
    if lone := [each for each in extractors if each not in found]:
        measured = list(extract_all(lone, (as_pixels(frame.crop(Box(*box))) for box in boxes.tolist())))
        found |= {each: np.array([row[place] for row in measured]) for place, each in enumerate(lone)}
    return boxes, [found[extractor] for extractor in extractors]


def _bells(starts: Indices, lengths: Indices, side: int, size: int) -> Matrix:
    """Windows × cells along one side. Bells that overlap by half add up to one."""
    cells = max(1, round(side * CELLS / size))
    along = ((np.arange(cells) + 0.5) * side / cells - starts[:, None]) / lengths[:, None]
    return (np.sin(np.pi * along) ** 2 * ((along > 0) & (along < 1))).astype(np.float32)


def _fitted(scores: Array) -> Array:
    """With no more cells than the plane has places."""
    return nearest(scores.astype(np.float32), tuple(min(side, PLANE) for side in scores.shape[:2]))


def _only(placement: Placement, judged: Region) -> Placement:
    causes = np.where(nearest(judged, (PLANE, PLANE)), placement.causes, np.uint8(Cause.OUTSIDE))
    return replace(placement, causes=causes)
