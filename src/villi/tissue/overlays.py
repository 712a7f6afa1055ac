"""Follow what is laid over a video: an overlay stays where it is while the scene moves.

The detector is shown only strokes that have just appeared, or that have stayed; and now and then any that crowd.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Image, Region
from villi.data.masks import read_region
from villi.tissue.field import TOLERANCE, Screen, find_screen
from villi.tissue.ocr import Line
from villi.tissue.planes import as_rgb, grown, halved_to, regridded
from villi.tissue.text import CROWDED, WORD, covered, crowding, density, quick_search, strokes
from villi.tissue.usable import WORKING_SIDE, Tissue, judged, tissue_of, unwanted

MEMORY = 25  # frames for which a field of view, or a line that has faded, is remembered; and between searches
SETTLED = 10  # frames of a moving scene after which a stroke that stayed is an overlay


@dataclass(eq=False)
class _Track:
    """A line of text, kept while its ink stays, and then for as long as it had stayed."""

    region: Region
    ink: Array  # flat indices of its strokes
    credit: int = 1

    def follow(self, marks: Region) -> bool:
        stays = 3 * np.count_nonzero(marks.ravel()[self.ink]) > len(self.ink)  # a clock changes some of its digits
        self.credit = min(self.credit + 1, MEMORY) if stays else self.credit - 1
        return self.credit > 0


class Overlays:
    """`find_tissue` and `blanked` for the frames of one video or live stream, given in order on one thread.

    Frames may be skipped. The result for a frame depends only on it and on those before it.
    """

    def __init__(self, ignore: ArrayLike | None = None) -> None:
        self._ignore = None if ignore is None else read_region(ignore)
        self._seen: _Past | None = None

    def tissue(self, image: ArrayLike) -> Tissue:
        rgb, opaque = as_rgb(image)
        past = self._follow(rgb)
        causes = judged(past.working, past.screen, past.text)
        return tissue_of(causes, past.screen, rgb.shape, unwanted(self._ignore, opaque, rgb.shape))

    def blanked(self, image: ArrayLike) -> Image:
        """For every frame of a film. A single still is better served by `tissue.blanked`, which looks longer."""
        rgb, opaque = as_rgb(image)
        past = self._follow(rgb)
        shown = regridded(past.screen.scene(past.working.shape) & ~past.text, rgb.shape)
        left_out = unwanted(self._ignore, opaque, rgb.shape)
        return cv2.bitwise_and(rgb, rgb, mask=(shown if left_out is None else shown & ~left_out).view(np.uint8))

    def _follow(self, rgb: Array) -> _Past:
        working = halved_to(rgb, WORKING_SIDE)
        if self._seen is None or self._seen.working.shape != working.shape:
            self._seen = _Past(working.shape)
        if not (self._seen.count and np.array_equal(working, self._seen.working)):
            self._seen.add(working.copy())  # a camera may use its buffer again
        return self._seen


class _Past:
    """What the frames so far have shown, in the pixels of their working copies."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count = 0
        self.working: Array = np.zeros(shape, np.uint8)
        self.screen = Screen(None, np.zeros((0, 4)))
        self.text: Region = np.zeros(shape[:2], np.bool_)
        self._outlines: deque[Array | None] = deque(maxlen=MEMORY)
        self._tracks: list[_Track] = []
        self._crowd = np.zeros(shape[:2], np.uint8)
        self._lingered = np.zeros(shape[:2], np.bool_)  # lingering strokes that the detector has seen
        self._stayed = np.zeros(shape[:2], np.uint8)  # for each stroke, the frames in which the scene moved past it

    def add(self, working: Array) -> None:
        self.screen = self._steadied(find_screen(working))
        scene, marks = self.screen.scene(working.shape), strokes(working)
        self._tracks = [track for track in self._tracks if track.follow(marks)]
        self.text = np.zeros_like(scene)
        for track in self._tracks:
            self.text |= track.region
        self._count_still(working, marks & scene)
        crowd = crowding(working, marks, scene & ~self.text)
        for line in quick_search(working, self._places(crowd)):
            self._track(line, marks)
        self._crowd = crowd * ~self.text
        self.text |= grown(self._stayed >= SETTLED, WORD[1])
        self.working, self.count = working, self.count + 1

    def _places(self, crowd: Array) -> Region:
        """Where the detector should look in this frame."""
        lingering = density((self._stayed >= SETTLED // 2) & ~self.text) > CROWDED // 3
        drift = WORD[0] // 2 + 1  # pixels, within which a highlight usually stays from frame to frame
        if self.count % MEMORY == 0:
            self._lingered = grown(lingering, drift)
            return lingering | (crowd > CROWDED)
        appeared = cv2.subtract(crowd, cv2.dilate(self._crowd, np.ones((drift, drift), np.uint8))) > CROWDED
        places = appeared | (lingering & ~self._lingered)
        self._lingered |= grown(lingering, drift)
        return places

    def _steadied(self, screen: Screen) -> Screen:
        """The hull of the recent fields of view, since darkness may hide a part of the rim or all of it."""
        self._outlines.append(screen.outline)
        known = [outline for outline in self._outlines if outline is not None]
        if 2 * len(known) < len(self._outlines):
            return screen
        return Screen(cv2.convexHull(np.concatenate(known).astype(np.float32))[:, 0], screen.insets)

    def _count_still(self, working: Array, marks: Region) -> None:
        """Text, symbols and logos do not change while their surroundings do."""
        if self.count:
            change = cv2.cvtColor(cv2.absdiff(working, self.working), cv2.COLOR_RGB2GRAY)
            passed = cv2.subtract(cv2.blur(change, (31, 31)), cv2.add(change, change)) > TOLERANCE
            self._stayed = cv2.add(self._stayed, passed.view(np.uint8)) * marks

    def _track(self, line: Line, marks: Region) -> None:
        region = covered([line], marks.shape)
        if (region & ~self.text).any():
            self._tracks.append(_Track(region, np.flatnonzero(region & marks)))
            self.text |= region
