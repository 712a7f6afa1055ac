"""Find insets and banners: upright rectangles whose sides are exactly straight, as no tissue is."""

import itertools

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.tissue.planes import ABOVE_TEXTURE, LETTERING, STEP, VIDEO_BLACK, brightest, closed, grown, opened, outlines

MOST_EDGES = 8  # the longest of each direction are tried
CLOSED = 0.8  # of each side is an edge, black, or the frame's border
LARGEST = 0.2  # of the frame


def find_insets(small: Array) -> Array:
    """N×4: the left, top, right and bottom of each, in a thumbnail of the frame."""
    level, upright = _straight_edges(small), _straight_edges(cv2.transpose(small))
    black = brightest(small) <= VIDEO_BLACK
    rows, row_sides, row_edges = _sides(level, black)
    columns, column_sides, column_edges = _sides(upright, black.T)
    top, bottom = (side[:, None] for side in _pairs(rows))
    left, right = (side[None, :] for side in _pairs(columns))
    width, height = right - left, bottom - top

    def along(across: Array, down: Array) -> Array:
        """From running counts, the count along each of the four sides of every rectangle."""
        return np.array(
            [across[y, right] - across[y, left] for y in (top, bottom)]
            + [down[x, bottom] - down[x, top] for x in (left, right)]
        )

    lengths = np.array(np.broadcast_arrays(width, width, height, height))
    closed_all_round = (along(row_sides, column_sides) >= CLOSED * lengths).all(axis=0)
    drawn = along(row_edges, column_edges)
    spans = np.reshape([black.shape[1]] * 2 + [len(black)] * 2, (4, 1, 1))
    is_box = (drawn.max(axis=0) >= 3 * LETTERING) & (np.count_nonzero(drawn >= LETTERING, axis=0) >= 2)
    is_bar = (drawn >= CLOSED * spans).any(axis=0)  # from side to side, so it has a single edge
    found = closed_all_round & (is_box | is_bar) & (width * height <= LARGEST * black.size)
    boxes = np.stack(np.broadcast_arrays(left - 1, top - 1, right + 2, bottom + 2), axis=-1)[found]
    return boxes.clip(0)


def _straight_edges(small: Array) -> Region:
    """Stretches of an edge that is abrupt and exactly level."""
    padded = cv2.copyMakeBorder(small, 3, 3, 0, 0, cv2.BORDER_REPLICATE)
    across = brightest(cv2.absdiff(padded[2:], padded[:-2]))
    calmer = cv2.min(across[4:], across[:-4])  # the other side may be lettered
    edge = cv2.addWeighted(across[2:-2], 1, calmer, -ABOVE_TEXTURE, 0) > STEP
    return closed(opened(edge, LETTERING, 1), 5, 1)


def _sides(edges: Region, black: Region) -> tuple[list[int], Array, Array]:
    """The rows that a level side may lie on; and running counts along each row of what may be a side, and of edges."""
    boxes = sorted(map(cv2.boundingRect, outlines(edges)), key=lambda box: -box[2])[:MOST_EDGES]
    rows = sorted({0, len(edges) - 1, *(y + height // 2 for _, y, _, height in boxes)})
    near = grown(edges, 1, 3)
    side = near | black
    side[[0, -1]] = True
    return rows, side.cumsum(axis=1), near.cumsum(axis=1)


def _pairs(places: list[int]) -> Array:
    return np.array([pair for pair in itertools.combinations(places, 2) if pair[1] - pair[0] >= LETTERING]).T
