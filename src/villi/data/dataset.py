"""A data set as villi sees it, and the options that say how to read one."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from villi.arrays import Image, Region
from villi.data.images import decode_image
from villi.data.pixels import as_region, check_region, with_mask
from villi.errors import VilliError, located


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
    patients: Path | None = None  # a sheet with one row a patient, joined on the patient
    healthy: str | None = None


DEFAULT_LAYOUT = Layout()


@dataclass(frozen=True, kw_only=True)
class Row:
    """One image, or one box of an image, and what is known about it."""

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
    frame: str | None = None  # the frame or video that a patch was cut from
    others: Mapping[str, str] = field(default_factory=dict)  # further columns, by lower-case name

    def __str__(self) -> str:
        return self.name if self.line is None else f"row {self.line} ({self.name})"

    def __getstate__(self) -> dict[str, object]:
        """A worker of a cluster has another working folder."""
        return vars(self) | {"path": self.path.absolute(), "mask": self.mask and self.mask.absolute()}

    def read(self) -> Image:
        image = decode_image(self.path)
        if self.mask is not None:
            with located(self.mask):
                inside = as_region(decode_image(self.mask))
                check_region(inside)
                image = with_mask(image, inside)
        return image if self.box is None else image[self.box.within(image.shape)]

    def key(self, basis: bytes) -> bytes:
        """For a journal: it differs wherever the `basis`, the row's files or its box do."""
        stamps = []
        for path in filter(None, [self.path, self.mask]):
            with suppress(OSError):  # a missing file fails when it is read
                found = path.stat()
                stamps.append((os.fsencode(path.resolve()), found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return hashlib.sha256(basis + repr((stamps, self.box)).encode()).digest()[:16]

    def marked(self, shape: tuple[int, ...]) -> Region:
        """The pixels of its image, which has that shape, inside both the mask and the box. There may be none."""
        region = np.zeros(shape[:2], np.bool_)
        region[... if self.box is None else self.box.within(shape)] = True
        if self.mask is not None:
            with located(self.mask):
                region &= with_mask(region.view(np.uint8), decode_image(self.mask))[..., 1] > 0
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

    @property
    def splittable(self) -> bool:
        """Whether it gives patients, folds or test rows, so that no split by image has to be invented."""
        return bool(self.rows[0].patient or self.rows[0].fold or any(row.split == "test" for row in self.rows))


def anonymised(rows: Sequence[Row], names: Iterable[str]) -> list[Row]:
    """The rows under other names, with numbers in place of their patients and frames."""
    patients, frames = (_numbered([getattr(row, kind) for row in rows], kind) for kind in ("patient", "frame"))
    return [
        replace(row, name=name, patient=patients.get(row.patient), frame=frames.get(row.frame))
        for row, name in zip(rows, names, strict=True)
    ]


def _numbered(values: Iterable[str | None], kind: str) -> dict[str | None, str]:
    return {value: f"{kind}-{number}" for number, value in enumerate(dict.fromkeys(filter(None, values)), 1)}
