"""A data set as villi sees it, and the options that say how to read one."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from villi.arrays import Image, Region
from villi.data.images import decode_image
from villi.data.legends import IGNORE, Legend
from villi.data.masks import read_mask
from villi.data.pixels import check_fit, check_region, with_alpha
from villi.data.times import as_clock
from villi.data.video import VideoReader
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
    mask_classes: Mapping[Any, str] = field(default_factory=dict)  # a mask's number, colour or name -> its class
    order: str | Sequence[str] | None = None  # the classes from healthy to worst, as in "normal<precancer<cancer"


DEFAULT_LAYOUT = Layout()


@dataclass(frozen=True, kw_only=True)
class Row:
    """One image or video, or one part of it, and what is known about it."""

    name: str  # the image's path, relative to the table or folder
    path: Path
    bits: int = 0  # how many of their 16 bits the files of its set fill, if they have 16
    line: int | None = None  # the table's row, as a spreadsheet numbers it
    label: str | None = None
    patient: str | None = None
    split: Literal["train", "test"] | None = None
    fold: str | None = None
    scale: str | None = None
    mask: Path | None = None
    legend: Legend = ()  # the classes that the user gives the mask's values
    mask_class: str | None = None  # which of the mask's classes is this row's, unless all are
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
            return decode_image(self.path, self.bits)
        with VideoReader(self.path) as reader:
            if self.start and reader.duration and self.start > reader.duration:
                raise VilliError(
                    f"the video ends at {as_clock(reader.duration)}, before that; "
                    "a time such as 1:30 is minutes and seconds, and 1:30:00 has hours too"
                )
            return reader.frame_at(self.start or 0.0).image

    def read(self) -> Image:
        if self.video:
            raise VilliError("this is a video, where a still is needed; name one of its frames in a time column")
        return self.measured(self.picture())

    def measured(self, picture: Image) -> Image:
        """The box of its picture, with the mask as alpha. An annotation changes nothing of it."""
        if self.annotation:
            return picture
        if self.mask is not None:
            inside = self._region(self.mask_class, picture.shape)
            with located(self.mask):
                check_region(inside)
            picture = with_alpha(picture, inside)
        return picture if self.box is None else picture[self.box.within(picture.shape)]

    def key(self, basis: bytes) -> bytes:
        """For a journal: it differs wherever the `basis`, the row's files or its part of them do."""
        stamps = []
        for path in filter(None, [self.path, self.mask]):
            with suppress(OSError):  # a missing file fails when it is read
                found = path.stat()
                stamps.append((os.fsencode(path.resolve()), found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return hashlib.sha256(
            basis
            + repr(
                (stamps, self.bits, self.legend, self.mask_class, self.box, self.annotation, self.start, self.end)
            ).encode()
        ).digest()[:16]

    def marked(self, shape: tuple[int, ...]) -> Region:
        """The pixels of its image, which has that shape, inside both the mask and the box. There may be none."""
        region = np.zeros(shape[:2], np.bool_)
        region[... if self.box is None else self.box.within(shape)] = True
        return region if self.mask is None else region & self._region(self.mask_class, shape)

    def ignored(self, shape: tuple[int, ...]) -> Region:
        """The pixels that the mask gives no class, not even that of the outside."""
        return np.zeros(shape[:2], np.bool_) if self.mask is None else self._region(IGNORE, shape)

    def has_empty_mask(self) -> bool:
        with suppress(VilliError):  # a mask that cannot be read is reported with the other faults
            return self.mask is not None and not self._region(self.mask_class).any()
        return False

    def _region(self, name: str | None, shape: tuple[int, ...] | None = None) -> Region:
        assert self.mask is not None
        with located(self.mask):
            region = read_mask(self.mask, self.legend, self.path).region(name)
            check_fit(region, shape or region.shape)
        return region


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
