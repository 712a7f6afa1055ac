"""Read a data set from class folders or a table, listing all that is wrong with it at once."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from villi.data import names
from villi.data.dataset import DEFAULT_LAYOUT, Dataset, Layout, Row
from villi.data.files import TABLE_SUFFIXES, VIDEO_SUFFIXES, is_image
from villi.data.folders import folder_records, pair_masks
from villi.data.records import DESIGN, Record, find_patients, join_patients, no_column, read_records
from villi.data.rows import as_rows
from villi.errors import VilliError, refuse

TABLE = "labels.csv"  # what villi calls the tables that it writes
SYNTHETIC_MARK = "SYNTHETIC.txt"
YES = frozenset({"yes", "y", "true", "1"})


def read_dataset(
    path: str | Path, layout: Layout = DEFAULT_LAYOUT, *, labelled: bool = True, videos: bool = False
) -> Dataset:
    """Read class folders or a table. No image is opened: the survey reports those that are missing or bad.

    Unless `labelled`, a plain folder, one image or a table without labels will do.
    With `videos`, the videos in a folder are rows too.
    """
    path = as_path(path)
    if not path.exists():
        raise VilliError(f"{path}: there is no such file or folder")
    records = _records(path, layout, videos, labelled)
    if not labelled and path.is_dir():
        _forget_partial(records, ("label", "patient", "split"))
    if labelled and not any(record.cells.get("label") or record.problems for record in records):
        raise VilliError(f"{path}: {_no_labels(path, records, layout)}")
    try:
        rows = as_rows(records, _root(path))
    except VilliError as error:
        if (path / TABLE).is_file():
            raise VilliError(f"{error}\nTo read the folder's table instead, give {path / TABLE}") from None
        raise
    classes = {row.label for row in rows if row.label is not None}
    named = layout.healthy
    healthy = names.usual_healthy(classes) if named is None else names.find_class(named or names.MARSH_0, classes)
    ordered = tuple(sorted(classes, key=lambda name: (name != healthy, names.natural(name))))
    if labelled and layout.healthy is not None and healthy is None:
        raise VilliError(f"--healthy {layout.healthy}: no such class; the classes are {', '.join(ordered)}")
    return Dataset(
        path=path,
        rows=rows,
        classes=ordered,
        healthy=healthy,
        graded=len(classes) > 1 and all(map(names.is_marsh, classes - {healthy})),
        synthetic=(_root(path) / SYNTHETIC_MARK).exists()
        or any(names.key(record.cells.get("synthetic", "")) in YES for record in records),
    )


def find_inputs(paths: Iterable[str | Path], layout: Layout = DEFAULT_LAYOUT, *, videos: bool = True) -> list[Row]:
    """The images and videos in files, folders and tables. A table's keep its names; others go by their path.

    A file that is missing is a row all the same, so that it fails alone when it is read.
    """
    rows: list[Row] = []
    for path in map(Path, paths):
        records = _records(path, layout, videos, labelled=False)
        _forget_partial(records, (*DESIGN, "patient") if path.is_dir() else DESIGN)
        for record in records:
            record.cells.pop("split", None)
        found = as_rows(records, _root(path))
        rows += [row if row.line else replace(row, name=row.path.as_posix()) for row in found]
    return rows


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise VilliError(
            f"expected the path of a file, a folder or a table, not a {type(given).__name__}; save a table with "
            "`to_csv`, and give arrays to a descriptor, a TextureClassifier or a loaded model's `predict`"
        )
    return Path(given)


def _root(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    return not path.is_dir() and (
        suffix in TABLE_SUFFIXES or (path.exists() and suffix not in VIDEO_SUFFIXES and not is_image(path))
    )


def _records(path: Path, layout: Layout, videos: bool, labelled: bool) -> list[Record]:
    patients = read_records(Path(layout.patients), "patient", layout.columns) if layout.patients else []
    if path.is_dir():
        known = {names.key(row.cells["patient"]) for row in patients if row.cells.get("label")}
        records = folder_records(path, videos=videos, patients=known)
        if not records:
            raise VilliError(f"{path}: the folder holds no images" + (" or videos" if videos else ""))
    elif _is_table(path):
        records = read_records(path, "image", layout.columns)
        for record in records:
            for name in {"image", "mask"} & record.cells.keys():
                cell = record.cells[name]
                record.cells[name] = cell and posixpath.normpath(cell.replace("\\", "/"))
    else:
        records = [Record({"image": path.name})]
    if "mask" not in records[0].cells:
        pair_masks(records, _root(path))
    if layout.patient_pattern is not None:
        find_patients(records, layout.patient_pattern)
    if records[0].line or patients:
        present = {**records[0].cells, **(patients[0].cells if patients else {})}
        absent = [name for name in layout.columns if name not in present]
        refuse([f"{path}: {no_column(name, layout.columns, present)}" for name in absent])
    if layout.patients:
        join_patients(records, patients, Path(layout.patients), labelled)
    return records


def _forget_partial(records: Sequence[Record], columns: Iterable[str]) -> None:
    for name in columns:
        if not all(record.cells.get(name) for record in records):
            for record in records:
                record.cells.pop(name, None)


def _no_labels(path: Path, records: Sequence[Record], layout: Layout) -> str:
    if records[0].line is None and layout.patients:
        return f"{layout.patients} gives no labels; fill in its label column, or name it with --column label=NAME"
    if records[0].line is None:
        tables = sorted(path.glob("*.csv")) if path.is_dir() else []
        example = f", such as {tables[0]}" if tables else ""
        return (
            "there are no classes; join a sheet of the patients' labels with --patients SHEET, "
            f"put the images in one folder a class, or give a table{example}"
        )
    if "label" in records[0].cells:
        return "the label column is empty"
    return no_column("label", layout.columns, records[0].cells)
