"""Overlapping windows that reach from edge to edge, and sums over them."""

from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Indices, Matrix, Region, Vector


@dataclass(frozen=True, eq=False)
class Axis:
    """Windows along one side."""

    starts: Indices
    length: int

    @classmethod
    def of(cls, side: int, size: int, step: int) -> Axis:
        """They are at most `step` apart. Along a side shorter than `size` there is one, cut to fit."""
        length = min(size, side)
        return cls(np.append(np.arange(0, side - length, step), side - length), length)

    @property
    def edges(self) -> Indices:
        """Of the cells that the windows' ends cut the side into."""
        return np.union1d(self.starts, self.starts + self.length)

    @property
    def members(self) -> Matrix:
        """Windows × cells: 1 where the cell is part of the window."""
        offsets = self.edges[:-1] - self.starts[:, None]
        return ((offsets >= 0) & (offsets < self.length)).astype(np.float64)


def window_boxes(down: Axis, across: Axis) -> Indices:
    """Windows × (x, y, width, height), row by row."""
    return np.array([(x, y, across.length, down.length) for y in down.starts for x in across.starts])


def window_sums(cells: Array, down: Axis, across: Axis) -> Array:
    """Rows × columns × … sums over cells to windows × … sums."""
    strips = (down.members @ cells.reshape(len(cells), -1)).reshape(len(down.starts), cells.shape[1], -1)
    return (across.members @ strips).reshape(-1, *cells.shape[2:])


def shares(region: Region, boxes: Indices) -> Vector:
    """The share of each box that lies in the region."""
    sums = cv2.integral(region.view(np.uint8))
    left, top, width, height = boxes.T
    right, bottom = left + width, top + height
    return (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]) / (width * height)
