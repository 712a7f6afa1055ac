"""From a score for each frame of a video to the segments that are worth a look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from villi.arrays import Array, Indices, Vector
from villi.data.files import USUAL_FRAME_RATE

SMOOTHING = 0.2  # seconds
AS_HIGH = 0.02  # the key frame is the middle one of those within this of the peak, where the view is best
LONGEST_GAP = 1.0  # seconds within one segment


@dataclass(frozen=True)
class Segment:
    first: int  # frames, from 0
    last: int
    start: float  # seconds
    end: float
    key_frame: int
    score: float  # the highest of its frames


@dataclass(frozen=True, eq=False)
class Timeline:
    frames: Indices
    seconds: Vector
    scores: Vector  # NaN for a frame that was not assessed
    coverage: Vector  # the share of each frame's scene that was assessed
    unusual: Vector  # true for a frame that is far from training
    samples: Indices  # the frames whose maps were kept; one has a target within LONGEST_GAP of any frame that has
    threshold: float

    @property
    def frame_rate(self) -> float:
        """The mean, or a usual one where the times do not tell."""
        duration = np.ptp(self.seconds)
        return float((len(self.seconds) - 1) / duration) if duration > 0 else USUAL_FRAME_RATE

    def place(self, frame: int) -> int:
        return int(np.searchsorted(self.frames, frame))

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
        """Every frame with a target is in one. The highest comes first."""
        above = np.flatnonzero(self.scores > self.threshold)
        apart = (np.diff(self.seconds[above]) > LONGEST_GAP) & (np.diff(above) > 1)
        found = [self._segment(places) for places in np.split(above, np.flatnonzero(apart) + 1) if len(places)]
        return sorted(found, key=lambda segment: -segment.score)

    def representatives(self, count: int) -> list[int]:
        """The highest-scoring sample of each of at most `count` equal parts."""
        places = np.flatnonzero(self._sampled)
        claims = np.where(np.isnan(self.scores), self.coverage - 1, self.scores)
        parts = np.array_split(places, min(count, len(places))) if count > 0 else []
        return [int(self.frames[own[claims[own].argmax()]]) for own in parts]

    @cached_property
    def _sampled(self) -> Array:
        return np.isin(self.frames, self.samples)

    def _segment(self, places: Indices) -> Segment:
        sampled = places[self._sampled[places]]
        highest = sampled[self.scores[sampled] >= self.scores[sampled].max() - AS_HIGH]
        first, last, key = self.frames[[places[0], places[-1], highest[len(highest) // 2]]].tolist()
        start, end = self.seconds[places[[0, -1]]].tolist()
        return Segment(first, last, start, end, key, float(self.scores[places].max()))
