"""Decide whether masks and boxes cut regions out to classify, or mark lesions among other tissue."""

from dataclasses import replace

from villi.data import names
from villi.data.dataset import Dataset, Row
from villi.data.folders import APP_FOLDER
from villi.errors import VilliError


def with_outside(dataset: Dataset, outside: str | None) -> Dataset:
    """The data set with the class of the tissue around its masks and boxes, which then only label their frames.

    Where one class is marked, that tissue is healthy unless `outside` says otherwise. Where several are, and
    `outside` is not given, they stay regions to classify, unless they were painted in the app.
    """
    if outside is not None and not outside.strip():
        raise VilliError("--outside needs a label, such as healthy")
    label = names.as_class(outside or dataset.outside or dataset.healthy or _lesion_free(dataset), dataset.classes)
    rows = [_without_empty_mask(row) if row.label == label else row for row in dataset.rows]
    marked = {row.label for row in rows if row.mask or row.box}
    if outside is not None and not marked:
        raise VilliError(f"--outside labels the tissue around masks or boxes, but {dataset.path} has none")
    painted = bool(marked) and dataset.path.absolute().parent.name == APP_FOLDER
    if not (outside or dataset.outside or painted or (len(marked) == 1 and label not in marked)):
        return replace(dataset, rows=tuple(rows))
    healthy, classes = dataset.healthy or label, dataset.classes
    if label not in classes or (dataset.healthy is None and not dataset.graded):
        classes = (label, *(name for name in classes if name != label)) if label == healthy else (*classes, label)
    return replace(
        dataset,
        rows=tuple(replace(row, annotation=bool(row.mask or row.box)) for row in rows),
        classes=classes,
        healthy=healthy,
        graded=dataset.graded and (label == healthy or label in dataset.classes),
        outside=label,
    )


def _lesion_free(dataset: Dataset) -> str:
    """The class called normal, or the one of two whose masks are all empty, or else a new one."""
    empty = (
        label
        for label in dataset.classes
        if len(dataset.classes) == 2
        and all(row.has_empty_mask() if row.label == label else row.mask for row in dataset.rows)
    )
    return names.find_class("normal", dataset.classes) or next(empty, "healthy")


def _without_empty_mask(row: Row) -> Row:
    """A healthy frame's mask of lesions marks nothing."""
    return replace(row, mask=None) if row.has_empty_mask() else row
