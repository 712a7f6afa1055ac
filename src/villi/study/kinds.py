"""Decide, once, whether a data set holds patches or frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from villi.data.dataset import Dataset, Row
from villi.data.outside import with_outside
from villi.errors import located
from villi.model.resolution import working_size
from villi.tissue import field_size
from villi.tissue.planes import LARGEST_PATCH

FEWEST_PROBED, MOST_PROBED = 8, 32  # pictures that are searched for a field of view
TELLING_MARKS = 0.5  # a gap between two classes, in the share of their rows that have a mask or a box


@dataclass(frozen=True)
class Kind:
    frames: bool = False  # videos, and images with a field of view, a side over 256 px, or lesions marked on them
    field_size: float | None = None  # the working resolution of frames that have a field of view
    boxed_field_size: float | None = None  # of the frames whose boxes are the patches


def labelled_frames(dataset: Dataset, outside: str | None) -> Dataset:
    """Where having a mask goes with the class, masks only label cells. Cutting them out would give the class away."""
    dataset = with_outside(dataset, outside)
    marked = np.array([bool(row.mask or row.box) for row in dataset.rows])
    labels = np.unique([row.label or "" for row in dataset.rows], return_inverse=True)[1]
    if dataset.outside or np.ptp(np.bincount(labels, marked) / np.bincount(labels)) <= TELLING_MARKS:
        return dataset
    if dataset.healthy:
        return with_outside(dataset, dataset.healthy)
    return replace(dataset, rows=tuple(replace(row, annotation=bool(row.mask or row.box)) for row in dataset.rows))


def kind_of(rows: Sequence[Row]) -> Kind:
    """By most of the first few pictures. The rows are in the order of their digests, so those are as good as any."""
    sizes: list[float] = []
    sides: list[int] = []
    for row in rows[:MOST_PROBED]:
        with located(row):
            picture = row.picture()
            sizes += filter(None, [field_size(picture)])
        sides.append(max(picture.shape[:2]))
        if len(sides) >= FEWEST_PROBED and not sizes:
            break
    has_fields = 2 * len(sizes) > len(sides)
    labelled = any(row.video or row.annotation for row in rows)
    if not labelled and all(row.box for row in rows):
        return Kind(boxed_field_size=float(np.median(sizes)) if has_fields else None)
    return Kind(
        labelled or has_fields or bool(np.median(sides) > LARGEST_PATCH), working_size(sizes) if has_fields else None
    )
