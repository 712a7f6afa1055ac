"""Choose square boxes of usable tissue that do not overlap."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Region
from villi.data.dataset import Box
from villi.data.pixels import SMALLEST_REGION
from villi.tissue.planes import grown
from villi.tissue.usable import exportable, find_tissue

COVERAGE = 0.7  # the share of a lesion's patch that is lesion, unless the caller asks for another
LEAST_USABLE = 0.9  # wet tissue is seldom free of highlights, so a patch may hold a few
CLEARANCE = 1 / 8  # of a patch's side, between a lesion and the patches outside it
STEPS = 16  # places tried along one side of a patch


@dataclass(frozen=True)
class Lesion:
    """One connected part of a marked region, and the patches that it gave."""

    box: Box
    patches: list[tuple[Box, float]]  # each with the share of it that is lesion
    obstacle: str | None  # why there is none


class Cutter:
    """Hands out the boxes of one frame. None holds text, backdrop or ignored pixels, or overlaps another."""

    def __init__(self, image: ArrayLike, size: int, ignore: ArrayLike | None = None) -> None:
        tissue = find_tissue(image, ignore)
        self.size = size
        self.field_size = tissue.field_size
        barred = tissue.foreign | ~exportable(image, ignore)
        # Both have one cell for each top left corner that a box could have.
        self._usable = (self._shares(tissue.usable) >= LEAST_USABLE) & (self._shares(barred) == 0)
        self._free = self._usable.copy()

    def lesions(self, marked: Region, coverage: float = COVERAGE) -> Iterator[Lesion]:
        """Cut each connected part from its centre outwards. Specks beside a larger part are passed over."""
        count, parts, stats, centres = cv2.connectedComponentsWithStats(marked.view(np.uint8))
        areas = stats[:, cv2.CC_STAT_AREA]
        for part in range(1, count):
            if areas[part] < min(SMALLEST_REGION, areas[1:].max()):
                continue
            shares = self._shares(parts == part)
            covered = shares >= coverage
            boxes = self._take(covered, centres[part] - (self.size - 1) / 2)
            patches = [(box, float(shares[box.y, box.x])) for box in boxes]
            obstacle = None if boxes else self._obstacle(covered, float(shares.max(initial=0)))
            yield Lesion(Box(*stats[part, :4].tolist()), patches, obstacle)

    def around(self, marked: Region) -> list[Box]:
        """Cut the tissue that is well clear of the marked region, row by row."""
        near = grown(marked, 2 * round(CLEARANCE * self.size) + 1)
        return self._take(self._shares(near) == 0)

    def _shares(self, region: Region) -> Array:
        """The share of each box that lies in the region."""
        sums, size = cv2.integral(region.view(np.uint8)), self.size
        return (sums[size:, size:] - sums[:-size, size:] - sums[size:, :-size] + sums[:-size, :-size]) / size**2

    def _take(self, wanted: Region, centre: Array | None = None) -> list[Box]:
        """Take boxes greedily: the nearest to `centre` first, or else in reading order."""
        rows, columns = np.nonzero(wanted & self._free)
        if not len(rows):
            return []
        first = 0 if centre is None else np.argmin(np.hypot(columns - centre[0], rows - centre[1]))
        down, across = np.abs(rows - rows[first]), np.abs(columns - columns[first])
        step = max(step for step in range(1, self.size // STEPS + 1) if self.size % step == 0)
        tried = np.flatnonzero((down % step == 0) & (across % step == 0))
        if centre is not None:
            tried = tried[np.argsort((down + across)[tried], kind="stable")]
        boxes = []
        for y, x in zip(rows[tried].tolist(), columns[tried].tolist(), strict=True):
            if self._free[y, x]:
                boxes.append(Box(x, y, self.size, self.size))
                top, left = max(0, y - self.size + 1), max(0, x - self.size + 1)
                self._free[top : y + self.size, left : x + self.size] = False
        return boxes

    def _obstacle(self, covered: Region, best: float) -> str:
        if not covered.any():
            return f"it is too small, and fills at most {int(100 * best)}% of a patch"
        if not (covered & self._usable).any():
            return "glare, darkness, text or the edge of the view is in the way"
        return "the patches of another lesion lie on it"
