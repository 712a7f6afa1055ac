"""A frame's map: its lesions, their outlines, and a biopsy target in each."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from villi.arrays import Array, Image, Plane, Region, Vector
from villi.errors import VilliError
from villi.grids.view import PLANE, middles
from villi.model.calibration import probability, softmax
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.model.pooling import suspicion
from villi.tissue import Cause, Tissue, find_tissue

SUBPIXEL = 4  # bits of an outline's fraction that are drawn


@dataclass(frozen=True)
class Target:
    """A place to take a biopsy, in the frame's own pixels."""

    x: int
    y: int
    label: str  # the lesion's class
    probability: float  # the lesion's highest, that the tissue is not healthy


@dataclass(frozen=True, eq=False)
class Lesion:
    outline: Array  # N × (x, y), in the frame's own pixels
    area: float  # in those pixels
    target: Target
    peak: float  # the log odds behind the target's probability

    @property
    def label(self) -> str:
        return self.target.label

    def mask(self, shape: tuple[int, ...], zoom: tuple[float, float] = (1, 1)) -> Region:
        """In a copy of the frame that is resized by `zoom` across and down."""
        points = np.rint(((self.outline + 0.5) * zoom - 0.5) * 2**SUBPIXEL).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [points], 1, shift=SUBPIXEL).view(np.bool_)


@dataclass(frozen=True, eq=False, repr=False)
class HeatMap:
    """Its planes are in the frame's own pixels, and NaN where nothing was assessed. They are made when asked for."""

    evidence: Evidence
    model: Fitted

    def __repr__(self) -> str:
        return f"<villi heat map: {self.coverage:.0%} assessed, targets {self.targets}>"

    @property
    def classes(self) -> list[str]:
        return self.model.labels

    @property
    def unusual(self) -> bool:
        """Whether the frame is far from those in training, as through another camera."""
        return self.evidence.unusual

    @property
    def coverage(self) -> float:
        """The share of the scene that was assessed. The black surround, panels and text are no part of it."""
        return self.evidence.placement.coverage if self.evidence.assessed else 0.0

    @property
    def threshold(self) -> float:
        return self.model.threshold

    @cached_property
    def score(self) -> float:
        """The frame's suspicion, on the map's scale. It has lesions just where this is over the threshold."""
        return probability(self.odds) if np.isfinite(self.odds) else np.nan

    @cached_property
    def regions(self) -> list[Lesion]:
        """The lesions, the most suspicious first. There may well be none."""
        least = self.model.scanner.pooling(self.model.healthy).threshold
        return [each for each in self.candidates if each.peak > least] if self.odds > least else []

    @property
    def targets(self) -> list[Target]:
        return [lesion.target for lesion in self.regions]

    @cached_property
    def lesions(self) -> Region:
        """H×W: inside the outlines."""
        shape = self.evidence.placement.shape
        return np.any([np.zeros(shape, np.bool_), *(lesion.mask(shape) for lesion in self.regions)], axis=0)

    @cached_property
    def assessed(self) -> Region:
        """H×W: the usable tissue, and the highlights and shadows within lesions."""
        placement = self.evidence.placement
        shown = placement.pasted(placement.usable) | (placement.pasted(placement.scene) & self.lesions)
        return shown & self.evidence.assessed

    @property
    def probabilities(self) -> Array:
        """H×W×classes."""
        return np.dstack([self._in_frame(plane) for plane in np.moveaxis(self.plane, 2, 0)])

    @property
    def suspicion(self) -> Plane:
        """H×W: the probability that the tissue is not healthy."""
        if self.model.healthy is None:
            raise VilliError("the model does not know which class is healthy; name it with --healthy")
        return self._in_frame(1 - self.plane[..., self.model.healthy])

    @cached_property
    def plane(self) -> Array:
        """PLANE × PLANE × classes: the probabilities over the placement's box."""
        return softmax(np.dstack([_enlarged(each) for each in np.moveaxis(self.evidence.scores, 2, 0)]))

    @cached_property
    def candidates(self) -> list[Lesion]:
        """Every region that would be a lesion at a low enough threshold. Each is whole: it has no holes."""
        evidence, healthy = self.evidence, self.model.healthy
        if healthy is None or not evidence.assessed:
            return []
        cells, level = suspicion(evidence.scores, healthy), self.model.scanner.level(healthy)
        odds = _enlarged(cells)
        centres = np.ix_(*(middles(side, PLANE) for side in cells.shape))
        odds[centres] = cells  # so that the cells behind the frame's verdict are in its lesions
        inside = (odds > level) & (evidence.placement.causes < Cause.OUTSIDE.value)  # a lesion goes on under text
        found = []
        for contour in cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            filled = cv2.drawContours(np.zeros((PLANE, PLANE), np.uint8), [contour], 0, 1, cv2.FILLED).view(np.bool_)
            if (own := filled[centres] & evidence.counted).any():
                found.append(self._lesion(contour[:, 0], filled, odds, evidence.scores[own], float(cells[own].max())))
        return sorted(found, key=lambda lesion: -lesion.peak)

    def _lesion(self, contour: Array, filled: Region, odds: Plane, scores: Array, peak: float) -> Lesion:
        """The target is where the lesion is both sure and deep, and no highlight or shadow is in the way."""
        placement = self.evidence.placement
        depth = cv2.distanceTransform(np.pad(filled, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        merit = np.where(filled & self.evidence.clear, np.log1p(depth) + odds, -np.inf)
        x, y = np.rint(placement.in_frame(np.array(np.unravel_index(merit.argmax(), merit.shape)[::-1]))).tolist()
        shares: Vector = softmax(scores).sum(axis=0)
        shares[self.model.healthy] = -1
        target = Target(int(x), int(y), self.classes[shares.argmax()], probability(peak))
        area = np.count_nonzero(filled) * placement.box.width * placement.box.height / PLANE**2
        return Lesion(placement.in_frame(contour), area, target, peak)

    @cached_property
    def odds(self) -> float:
        """The frame's suspicion, as log odds."""
        if self.model.healthy is None or not self.evidence.assessed:
            return np.nan
        return float(suspicion(self.model.frame_scores(self.evidence), self.model.healthy))

    def _in_frame(self, plane: Plane) -> Plane:
        whole = self.evidence.placement.pasted(np.ascontiguousarray(plane))
        whole[~self.assessed] = np.nan
        return whole


def map_frame(model: Fitted, image: Image, ignore: Region | None = None, tissue: Tissue | None = None) -> HeatMap:
    """`tissue` is the frame's, where that is known already."""
    return HeatMap(model.scanner.evidence(image, tissue or find_tissue(image, ignore, whole=True)), model)


def _enlarged(cells: Plane) -> Plane:
    return cv2.resize(np.ascontiguousarray(cells, np.float32), (PLANE, PLANE), interpolation=cv2.INTER_CUBIC)
