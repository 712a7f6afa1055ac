"""Judge the overlapping windows of a frame."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Image, Indices, Matrix
from villi.data.dataset import Box
from villi.data.pixels import as_pixels
from villi.descriptors.extractor import Extractor, extract_all
from villi.descriptors.sample import Sample
from villi.errors import VilliError
from villi.model.frames import View
from villi.model.predictor import Predictor, Verdict
from villi.tissue.planes import LARGEST_PATCH, resized
from villi.transforms.masks import fill_outside
from villi.transforms.windows import Axis, shares, window_boxes

LEAST_USABLE = 0.5  # of a window
MOST_WINDOWS = 10_000  # of one frame; a 4K frame holds 8,000 of 64 px
COARSE = 4  # times smaller is the copy on which the outside is filled
SMALLEST_FIT = 0.9  # of a window's side; an image this small is still one window, as patches vary a little


@dataclass(frozen=True, eq=False)
class Windows:
    boxes: Indices  # windows × (x, y, width, height), in working pixels
    verdict: Verdict


def window_for(side: float) -> int | None:
    """The window that a model of images this large may scan with. None if they are too large to be patches."""
    return round(side) if side <= LARGEST_PATCH else None


def judge_windows(predictor: Predictor, view: View, size: int) -> Windows:
    """The windows of this side, overlapping by half, that show enough usable tissue."""
    boxes, features = measure_windows(predictor.extractors, view, size)
    if len(boxes):
        return Windows(boxes, predictor.judge(features, windows=True))
    nothing = np.zeros((0, predictor.ensemble.classes))
    return Windows(boxes, Verdict(nothing, nothing, np.zeros(0, np.bool_)))


def measure_windows(
    extractors: tuple[Extractor, ...], view: View, size: int, choose: Callable[[Indices], Indices] | None = None
) -> tuple[Indices, list[Matrix]]:
    """The boxes of the usable windows, or of those that `choose` picks among them, and their features.

    A method that can share its pixel work among windows does so. The others measure lone crops.
    """
    height, width = view.usable.shape
    if min(height, width) < SMALLEST_FIT * size:
        return np.zeros((0, 4), np.intp), []
    boxes, found = window_boxes(Axis.of(height, size, size // 2), Axis.of(width, size, size // 2)), {}
    if len(boxes) > MOST_WINDOWS:
        raise VilliError(
            f"the image is {width}×{height} px at the model's resolution, which is over {MOST_WINDOWS:,} "
            f"windows of {size} px; shrink it or cut it up"
        )
    sharing = [each for each in extractors if hasattr(each.method, "measure_windows")]
    if sharing and shares(view.usable, boxes).max() >= LEAST_USABLE:
        sample = Sample(as_pixels(_filled(view)))
        sample.inside = view.usable
        for extractor in sharing:
            boxes, found[extractor] = extractor.method.measure_windows(sample, size, size // 2)  # type: ignore[attr-defined]
    kept = np.flatnonzero(shares(view.usable, boxes) >= LEAST_USABLE)
    kept = kept if choose is None else kept[choose(boxes[kept])]
    boxes, found = boxes[kept], {extractor: features[kept] for extractor, features in found.items()}
    if lone := [each for each in extractors if each not in found]:
        measured = list(extract_all(lone, (as_pixels(view.crop(Box(*box))) for box in boxes.tolist())))
        found |= {each: np.array([row[place] for row in measured]) for place, each in enumerate(lone)}
    return boxes, [found[extractor] for extractor in extractors]


def _filled(view: View) -> Image:
    """The image, continued smoothly past its usable tissue. Being smooth, that is worked out on a small copy."""
    if view.usable.all():
        return view.image
    usable, size = view.usable.view(np.uint8), view.usable.shape[::-1]
    planes = cv2.bitwise_and(view.image, view.image, mask=usable), usable * np.uint8(255)
    known, weights = (resized(each, 1 / COARSE).astype(np.float32) for each in planes)
    means = np.atleast_3d(known) * (255 / np.maximum(weights, 1))[..., None]
    coarse = fill_outside(means.clip(0, np.iinfo(view.image.dtype).max), weights > weights.max() / 2)
    return cv2.copyTo(view.image, usable, cv2.resize(coarse.astype(view.image.dtype), size))
