"""From a stream of frames to their maps. Key frames are measured, and maps move with the tissue in between.

A frame's map depends only on it and on the frames before it, so a file and a camera are the same here.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from villi.arrays import Image, Region
from villi.data.frame import Frame
from villi.data.pixels import check_size, with_channels
from villi.data.video import TIME_SLACK
from villi.errors import VilliError
from villi.jobs import run, worker_count
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.scanning.maps import HeatMap
from villi.scanning.motion import STILL, Motion, Tracker
from villi.tissue import Overlays, Tissue

INTERVAL = 0.2  # seconds; whatever stays in view this long is in a key frame
FAR = 0.15  # of the frame's side; a view that has moved so far shows much that no key frame has
JITTER = 3.0  # in scores; a smaller change between key frames is mostly noise, and a larger one is news


@dataclass(frozen=True, eq=False, repr=False)
class FollowedMap(HeatMap):
    """The map of one frame of a stream."""

    frame: Frame
    age: float  # seconds since the frame that was measured
    tissue: Tissue | None = None  # where that is this very frame
    stale: bool = False  # only when live: the model has fallen behind, or has yet to see this view

    @property
    def measured(self) -> bool:
        return self.tissue is not None

    @property
    def status(self) -> str:
        """What to tell whoever watches: `stale`, `not assessed`, `unusual` or `current`."""
        if self.stale or not self.evidence.assessed:
            return "stale" if self.stale else "not assessed"
        return "unusual" if self.unusual else "current"


@dataclass(frozen=True, eq=False)
class _Step:
    frame: Frame
    motion: Motion | None  # since the last key frame
    tissue: Tissue | None  # of a key frame


def follow(
    model: Fitted,
    frames: Iterable[Frame],
    *,
    ignore: Region | None = None,
    interval: float = INTERVAL,
    jobs: int | None = None,
) -> Generator[FollowedMap]:
    """A map for each frame. With several `jobs`, it reads a few key frames ahead to keep them busy.

    If the frames end in a `VilliError`, those before it get their maps first.
    """
    mapper = model.scanner
    faults: list[VilliError] = []

    def measure(steps: list[_Step]) -> list[tuple[_Step, Evidence | None]]:
        return [(step, mapper.evidence(step.frame.image, step.tissue) if step.tissue else None) for step in steps]

    steps = _steps(until_fault(frames, faults), Overlays(ignore), interval)
    batches = _up_to_key_frames(steps) if worker_count(jobs) > 1 else ([step] for step in steps)
    key: FollowedMap | None = None
    with closing(run(measure, batches, jobs=jobs)) as done:  # type: ignore[type-var]
        for step, fresh in (pair for batch in done for pair in batch):
            if fresh is None:
                assert step.motion and key
                carried = step.motion.carried(key.evidence)
                yield FollowedMap(carried, model, step.frame, step.frame.seconds - key.frame.seconds)
            else:
                steady = steadied(fresh, key.evidence, step.motion) if key and step.motion else fresh
                yield (key := FollowedMap(steady, model, step.frame, 0.0, step.tissue))
    if faults:
        raise faults[0]


def steadied(fresh: Evidence, earlier: Evidence, motion: Motion) -> Evidence:
    """Meet the earlier map half way where the two nearly agree. Where they do not, the fresh one holds."""
    if not earlier.assessed or earlier.scores.shape != fresh.scores.shape:
        return fresh
    change = motion.carried(earlier, fresh.placement).scores - fresh.scores
    trust = np.exp(-np.square(np.ptp(change, axis=2, keepdims=True) / JITTER) / 2)
    return replace(fresh, scores=fresh.scores + trust * change / 2)


def as_frames(images: Iterable[Frame | Image], rate: float) -> Iterator[Frame]:
    """Arrays are timed by the rate, and copied, since a camera may use its buffer again."""
    if not 0 < rate < math.inf:
        raise VilliError(f"the rate must be a positive number of frames a second, not {rate}")
    return (
        each if isinstance(each, Frame) else Frame(index, index / rate, as_image(each))
        for index, each in enumerate(images)
    )


def as_image(image: Image) -> Image:
    array = with_channels(np.array(image))
    check_size(*array.shape[:2])
    return array


def until_fault(frames: Iterable[Frame], faults: list[VilliError]) -> Iterator[Frame]:
    try:
        yield from frames
    except VilliError as error:
        faults.append(error)


def slot(seconds: float, length: float) -> int:
    """Which of the spans of that length a time is in, whatever rounding did to it."""
    return math.floor((seconds + TIME_SLACK) / length)


def _steps(frames: Iterable[Frame], overlays: Overlays, interval: float) -> Iterator[_Step]:
    """A key frame opens each interval, and follows each cut, long sweep or loss of the motion."""
    tracker, motion, last = Tracker(), STILL, 0.0
    for frame in frames:
        step = tracker.step(frame)
        since = motion.then(step) if step and abs(frame.seconds - last) < INTERVAL else None
        if since and since.reach < FAR and interval and slot(frame.seconds, interval) == slot(last, interval):
            yield _Step(frame, motion := since, None)
        else:
            yield _Step(frame, since, overlays.tissue(frame.image))
            motion = STILL
        last = frame.seconds


def _up_to_key_frames(steps: Iterable[_Step]) -> Iterator[list[_Step]]:
    batch = []
    for step in steps:
        batch.append(step)
        if step.tissue:
            yield batch
            batch = []
    yield batch
