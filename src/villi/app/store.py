"""The app's own files: its settings, the labels, and their masks. docs/app.md gives the format.

A mask is named by its content and never rewritten, so replacing the table is the one step that commits an edit.
"""

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import RLock
from typing import Annotated, Literal, NamedTuple

import cv2
import msgspec
from filelock import FileLock
from msgspec import Meta, Struct
from msgspec.structs import replace

from villi.arrays import Array
from villi.data.files import decoding
from villi.data.folders import APP_FOLDER
from villi.data.mask_values import SMALL_NUMBER
from villi.data.names import as_number, column_key
from villi.data.outputs import write_csv
from villi.data.sheets import read_sheet
from villi.errors import VilliError, located

FORMAT = 1
UNPAINTED = 255
COLUMNS = ("image", "first", "last", "patient", "label", "mask", "origin", "author", "saved")

type Origin = Literal["drawn", "model", "carried"]


class Setup(Struct, frozen=True):
    """How the user's files get their patients and labels. Paths start from the opened folder."""

    table: str | None = None  # one row a file
    pattern: str | None = None
    sheet: str | None = None  # one row a patient
    folder_labels: bool = False
    columns: dict[str, str] = {}  # of the sheet if there is one, else of the table
    healthy: str | None = None


class Study(Struct, frozen=True):
    format: int = FORMAT
    setup: Setup | None = None
    method: str | None = None
    classes: dict[str, Annotated[int, Meta(ge=1, le=SMALL_NUMBER)]] = {}  # and their numbers in the masks
    kept: dict[str, str] = {}  # frames that were kept while live, and their patients


class Key(NamedTuple):
    """What a label is on. There is one label for each."""

    image: str = ""
    first: float = 0.0
    last: float = 0.0
    patient: str = ""
    painted: bool = False

    @classmethod
    def of_paint(cls, image: str, seconds: float) -> Key:
        return cls(image, seconds, seconds, painted=True)


class Label(Struct, frozen=True, kw_only=True):
    """On a patient; or on a file's frames, from the `first` to the `last` in seconds; or painted on one."""

    image: str = ""
    first: float = 0.0
    last: float = 0.0
    patient: str = ""
    classes: tuple[str, ...]
    mask: str = ""
    origin: Origin = "drawn"
    author: str = ""
    saved: str = ""

    @property
    def key(self) -> Key:
        return Key(self.image, self.first, self.last, self.patient, bool(self.mask))


