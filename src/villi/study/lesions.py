"""How well outlines and targets agree with the masks of lesions, at any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from villi.arrays import Array, Indices, Vector
from villi.data.truth import UNKNOWN
from villi.grids.view import nearest
from villi.model.pooling import suspicion
from villi.scanning.maps import HeatMap
from villi.study.intervals import Estimate, clustered_ratio

LEVELS, LOG_ODDS = 256, 16  # of suspicion, spaced evenly in log odds, by which pixels are counted
SPECK = 0.05  # of a frame's largest lesion; a smaller part of its mask is a slip of the pen
FALSE, UNCHECKED = -1, -2  # in place of the lesion that a target hits


@dataclass(frozen=True, eq=False)
class Tally:
    """One frame's candidate lesions against its truth. Areas are in the truth's pixels."""

    peaks: Vector  # of each candidate, the highest first; no higher than the frame's own suspicion
    areas: Vector
    overlaps: Vector
    hits: Indices  # the true lesion that its target lies in
    lesions: int
    lesion_area: int
    pixels: Array  # (healthy, lesion) × LEVELS

    @classmethod
    def of(cls, found: HeatMap, truth: Array) -> Tally:
        """`truth` holds class numbers over the whole frame, at any resolution."""
        healthy, placement = found.model.healthy, found.evidence.placement
        assert healthy is not None
        known, zoom = truth != UNKNOWN, np.divide(truth.shape, placement.shape)[::-1]
        diseased = known & (truth != healthy)
        _, parts, stats, _ = cv2.connectedComponentsWithStats(diseased.view(np.uint8))
        sizes = stats[1:, cv2.CC_STAT_AREA]
        real = np.append(False, sizes >= SPECK * sizes.max(initial=0))
        rows = []
        for lesion in found.candidates:
            inside = lesion.mask(truth.shape, tuple(zoom)) & known
            at = int((lesion.target.y + 0.5) * zoom[1]), int((lesion.target.x + 0.5) * zoom[0])
            hit = parts[at] if real[parts[at]] else FALSE if truth[at] == healthy else UNCHECKED
            rows.append((min(lesion.peak, found.odds), inside.sum(), (inside & diseased).sum(), hit))
        peaks, areas, overlaps, hits = np.reshape(rows, (-1, 4)).T
        odds = suspicion(found.evidence.scores, healthy)
        own = nearest(placement.cut(truth), odds.shape)
        levels = ((odds / LOG_ODDS + 1) * LEVELS / 2).clip(0, LEVELS - 1).astype(np.intp) + LEVELS * (own != healthy)
        pixels = np.bincount(levels[found.evidence.counted & (own != UNKNOWN)], minlength=2 * LEVELS).reshape(2, -1)
        return cls(
            peaks, areas, overlaps, hits.astype(np.intp), int(real.sum()), int(diseased.sum()), pixels.astype(np.uint16)
        )

    def counts(self, threshold: float) -> tuple[Any, ...]:
        """Dice, IoU, lesions found, false targets, whether there is a target, and whether the first is a hit."""
        kept = self.peaks > threshold
        overlap, total, hits = self.overlaps[kept].sum(), self.areas[kept].sum() + self.lesion_area, self.hits[kept]
        dice, iou = 2 * overlap / (total or 1), overlap / (total - overlap or 1)
        return dice, iou, len(set(hits[hits > 0])), np.sum(hits == FALSE), kept.any(), np.any(hits[:1] > 0)


@dataclass(frozen=True, eq=False)
class MapScore:
    """One method's tallies, on frames that it has not seen."""

    name: str
    tallies: Sequence[Tally]
    thresholds: Sequence[float]  # one a frame
    patients: Indices

    @property
    def diseased(self) -> Array:
        return np.array([tally.lesions > 0 for tally in self.tallies])

    def figures(self) -> dict[str, Estimate]:
        """Dice and IoU are means over the frames that have a lesion."""
        counts = [tally.counts(threshold) for tally, threshold in zip(self.tallies, self.thresholds, strict=True)]
        dice, iou, found, false, targeted, first = np.transpose(counts)
        ill, lesions = self.diseased, [tally.lesions for tally in self.tallies]
        ratios = {
            "dice": (dice, ill),
            "iou": (iou, ill),
            "lesion_sensitivity": (found, lesions),
            "lesions_with_a_target": (targeted * ill, ill),
            "hit_rate": (first, targeted * ill),
            "healthy_frames_with_a_target": (targeted * ~ill, ~ill),
        }
        figures = {name: clustered_ratio(*pair, self.patients) for name, pair in ratios.items()}
        return figures | {"false_targets_per_frame": clustered_ratio(false, 1, self.patients, share=False)}

    def pixel_auc(self) -> float:
        healthy, lesion = np.sum([tally.pixels for tally in self.tallies], axis=0, dtype=np.float64)
        pairs = healthy.sum() * lesion.sum()
        return float(lesion @ (np.cumsum(healthy) - healthy / 2) / pairs) if pairs else np.nan

    def froc(self, points: int = 40) -> list[tuple[float, Estimate]]:
        """False targets a frame, and the share of lesions that are found, as the threshold falls."""
        peaks = np.concatenate([[-np.inf], *(tally.peaks for tally in self.tallies)])
        lesions, curve = [tally.lesions for tally in self.tallies], []
        for threshold in np.unique(np.quantile(peaks, np.linspace(0, 1, points), method="lower"))[::-1]:
            found, false = np.transpose([tally.counts(threshold)[2:4] for tally in self.tallies])
            curve.append((float(false.mean()), clustered_ratio(found, lesions, self.patients)))
        return curve
