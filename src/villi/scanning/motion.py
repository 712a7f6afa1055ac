"""How tissue moves from frame to frame, by dense inverse search (Kroeger et al. 2016) on small grey copies."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from villi.arrays import Array, Image, Plane
from villi.data.frame import Frame
from villi.grids.view import Placement
from villi.model.evidence import Evidence

SIZE = (160, 128)  # every frame is brought to this width and height, so that a map's cell spans a few pixels
SHADING = (9, 9)  # pixels; what is broader comes from the lamp, which does not move with the tissue
UNLIT = 24  # of 255; the surround is darker, and its rim would make any two frames alike
NOISE, FAINT = 0.3, 6.0  # grey levels of detail that mean nothing, and that the mucosa's own pattern reaches
DOUBTFUL, LOST = 0.3, 0.5  # shares of two frames' detail that a motion leaves unexplained; a cut leaves 0.7

_PIXELS = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE)))


@dataclass(frozen=True, eq=False)
class Motion:
    """From an earlier frame to a later one."""

    origins: Array  # for each pixel of the later frame's small copy, its x and y in the earlier one's

    @property
    def reach(self) -> float:
        """How far the middle of the view has moved, as a share of the frame's side."""
        shifts = np.abs(self.origins - _PIXELS)[SIZE[1] // 4 : -SIZE[1] // 4 : 4, SIZE[0] // 4 : -SIZE[0] // 4 : 4]
        return float(np.hypot(*(shifts.mean(axis=(0, 1)) / SIZE)))

    def then(self, later: Motion) -> Motion:
        return Motion(later.origins + _sampled(self.origins - _PIXELS, later.origins))

    def carried(self, evidence: Evidence, onto: Placement | None = None) -> Evidence:
        """The scores move. The field of view, text and lighting belong to the scope, and stay."""
        old, new = evidence.placement, onto or evidence.placement
        cells = np.array(evidence.scores.shape[1::-1])
        middles = (np.dstack(np.meshgrid(*map(np.arange, cells))) + 0.5) / cells * new.box[2:] + new.box[:2]
        origins = self._origins_of(middles / new.shape[::-1]) * old.shape[::-1]
        places = ((origins - old.box[:2]) / old.box[2:] * cells - 0.5).astype(np.float32)
        planes = (np.ascontiguousarray(plane) for plane in np.moveaxis(evidence.scores, 2, 0))
        scores = np.dstack([_sampled(plane, places, cv2.INTER_CUBIC) for plane in planes])
        return replace(evidence, scores=scores, placement=new)

    def moved(self, marks: Array, fill: int) -> Array:
        """A plane of numbers over the whole frame. What has come into view gets `fill`."""
        size = marks.shape[1::-1]
        places = cv2.resize((self.origins - _PIXELS) * np.divide(size, SIZE, dtype=np.float32), size)
        method = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
        return cv2.remap(marks, places, None, method, borderValue=fill)

    def _origins_of(self, shares: Array) -> Array:
        """Places are shares of the frame's width and height."""
        return shares + _sampled(self.origins - _PIXELS, (shares * SIZE - 0.5).astype(np.float32)) / SIZE


STILL = Motion(_PIXELS)


class Tracker:
    """Give it the frames of one video in order, on one thread."""

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)
        self._grey: Array | None = None

    def step(self, frame: Frame) -> Motion | None:
        """The motion since the frame before. None for the first, at a cut, and where the motion is lost."""
        grey = cv2.resize(frame.thumbnail(2 * SIZE[0], grey=True), SIZE, interpolation=cv2.INTER_AREA)
        before, self._grey = self._grey, grey
        if before is None:
            return None
        lit = cv2.erode((cv2.max(grey, before) > UNLIT).view(np.uint8), np.ones(SHADING, np.uint8))
        now, then = (_detail(each) * lit for each in (grey, before))
        found = [self._origins(grey, before)]
        if (left := [_unexplained(now, then, found[0])])[0] > DOUBTFUL:
            found.append(self._origins_far_off(now, then))
            left.append(_unexplained(now, then, found[1]))
        return Motion(found[np.argmin(left)]) if min(left) < LOST else None

    def _origins(self, grey: Array, before: Array) -> Array:
        return _PIXELS + self._search.calc(grey, before, None)

    def _origins_far_off(self, now: Plane, then: Plane) -> Array:
        """In a quick sweep, the search clings to shading that stays. So start from the shift of the fine detail."""
        now, then = (each.clip(-FAINT, FAINT) for each in (now, then))
        shift = np.array(cv2.phaseCorrelate(now, then)[0], np.float32)
        levels = (
            cv2.convertScaleAbs(each + FAINT, alpha=64 / FAINT) for each in (now, _sampled(then, _PIXELS + shift))
        )
        return self._origins(*levels) + shift


def carry(mask: Array, from_image: Image, to_image: Image, fill: int = 255) -> Array | None:
    """Move a numbered uint8 mask from one frame to a neighbour, with the tissue. None if the motion is lost."""
    tracker = Tracker()
    tracker.step(Frame(0, 0, from_image))
    motion = tracker.step(Frame(1, 0, to_image))
    return motion.moved(mask, fill) if motion else None


def _detail(grey: Array) -> Plane:
    levels = grey.astype(np.float32)
    return levels - cv2.blur(levels, SHADING)


def _unexplained(now: Plane, then: Plane, origins: Array) -> float:
    moved = _sampled(then, origins)
    return float(np.abs(now - moved).mean() / (np.abs(now).mean() + np.abs(moved).mean() + NOISE))


def _sampled(plane: Array, places: Array, method: int = cv2.INTER_LINEAR) -> Array:
    return cv2.remap(plane, places, None, method, borderMode=cv2.BORDER_REPLICATE)
