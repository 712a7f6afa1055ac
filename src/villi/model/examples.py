"""What a head learns from. A label is a set of cells.

A mask, a box or a stroke labels its cells. A label on a frame, a stretch of video or a patient labels a bag:
healthy means every cell, and a disease means some of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array
from villi.data.truth import UNKNOWN
from villi.grids.encoder import Grid
from villi.grids.view import nearest

SAMPLES = 96  # of a frame's truth along a side, which are averaged into the places of its map


@dataclass(frozen=True, eq=False)
class Example:
    frames: Sequence[Sequence[Grid]]  # each frame's own grid, then its variants
    label: int  # for an annotated frame, the worst class on it
    group: int  # the patient
    truth: Array | None = None  # of one annotated frame: class numbers or UNKNOWN over all of it, at any resolution

    def target(self, grid: Grid, shape: tuple[int, ...]) -> Array:
        """Rows × columns × classes: the share of each place that is known to be of each class. A bag has one."""
        truth = self.label if self.truth is None else grid.placement.cut(self.truth, SAMPLES)
        moved = grid.aligned(np.where(nearest(grid.placement.scene, (SAMPLES,) * 2), truth, UNKNOWN).astype(np.int16))
        planes = ((moved == label).astype(np.float32) for label in range(shape[2]))
        return np.dstack([cv2.resize(plane, shape[:2], interpolation=cv2.INTER_AREA) for plane in planes])


@dataclass(frozen=True, kw_only=True)
class Fitting:
    classes: int
    healthy: int | None
    seed: int = 0
    network: bool | None = None  # or a linear head; by default, whichever the examples can teach
    steps: int | None = None  # by default, by how many grids there are
