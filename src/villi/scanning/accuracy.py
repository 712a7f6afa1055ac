"""How well maps and targets agree with the masks of lesions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from villi.arrays import Array
from villi.errors import located
from villi.jobs import run
from villi.scanning.maps import Scanner
from villi.scanning.marked import MarkedFrame
from villi.tissue import Cause

LEVELS = 4096  # of suspicion, spaced evenly in log odds, by which pixels are counted
LOG_ODDS = 16


@dataclass(frozen=True, eq=False)
class MapAccuracy:
    """Counts, which add up over frames."""

    pixels: Array  # (healthy, lesion) × (not assessed, then LEVELS), within the field of view
    frames: int
    lesion_frames: int
    targeted: int  # frames with a lesion and a target
    hits: int  # frames whose first target lies in a lesion
    peak_hits: int  # the same, had there been no threshold
    false_targets: int
    healthy_targets: int  # those in frames without a lesion

    def __add__(self, other: MapAccuracy) -> MapAccuracy:
        return MapAccuracy(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    def figures(self) -> dict[str, float]:
        """Rates are fractions, and NaN where nothing was counted."""
        totals = self.pixels.sum(axis=1)
        return {
            "frames": self.frames,
            "frames_with_lesions": self.lesion_frames,
            "pixel_auc": _area(self.pixels[:, 1:]),
            "pixel_auc_whole_field": _area(self.pixels),
            "assessed": _rate(self.pixels[:, 1:].sum(), totals.sum()),
            "lesion_assessed": _rate(self.pixels[1, 1:].sum(), totals[1]),
            "lesions_with_a_target": _rate(self.targeted, self.lesion_frames),
            "hit_rate": _rate(self.hits, self.targeted),
            "peak_hit_rate": _rate(self.peak_hits, self.lesion_frames),
            "false_targets_per_frame": _rate(self.false_targets, self.frames),
            "false_targets_per_healthy_frame": _rate(self.healthy_targets, self.frames - self.lesion_frames),
        }


def map_accuracy(
    scanner: Scanner, frames: Sequence[MarkedFrame], *, jobs: int | None, title: str | None = None
) -> MapAccuracy:
    """Of one frame or more. What lies outside their masks and boxes is taken to be healthy."""
    counts = run(partial(_count, scanner), frames, jobs=jobs, title=title)
    return sum(counts, next(counts))


def _count(scanner: Scanner, frame: MarkedFrame) -> MapAccuracy:
    healthy = scanner.model.healthy
    assert healthy is not None
    with located(frame):
        found = scanner.heat_map(frame.view(scanner.model.field_size))
        suspicion = found.suspicion
        lesion = frame.truth(suspicion.shape, healthy) != healthy
    odds = np.log((suspicion + 1e-7) / (1 - suspicion.clip(max=1) + 1e-7))
    levels = np.nan_to_num(1 + ((odds / LOG_ODDS + 1) * LEVELS / 2).clip(0, LEVELS - 1)).astype(np.intp)
    in_view = found.evidence.tissue.causes < Cause.OUTSIDE.value
    pixels = np.bincount((lesion * (LEVELS + 1) + levels)[in_view], minlength=2 * (LEVELS + 1)).reshape(2, -1)
    inside = [bool(lesion[target.y, target.x]) for target in found.targets]
    peak_hit = any(lesion[peak.y, peak.x] for peak in found.peaks[:1])
    diseased, false = bool(lesion.any()), inside.count(False)
    counts = diseased, diseased and bool(inside), any(inside[:1]), peak_hit, false, false * (not diseased)
    return MapAccuracy(pixels, 1, *map(int, counts))


def _area(counts: Array) -> float:
    """The area under the ROC curve, from the counts of healthy and of lesion pixels at each level."""
    healthy, lesion = counts.astype(np.float64)
    return _rate(lesion @ (np.cumsum(healthy) - healthy / 2), healthy.sum() * lesion.sum())


def _rate(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
