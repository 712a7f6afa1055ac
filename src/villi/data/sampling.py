"""Choose a video's frames that are sharp, usable and unlike each other, in one pass.

The frames kept so far are a pool of views. A frame that shows one of them again may only replace its frame. Any other
joins the pool, and if that is full, the view that adds least leaves: one that is soft, and near another in looks
and time. How long a view lasted does not count, so a glimpse of a lesion stays.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array
from villi.data.files import USUAL_FRAME_RATE
from villi.data.frame import Frame
from villi.errors import VilliError

SIDE = 192  # of the thumbnail that is judged
LOOK_SIDE = 24  # of the one that is compared
DARKEST, CLIPPED = 40, 230  # levels of the largest channel, and of luma; between them, a pixel is lit
LEAST_LIT = 0.1  # of the frame; a round field of view may fill only a quarter of a wide screen
STRONGEST_DETAIL = 12  # levels; text, highlights and the field's edge count as no more than this
LEAST_DETAIL = 0.5
SAME_VIEW = 0.02
TIME_WEIGHT = 0.3


@dataclass(frozen=True)
class Chosen:
    frames: tuple[Frame, ...]  # in time order
    seen: int  # frames
    seconds: float
    usable_seconds: float


@dataclass(eq=False)
class _View:
    frame: Frame
    look: Array
    detail: float


def choose_frames(frames: Iterable[Frame], count: int = 32, usable: Callable[[Frame], bool] | None = None) -> Chosen:
    """Up to `count` frames; no more than those are held. `usable` replaces the test for dark, washed out or covered."""
    if count < 1:
        raise VilliError(f"the count of frames is {count}; choose at least 1")
    pool = _Pool(count)
    seen, seconds, usable_seconds, step = 0, 0.0, 0.0, 1 / USUAL_FRAME_RATE
    last, was_usable = None, False
    for frame in frames:
        if last is not None:
            step = frame.seconds - last
            seconds, usable_seconds = seconds + step, usable_seconds + step * was_usable
        view, clear = _judged(frame)
        seen, last, was_usable = seen + 1, frame.seconds, bool(usable(frame)) if usable else clear
        if was_usable:
            pool.offer(view)
    chosen = sorted((view.frame for view in pool.views), key=lambda frame: frame.seconds)
    return Chosen(
        tuple(chosen), seen, round(seconds + step * bool(seen), 6), round(usable_seconds + step * was_usable, 6)
    )


def _judged(frame: Frame) -> tuple[_View, bool]:
    rgb = frame.thumbnail(SIDE)
    luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    dark = cv2.inRange(rgb, (0, 0, 0), (DARKEST,) * 3)
    lit = cv2.erode(cv2.inRange(luma, 0, CLIPPED) & ~dark, None, iterations=2)
    edges = cv2.convertScaleAbs(cv2.Laplacian(luma, cv2.CV_16S))
    detail = cv2.mean(np.minimum(edges, STRONGEST_DETAIL), lit)[0]
    look = cv2.resize(rgb, (LOOK_SIDE, LOOK_SIDE), interpolation=cv2.INTER_AREA).ravel().astype(np.float32)
    look /= np.linalg.norm(look) or 1
    return _View(frame, look, detail), cv2.countNonZero(lit) >= LEAST_LIT * lit.size and detail >= LEAST_DETAIL


class _Pool:
    def __init__(self, count: int) -> None:
        self.count = count
        self.views: list[_View] = []

    def offer(self, view: _View) -> None:
        self.views.append(view)
        looks = np.array([view.look for view in self.views])
        apart = np.sqrt(np.maximum(0, 2 - 2 * looks @ looks.T))
        np.fill_diagonal(apart, np.inf)
        if apart[-1].min() < SAME_VIEW:
            same = self.views[apart[-1].argmin()]
            if self.views.pop().detail > same.detail:
                same.frame, same.detail = view.frame, view.detail
        elif len(self.views) > self.count:
            times = np.array([view.frame.seconds for view in self.views])
            apart += TIME_WEIGHT * np.abs(times[:, None] - times) / (np.ptp(times) or 1)
            del self.views[np.argmin(apart.min(axis=1) * np.sqrt([view.detail for view in self.views]))]
