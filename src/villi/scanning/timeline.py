"""From a score for each frame of a video to the stretches that are worth a look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from villi.arrays import Indices, Vector
from villi.data.files import USUAL_FRAME_RATE
from villi.scanning.maps import ROUNDING

SMOOTHING = 0.2  # seconds; a frame that stands alone at video rate is more often an artefact than a lesion
AS_HIGH = 0.02  # the key frame is the middle one of those within this of the peak, where the view is best
LONGEST_GAP = 1.0  # seconds within one segment


@dataclass(frozen=True)
class Segment:
    first: int  # frames, from 0
    last: int
    start: float  # seconds
    end: float
    key_frame: int
    score: float  # the highest smoothed score


@dataclass(frozen=True, eq=False)
class Timeline:
    seconds: Vector
    scores: Vector  # NaN for a frame that was not assessed
    coverage: Vector  # the share of each frame that was assessed
    threshold: float

    @property
    def frame_rate(self) -> float:
        """The mean, or a usual one where the times do not tell."""
        duration = self.seconds.max()
        return float((len(self.seconds) - 1) / duration) if duration > 0 else USUAL_FRAME_RATE

    @cached_property
    def smoothed(self) -> Vector:
        """The mean over the assessed frames that are near in time. One that was not assessed stays so."""
        known, times = np.isfinite(self.scores), np.maximum.accumulate(self.seconds)
        first, last = (
            np.searchsorted(times, times - SMOOTHING / 2),
            np.searchsorted(times, times + SMOOTHING / 2, "right"),
        )
        sums, counts = (np.append(0, np.cumsum(each, dtype=float)) for each in (np.nan_to_num(self.scores), known))
        means = (sums[last] - sums[first]) / np.maximum(counts[last] - counts[first], 1)
        return np.where(known, means, np.nan)

    @cached_property
    def segments(self) -> list[Segment]:
        """The stretches whose smoothed score reaches the threshold, the highest first."""
        least = self.threshold - ROUNDING
        above = np.flatnonzero((self.smoothed >= least) & (self.scores >= least))
        apart = (np.diff(self.seconds[above]) > LONGEST_GAP) & (np.diff(above) > 1)
        found = [self._segment(frames) for frames in np.split(above, np.flatnonzero(apart) + 1) if len(frames)]
        return sorted(found, key=lambda segment: -segment.score)

    def representatives(self, count: int) -> Indices:
        """The highest-scoring frame of each of at most `count` equal stretches."""
        stretches = np.array_split(np.arange(len(self.scores)), min(count, len(self.scores)))
        claims = np.nan_to_num(self.scores, nan=-2) + ROUNDING * self.coverage
        return np.array([frames[claims[frames].argmax()] for frames in stretches])

    def _segment(self, frames: Indices) -> Segment:
        peak = self.smoothed[frames].max()
        highest = frames[self.smoothed[frames] >= peak - AS_HIGH]
        first, last = int(frames[0]), int(frames[-1])
        start, end = self.seconds[[first, last]].tolist()
        return Segment(first, last, start, end, int(highest[len(highest) // 2]), float(peak))
