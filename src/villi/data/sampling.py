"""Choose a video's frames that are sharp, usable and unlike each other, in one pass.

The frames kept so far are a pool of views. A frame that shows one of them again may only replace its frame. Any other
joins the pool, and if that is full, the view that adds least leaves: one that is soft, and near another in looks
and time. How long a view lasted does not count, so a glimpse of a lesion stays.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from villi.arrays import Array
from villi.data.files import USUAL_FRAME_RATE
from villi.data.frame import Frame, shrunk
from villi.errors import VilliError

SIDE = 192  # of the thumbnail that is judged
LOOK_SIDE = 32  # of the one that is compared
DARKEST, CLIPPED = 40, 230  # levels of the largest channel, and of luma; between them, a pixel is lit
LEAST_LIT = 0.1  # of the frame; a round field of view may fill only a quarter of a wide screen
STRONGEST = 1.5, 6.0  # levels of fine and coarse detail; text and highlights count as no more than this
ROUNDING = 0.045  # the fine detail that 8 bits give a smooth surface
LEAST_STRUCTURE = 0.25  # coarse detail: 0.1 with the lens against the wall, from 0.4 on the flattest mucosa
LEAST_FOCUS = 0.21  # fine detail over coarse: about 0.3 in focus, under 0.2 with a blur of 1% of the frame
OUTSHONE = 0.7  # a frame out of focus goes if it has less than this of the detail of the video's good frames
# Brightness, red against green, and blue against both. Hue counts most: it tells of the tissue, and shade of the lamp.
OPPONENTS = np.array([[1, 1, 1], [4, -4, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])
SAME_VIEW = 0.03  # the relative difference of two looks that noise and compression stay under


@dataclass(frozen=True)
class Chosen:
    frames: tuple[Frame, ...]  # in time order
    seen: int  # frames
    seconds: float
    usable_seconds: float


@dataclass(eq=False)
class _View:
    frame: Frame
    look: Array  # relative to its brightness, so that exposure does not count
    detail: float
    in_focus: bool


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
    chosen = sorted((view.frame for view in pool.sharp()), key=lambda frame: frame.seconds)
    return Chosen(
        tuple(chosen), seen, round(seconds + step * bool(seen), 6), round(usable_seconds + step * was_usable, 6)
    )


def _judged(frame: Frame) -> tuple[_View, bool]:
    """Its view, and whether it is usable."""
    rgb = frame.thumbnail(SIDE)
    luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    dark = cv2.inRange(rgb, (0, 0, 0), (DARKEST,) * 3)
    lit = cv2.erode(cv2.inRange(luma, 0, CLIPPED) & ~dark, None, iterations=3)
    once = cv2.GaussianBlur(luma.astype(np.float32), (3, 3), 0)
    twice = cv2.GaussianBlur(once, (3, 3), 0)
    bands = cv2.absdiff(once, twice), cv2.absdiff(twice, cv2.GaussianBlur(twice, (9, 9), 2))
    fine, coarse = (cv2.mean(np.minimum(band, most), lit)[0] for band, most in zip(bands, STRONGEST, strict=True))
    detail = math.sqrt(max(0, fine**2 - ROUNDING**2))
    small = shrunk(cv2.pyrDown(rgb), LOOK_SIDE, LOOK_SIDE).astype(np.float32)
    look = cv2.transform(small, OPPONENTS / (cv2.norm(small) or 1))
    view = _View(frame, look, detail, detail >= LEAST_FOCUS * coarse)
    return view, cv2.countNonZero(lit) >= LEAST_LIT * lit.size and coarse >= LEAST_STRUCTURE


class _Pool:
    def __init__(self, count: int) -> None:
        self.count, self.start = count, math.inf
        self.views: list[_View] = []
        self.apart = np.empty((0, 0))  # the distance between each two looks

    def offer(self, view: _View) -> None:
        self.start = min(self.start, view.frame.seconds)
        distances = [cv2.norm(view.look, kept.look) for kept in self.views]
        if min(distances, default=np.inf) < SAME_VIEW:
            same = self.views[np.argmin(distances)]
            if view.detail > same.detail:  # its look stays, or a slow pan would drag it along
                same.frame, same.detail, same.in_focus = view.frame, view.detail, view.in_focus
            return
        apart = np.full((len(distances) + 1,) * 2, np.inf)
        apart[:-1, :-1], apart[-1, :-1], apart[:-1, -1] = self.apart, distances, distances
        self.views.append(view)
        self.apart = apart
        if len(self.views) > self.count:
            least = np.lexsort(np.array([self._worth(), self._are_sharp()]))[0]
            self.views[least] = view  # which takes the place of the one that leaves
            apart[least], apart[:, least] = apart[-1], apart[:, -1]
            apart[least, least] = np.inf
            self.views, self.apart = self.views[:-1], apart[:-1, :-1]

    def sharp(self) -> list[_View]:
        return list(compress(self.views, self._are_sharp()))

    def _are_sharp(self) -> list[bool]:
        """A video that is soft throughout still gives frames."""
        details = sorted(view.detail for view in self.views if view.in_focus)
        least = OUTSHONE * details[len(details) // 2] if details else 0
        return [view.in_focus or view.detail >= least for view in self.views]

    def _worth(self) -> Array:
        """How unlike the rest each view is, weighed by its detail and by the gap in time that it would leave."""
        times = np.array([view.frame.seconds for view in self.views])
        order = times.argsort(kind="stable")
        ordered, now = times[order], times.max()
        gaps = np.empty(len(times))  # how far a moment would then be from the nearest view
        gaps[order] = [ordered[1] - self.start, *(ordered[2:] - ordered[:-2]) / 2, now - ordered[-2]]
        gaps += (now - self.start) / self.count or 1  # or a glimpse just after a kept frame would be worthless
        return self.apart.min(axis=1) * np.sqrt(gaps) * np.cbrt([view.detail for view in self.views])
