"""A data set as villi sees it, and the options that say how to read one."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from villi.arrays import Image, Region
from villi.data.images import decode_image
from villi.data.pixels import as_region, check_region, with_mask
from villi.data.times import as_clock
from villi.data.video import decode_frames
from villi.errors import VilliError, located

if TYPE_CHECKING:
    import pandas as pd

type Data = str | os.PathLike[str] | pd.DataFrame  # a folder, a file or a table


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def within(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Its rows and columns in an image of that shape."""
        x, y, width, height = self
        if min(x, y) < 0 or x + width > shape[1] or y + height > shape[0]:
            raise VilliError(
                f"the box of {width}×{height} px at x={x}, y={y} reaches outside its image of "
                f"{shape[1]}×{shape[0]} px; x and y are the box's top left corner, from 0"
            )
        return slice(y, y + height), slice(x, x + width)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a data set whose names differ from villi's own."""

    columns: Mapping[str, str] = field(default_factory=dict)  # villi's name for a column -> the table's
    patient_pattern: str | None = None  # finds the patient in a file name
    patients: Data | None = None  # a sheet with one row a patient, joined on the patient
    healthy: str | None = None
    order: str | Sequence[str] | None = None  # the classes from healthy to worst, as in "normal<precancer<cancer"


DEFAULT_LAYOUT = Layout()


@dataclass(frozen=True, kw_only=True)
class Row:
    """One image or video, or one part of it, and what is known about it."""

    name: str  # the image's path, relative to the table or folder
    path: Path
    line: int | None = None  # the table's row, as a spreadsheet numbers it
    label: str | None = None
    patient: str | None = None
    split: Literal["train", "test"] | None = None
    fold: str | None = None
    scale: str | None = None
    mask: Path | None = None
    box: Box | None = None
    annotation: bool = False  # the mask and box only label parts of the image, which is measured whole
    video: bool = False  # a video or a stretch of one, and not a single frame
    start: float | None = None  # seconds into the video; both give the time of a single frame
    end: float | None = None
    frame: str | None = None  # the frame or video that a patch was cut from
    others: Mapping[str, str] = field(default_factory=dict)  # further columns, by lower-case name

    def __str__(self) -> str:
        start, end = ("" if time is None else as_clock(time) for time in (self.start, self.end))
        when = f" at {start}" if start == end else f" from {start or 'the start'} to {end or 'the end'}"
        name = self.name + when * bool(start or end)
        return name if self.line is None else f"row {self.line} ({name})"

    def __getstate__(self) -> dict[str, object]:
        """A worker of a cluster has another working folder."""
        return vars(self) | {"path": self.path.absolute(), "mask": self.mask and self.mask.absolute()}

    def picture(self) -> Image:
        """The whole image, whatever the mask and box. Of a video, the frame at the row's start."""
        if self.start is None and not self.video:
            return decode_image(self.path)
        with closing(decode_frames(self.path)) as frames:
            for frame in frames:
                if frame.seconds >= (self.start or 0.0):
                    return frame.image
        raise VilliError("the video ends before that time")

    def read(self) -> Image:
        """What is measured: the box, with the mask as alpha. An annotation changes nothing of it."""
        if self.video:
            raise VilliError("this is a video, where a still is needed; name one of its frames in a time column")
        image = self.picture()
        if self.annotation:
            return image
        if self.mask is not None:
            with located(self.mask):
                inside = as_region(decode_image(self.mask))
                check_region(inside)
                image = with_mask(image, inside)
        return image if self.box is None else image[self.box.within(image.shape)]

    def key(self, basis: bytes) -> bytes:
        """For a journal: it differs wherever the `basis`, the row's files or its part of them do."""
        stamps = []
        for path in filter(None, [self.path, self.mask]):
            with suppress(OSError):  # a missing file fails when it is read
                found = path.stat()
                stamps.append((os.fsencode(path.resolve()), found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return hashlib.sha256(
            basis + repr((stamps, self.box, self.annotation, self.start, self.end)).encode()
        ).digest()[:16]

    def marked(self, shape: tuple[int, ...]) -> Region:
        """The pixels of its image, which has that shape, inside both the mask and the box. There may be none."""
        region = np.zeros(shape[:2], np.bool_)
        region[... if self.box is None else self.box.within(shape)] = True
        if self.mask is not None:
            with located(self.mask):
                region &= with_mask(region.view(np.uint8), decode_image(self.mask))[..., 1] > 0
        return region

    def ignored(self, shape: tuple[int, ...]) -> Region:
        """The pixels that the mask gives no class, not even that of the outside."""
        return np.zeros(shape[:2], np.bool_)

    def has_empty_mask(self) -> bool:
        with suppress(VilliError):  # a mask that cannot be read is reported with the other faults
            return self.mask is not None and not as_region(decode_image(self.mask)).any()
        return False


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Rows whose optional columns are each given for all of them, or for none (masks and boxes aside)."""

    path: Path
    rows: tuple[Row, ...]
    classes: tuple[str, ...]  # in the order to show them: grades ascend, the healthy class leads
    healthy: str | None = None
    graded: bool = False  # the classes are ordered, as Marsh grades are
    synthetic: bool = False  # villi generated these images
    outside: str | None = None  # the class of the tissue around masks and boxes, which are then annotations
    by_patient: bool = False  # the labels are the patients', from their sheet
    absent: tuple[str, ...] = ()  # patients in the sheet who have no images

    @property
    def splittable(self) -> bool:
        """Whether it gives patients, folds or test rows, so that no split by image has to be invented."""
        return bool(self.rows[0].patient or self.rows[0].fold or any(row.split == "test" for row in self.rows))

    def anonymised(self, names: Iterable[str]) -> Dataset:
        """With these names for its rows, numbers for its patients, and no mention of where it lies."""
        rows = tuple(anonymised(self.rows, names))
        return replace(self, path=Path("the data"), rows=rows, absent=("",) * len(self.absent))


def anonymised(rows: Sequence[Row], names: Iterable[str]) -> list[Row]:
    """The rows under other names, with numbers in place of their patients and frames."""
    patients, frames = (_numbered([getattr(row, kind) for row in rows], kind) for kind in ("patient", "frame"))
    return [
        replace(row, name=name, patient=patients.get(row.patient), frame=frames.get(row.frame))
        for row, name in zip(rows, names, strict=True)
    ]


def _numbered(values: Iterable[str | None], kind: str) -> dict[str | None, str]:
    return {value: f"{kind}-{number}" for number, value in enumerate(dict.fromkeys(filter(None, values)), 1)}
