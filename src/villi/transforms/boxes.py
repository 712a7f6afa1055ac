"""Box-counting dimensions of up to 32 sets at once.

A pixel holds one bit for each set, so the sets that a box meets are the bitwise or of its four quarters.
"""

import numpy as np
from numpy.typing import NDArray

from villi.arrays import Array, Matrix, Region, Vector
from villi.errors import VilliError
from villi.transforms.kernel import as_stack, kernel

Members = NDArray[np.uint32]  # H×W: bit i is set where the pixel belongs to set i

MOST_SETS = 32
MOST_SIZES = 6  # the largest box then fills the smallest image
BLOCK = 4096  # boxes that stay in the first-level cache across all sets


def box_dimensions(members: Array, sets: int = 1, *, sizes: int = 4, inside: Region | None = None) -> Vector:
    """Each set's slope of log count on −log side, over grids of boxes of side 1, 2, 4 … An empty set has 0.

    …×H×W `members` have bit i set in set i, so a boolean image is one set. Counts are taken as shares of the
    boxes that reach `inside`, so that neither a mask's shape nor a cut-off last box changes a dimension.
    """
    if not (1 <= sets <= MOST_SETS and 2 <= sizes <= MOST_SIZES):
        raise VilliError(f"box counting takes up to {MOST_SETS} sets and 2 to {MOST_SIZES} sizes of box")
    planes = as_stack(members, np.uint32)
    if inside is None:
        height, width = planes.shape[1:]
        boxes = np.array([-(-height >> size) * -(-width >> size) for size in range(sizes)], np.int64)
    else:
        planes, boxes = planes * inside, _count_boxes(inside.astype(np.uint32, order="C"), 1, sizes)[0]
    return _dimensions(planes, sets, boxes).reshape(*members.shape[:-2], sets)


@kernel
def _dimensions(planes: Members, sets: int, boxes: Array) -> Matrix:
    """2, less the least-squares slope of each set's log share of the boxes on the octave of their side."""
    sizes = len(boxes)
    dimensions, squares = np.zeros((len(planes), sets)), sizes * (sizes**2 - 1) / 12
    for plane in range(len(planes)):
        counts = _count_boxes(planes[plane], sets, sizes)
        for index in range(sets):
            if counts[index, 0]:
                growth = 0.0
                for size in range(sizes):
                    growth += np.log2(counts[index, size] / boxes[size]) * (size - (sizes - 1) / 2)
                dimensions[plane, index] = 2 - growth / squares
    return dimensions


@kernel
def _count_boxes(members: Members, sets: int, sizes: int) -> Array:
    counts = np.zeros((sets, sizes), np.int64)
    for size in range(sizes):
        if size:
            members = _merge_quarters(members)
        flat = members.reshape(-1)
        for first in range(0, len(flat), BLOCK):
            block = flat[first : first + BLOCK]
            for index in range(sets):
                bit, total = np.uint32(1 << index), np.int32(0)
                for i in range(len(block)):
                    total = np.int32(total + (block[i] & bit != 0))
                counts[index, size] += total
    return counts


@kernel
def _merge_quarters(members: Members) -> Members:
    height, width = members.shape
    merged = np.empty(((height + 1) // 2, (width + 1) // 2), np.uint32)
    for row in range(len(merged)):
        upper, lower, boxes = members[2 * row], members[min(2 * row + 1, height - 1)], merged[row]
        boxes[-1] = upper[-1] | lower[-1]
        for i in range(width // 2):
            boxes[i] = upper[2 * i] | upper[2 * i + 1] | lower[2 * i] | lower[2 * i + 1]
    return merged
