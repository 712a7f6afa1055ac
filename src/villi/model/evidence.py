"""What a model sees in a frame, place by place. Every verdict on a frame, and every lesion, follows from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from villi.arrays import Array, Image, Region, Vector
from villi.descriptors.extractor import Extractor
from villi.grids.view import Placement, nearest
from villi.model.pooling import Pooling, pooled
from villi.tissue import Tissue

RIM = 9  # places of the plane; a target keeps half of this from the edge of the scene


@dataclass(frozen=True, eq=False)
class Evidence:
    scores: Array  # rows × columns × classes over the placement's box; their softmax is the probabilities
    placement: Placement
    unusual: bool = False  # it is far from the training frames, as through another camera
    foreign: bool = False  # it is another kind of picture altogether

    @cached_property
    def clear(self) -> Region:
        """The places of the plane where a target may lie."""
        inner = cv2.erode(self.placement.scene.view(np.uint8), np.ones((RIM, RIM), np.uint8), borderValue=0)
        return inner.view(np.bool_) & self.placement.usable

    @cached_property
    def counted(self) -> Region:
        """The cells of the scores that a verdict rests on. There are none in a frame with too little tissue."""
        return nearest(self.clear, self.scores.shape) & self.placement.has_tissue

    @property
    def assessed(self) -> bool:
        return not self.foreign and bool(self.counted.any())

    def whole(self, healthy: int | None, share: float) -> Vector:
        """The frame's class scores: see `pooled`. NaN with too little tissue."""
        if not self.counted.any():
            return np.full(self.scores.shape[2], np.nan)
        return pooled(self.scores[self.counted].astype(np.float64), healthy, share)

    def within(self, region: Region) -> Vector:
        """The mean class scores over a region of the frame."""
        shares = cv2.resize(
            self.placement.cut(region).astype(np.float32), self.scores.shape[1::-1], None, 0, 0, cv2.INTER_AREA
        )
        return np.average(self.scores, axis=(0, 1), weights=shares + 1e-9)


class Mapper(ABC):
    """What turns a frame into evidence: a head on its grid, or a classifier of patches on its windows."""

    @property
    @abstractmethod
    def extractors(self) -> tuple[Extractor, ...]: ...

    @abstractmethod
    def evidence(self, image: Image, tissue: Tissue) -> Evidence: ...

    @abstractmethod
    def pooling(self, healthy: int | None) -> Pooling:
        """From the places of a map to the verdict on its frame."""

    def level(self, healthy: int | None) -> float:
        """The suspicion at which lesions are outlined. It is never above the threshold."""
        return self.pooling(healthy).threshold
