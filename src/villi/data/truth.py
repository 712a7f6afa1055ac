"""The class of each pixel of a picture, as its rows give it."""

from collections.abc import Sequence

import numpy as np

from villi.arrays import Array
from villi.data.dataset import Row

UNKNOWN = -1


def truth_of(rows: Sequence[Row], classes: Sequence[str], outside: str | None, shape: tuple[int, ...]) -> Array:
    """H×W class numbers, or UNKNOWN. Where marks overlap, the smaller shows.

    What is not marked is `outside`, unless a row puts another class somewhere in the picture without marking it.
    """
    marked = [row for row in rows if row.mask or row.box]
    placed = {outside, *(row.label for row in marked)}
    rest = outside if all(row.label in placed for row in rows) else None
    truth = np.full(shape[:2], UNKNOWN if rest is None else classes.index(rest), np.int16)
    for row in marked:
        truth[row.ignored(shape)] = UNKNOWN
    regions = [(row.marked(shape), classes.index(row.label or "")) for row in marked]
    for region, number in sorted(regions, key=lambda pair: (-np.count_nonzero(pair[0]), pair[1])):
        truth[region] = number
    return truth
