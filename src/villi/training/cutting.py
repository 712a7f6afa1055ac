"""Cut labelled frames into a data set of patches: which boxes get which label, and their files and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from villi.arrays import Image, Region
from villi.data.dataset import Box, Dataset, Row
from villi.data.outputs import write_csv
from villi.data.pixels import as_levels
from villi.data.reader import TABLE
from villi.errors import VilliError, located
from villi.tissue.patches import Cutter

FOLDER = "patches"
CARRIED = ("patient", "split", "fold", "scale")


@dataclass(frozen=True)
class Miss:
    """A lesion, or a frame with none marked, that gave no patch."""

    frame: str
    label: str
    box: Box | None  # around the lesion
    reason: str

    def __str__(self) -> str:
        place = "" if self.box is None else " at x={}, y={}, {}×{} px".format(*self.box)
        return f"{self.frame}, {self.label}{place}: {self.reason}"


@dataclass(frozen=True)
class Patch:
    row: Row
    label: str
    box: Box
    coverage: float | None = None
    field_size: float | None = None  # of its frame
    outside: bool = False  # it is from around a lesion


@dataclass(frozen=True)
class FramePatches:
    """What one frame gave."""

    patches: dict[str, Patch]  # by file name
    missed: list[Miss]
    field_size: float | None


@dataclass(frozen=True, eq=False)
class FrameCutter:
    """Cuts frames, and saves their patches under a folder."""

    folder: Path
    size: int
    outside: str | None
    coverage: float
    ignore: Region | None

    def __call__(self, numbered: tuple[int, list[Row]]) -> FramePatches | str:
        """From a frame's number and its rows to its patches, or to why it cannot be read."""
        number, rows = numbered
        try:
            with located(rows[0]):
                image = rows[0].picture()
                cutter = Cutter(image, self.size, self.ignore)
            found, missed = _choose(cutter, rows, image.shape[:2], self.outside, self.coverage)
        except VilliError as error:
            return str(error)
        named = {f"{FOLDER}/{number:05}_{patch.box.x}_{patch.box.y}.png": patch for patch in found}
        for name, patch in named.items():
            _save(self.folder / name, image, patch.box)
        return FramePatches(named, missed, cutter.field_size)


def write_tables(folder: Path, dataset: Dataset, cut: Mapping[str, Patch], missed: Sequence[Miss]) -> None:
    place = [f"frame_{name}" for name in Box._fields]  # not x and y, or the box would be cut out again
    carried = [name for name in CARRIED if getattr(dataset.rows[0], name)]
    rows = [
        {"image": name, "label": patch.label}
        | {column: getattr(patch.row, column) for column in carried}
        | {"frame": patch.row.frame or patch.row.name}
        | dict(zip(place, patch.box, strict=True))
        | {"coverage": patch.coverage and round(patch.coverage, 3)}
        | {"field_size": patch.field_size and round(patch.field_size), "outside": "yes" * patch.outside}
        | ({"synthetic": "yes"} if dataset.synthetic else {})
        for name, patch in cut.items()
    ]
    write_csv(folder / TABLE, list(rows[0]), (list(row.values()) for row in rows))
    gaps = ([miss.frame, miss.label, *(miss.box or [None] * 4), miss.reason] for miss in missed)
    write_csv(folder / "missed.csv", ["frame", "label", *place, "reason"], gaps)


def _choose(
    cutter: Cutter, rows: Sequence[Row], shape: tuple[int, ...], outside: str | None, coverage: float
) -> tuple[list[Patch], list[Miss]]:
    """Lesions first; what is left goes to a row that marks nothing, or else to `outside`."""
    found, missed, marked = [], [], np.zeros(shape, np.bool_)
    for row in (row for row in rows if row.mask or row.box):
        with located(row):
            region, label = row.marked(shape), str(row.label)
        marked |= region
        if not region.any() and label != outside:
            missed.append(Miss(row.name, label, None, "its mask is empty"))
            outside = None  # the lesion could be anywhere
        for lesion in cutter.lesions(region, coverage):
            found += [Patch(row, label, box, share, cutter.field_size) for box, share in lesion.patches]
            if lesion.obstacle:
                missed.append(Miss(row.name, label, lesion.box, lesion.obstacle))
    unmarked = [row for row in rows if not (row.mask or row.box)]
    if len({row.label for row in unmarked}) > 1:
        raise VilliError(f"{unmarked[-1]}: the whole image has more than one label; keep one row for it")
    row, rest = (unmarked[0], unmarked[0].label) if unmarked else (rows[0], outside)
    if rest:
        boxes = cutter.around(marked)
        found += [Patch(row, rest, box, None, cutter.field_size, not unmarked) for box in boxes]
        if unmarked and not boxes:
            missed.append(Miss(row.name, rest, None, "it has no stretch of usable tissue as large as a patch"))
    return found, missed


def _save(path: Path, image: Image, box: Box) -> None:
    """The frame's own pixels at their own depth, and nothing from its header."""
    import imagecodecs

    rgb = image[box.within(image.shape)][..., :3]
    path.write_bytes(imagecodecs.png_encode(rgb.copy() if rgb.dtype == np.uint8 else as_levels(rgb)))