def inside(root: Path, path: Path) -> Path:
    """The path, unless it or a link leads out of the root, which must be resolved."""
    if not os.path.realpath(path).startswith(os.path.join(root, "")):  # noqa: PTH118 (pathlib is ten times slower)
        raise VilliError(f"{path.name} lies outside the opened folder; copy it in, or open a folder that holds both")
    return path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` once it is whole and on the disk."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Store:
    """`study` and `labels` are replaced and never changed, so any thread may read them."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, inside(root, root / APP_FOLDER)
        self.study = Study()
        self.labels: Mapping[Key, Label] = {}
        self.revision = 0
        self._settings, self._table = self.folder / "study.json", self.folder / "annotations.csv"
        self._lock, self._file_lock = RLock(), FileLock(self.folder / ".lock")
        self._read: list[tuple[int, ...]] | None = None
        self._replaced: set[str] = set()
        self._sync()

    @property
    def started(self) -> bool:
        return self._settings.exists()

    @property
    def writable(self) -> bool:
        return os.access(self.folder if self.folder.exists() else self.root, os.W_OK)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Hold this to see the files as they are now, though another program has changed them."""
        with self._lock, self._file_lock if self.writable and self.folder.exists() else nullcontext():
            self._sync()
            yield

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold this to read, decide and save, so that no other tab or server comes between."""
        if not self.writable:
            raise VilliError("this folder is read-only, so nothing can be saved; open a copy that you may write to")
        self.folder.mkdir(exist_ok=True)
        with self.reading():
            if not self.started:
                self.save_study()
            yield

    def save_study(self, **changes: object) -> None:
        study = replace(self.study, **changes)
        with atomic(self.path(self._settings.name)) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(study)))
        self.study, self._read, self.revision = study, self._stamps(), self.revision + 1

    def save_labels(self, changes: Mapping[Key, Label | None]) -> None:
        self._replaced |= {self.labels[key].mask for key in changes if key in self.labels}
        labels = {key: label for key, label in {**self.labels, **changes}.items() if label}
        rows = [
            [name if column == "label" else getattr(label, column) for column in COLUMNS]
            for label in labels.values()
            for name in label.classes
        ]
        with atomic(self.path(self._table.name)) as draft:
            write_csv(draft, COLUMNS, rows)
        self.labels, self._read, self.revision = labels, self._stamps(), self.revision + 1

    def number(self, name: str) -> int:
        """A class's number in the masks. It gets one when it is first needed."""
        if name not in self.study.classes:
            free = set(range(1, SMALL_NUMBER + 1)) - set(self.study.classes.values())
            if not free:
                raise VilliError(f"there can be {SMALL_NUMBER} classes at most")
            self.save_study(classes=self.study.classes | {name: min(free)})
        return self.study.classes[name]

    def rename_class(self, old: str, new: str) -> None:
        """Both names stand until the table has the new one, so that a stop in between loses nothing."""
        self.save_study(classes=self.study.classes | {new: self.study.classes[old]})
        self.save_labels(
            {
                key: replace(label, classes=tuple(new if name == old else name for name in label.classes))
                for key, label in self.labels.items()
            }
        )
        self.remove_class(old)

    def remove_class(self, name: str) -> None:
        self.save_study(classes={one: number for one, number in self.study.classes.items() if one != name})

    def save_mask(self, plane: Array) -> str:
        png = cv2.imencode(".png", plane, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()
        name = f"masks/{hashlib.sha256(png).hexdigest()[:20]}.png"
        with atomic(self.path(name)) as draft:
            draft.write_bytes(png)
        return name

    def read_mask(self, name: str) -> Array:
        import imagecodecs

        with located(name), decoding("mask"):
            return imagecodecs.png_decode(self.path(name).read_bytes())

    def path(self, name: str) -> Path:
        return inside(self.folder, self.folder / name)

    def close(self) -> None:
        """Masks that were painted over are kept until now, for undo and for a job that is reading them."""
        if replaced := {name for name in self._replaced if name.startswith("masks/")}:
            with self.changing():
                for name in replaced - {label.mask for label in self.labels.values()}:
                    self.path(name).unlink(missing_ok=True)

    def _sync(self) -> None:
        if (stamps := self._stamps()) != self._read:
            self.study = self._read_study()
            self.labels = self._read_labels()
            self._read, self.revision = stamps, self.revision + 1

    def _stamps(self) -> list[tuple[int, ...]]:
        stats = [path.stat() for path in (self._settings, self._table) if path.exists()]
        return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]

    def _read_study(self) -> Study:
        if not self.started:
            if self.folder.exists() and any(not path.name.startswith(".") for path in self.folder.iterdir()):
                raise VilliError(
                    f"{self.folder} has no study.json, so it may not be villi's; restore that, or rename it"
                )
            return Study()
        with located(self._settings), decoding("file"):
            stored = msgspec.json.decode(self._settings.read_bytes())
            if stored["format"] != FORMAT:
                raise VilliError(
                    f"these labels have format {stored['format']}, and this villi reads {FORMAT}; upgrade it"
                )
            return msgspec.convert(stored, Study)

    def _read_labels(self) -> dict[Key, Label]:
        if not self._table.exists():
            return {}
        labels: dict[Key, Label] = {}
        with located(self._table):
            sheet = read_sheet(self._table, COLUMNS, COLUMNS)
            header = list(map(column_key, sheet.header))
            if sorted(header) != sorted(COLUMNS):
                raise VilliError(f"its columns must be {', '.join(COLUMNS)}")
            for line, row in sheet.rows.items():
                cells = dict(zip(header, row, strict=True))
                times = {name: as_number(cells[name] or "0") for name in ("first", "last")}
                with located(f"row {line}"), decoding("row"):
                    label = msgspec.convert(cells | times | {"classes": [cells["label"]]}, Label)
                    if label.mask and cells["label"] not in self.study.classes:
                        raise VilliError(f"{cells['label']!r} is not among the classes in study.json")
                if label.mask and label.key in labels:
                    label = replace(label, classes=labels[label.key].classes + label.classes)
                labels[label.key] = label
        return labels
