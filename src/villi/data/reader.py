"""Read a data set from class folders or a table, listing all that is wrong with it at once."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from villi.data import names
from villi.data.dataset import DEFAULT_LAYOUT, Data, Dataset, Layout, Row
from villi.data.files import IMAGE_SUFFIXES, TABLE_SUFFIXES, VIDEO_SUFFIXES, is_image
from villi.data.folders import folder_records, pair_masks
from villi.data.images import shared_bits
from villi.data.legends import as_legend
from villi.data.mask_classes import by_mask_class
from villi.data.outside import with_outside
from villi.data.polygons import coco_images, is_polygons
from villi.data.records import (
    DATAFRAME,
    DESIGN,
    Record,
    find_patients,
    join_patients,
    no_column,
    place_of,
    read_records,
    with_stretches,
)
from villi.data.rows import as_rows
from villi.data.video import is_video
from villi.errors import VilliError, located, refuse

TABLE = "labels.csv"  # what villi calls the tables that it writes
SYNTHETIC_MARK = "SYNTHETIC.txt"
STILLS = tuple(IMAGE_SUFFIXES - {".dcm", ".dicom"})
YES = frozenset({"yes", "y", "true", "1"})


def read_dataset(
    data: Data, layout: Layout = DEFAULT_LAYOUT, *, labelled: bool = True, outside: str | None = None
) -> Dataset:
    """Read class folders or a table. The survey, and not this, reports the files that are missing or bad.

    Unless `labelled`, a plain folder, one image or a table without labels will do.
    `outside` is the class of the tissue around masks and boxes; only `with_outside` supplies its default.
    """
    path = place_of(data)
    if path is not DATAFRAME and not path.exists():
        raise VilliError(f"{path}: there is no such file or folder")
    patients = _patients(layout)
    records = list_records(data, layout, patients, labelled)
    if not labelled and path.is_dir():
        _forget_partial(records, ("label", "patient", "split"))
    legend = as_legend(layout.mask_classes)
    unmarked = outside or layout.healthy or "healthy"
    records = by_mask_class(records, _root(path), legend, unmarked)
    if labelled and not any(record.cells.get("label") or record.problems for record in records):
        raise VilliError(f"{path}: {_no_labels(path, records, layout)}")
    try:
        rows = as_rows(records, _root(path), legend)
    except VilliError as error:
        if (path / TABLE).is_file():
            raise VilliError(f"{error}\nTo read the folder's table instead, give {path / TABLE}") from None
        raise
    if all(record.video for record in records):
        rows = tuple(map(_video_as_patient, rows))
    if bits := shared_bits(row.path for row in rows):
        rows = tuple(replace(row, bits=bits) for row in rows)
    labels = {row.label for row in rows if row.label is not None}
    if outside and outside.strip():
        labels.add(names.as_class(outside, labels))
    classes, healthy = _arranged(labels, layout, labelled)
    seen = {names.key(row.patient or "") for row in rows}
    listed = {names.key(row.cells["patient"]): row.cells["patient"] for row in patients if _is_patient(row)}
    dataset = Dataset(
        path=path,
        rows=rows,
        classes=classes,
        healthy=healthy,
        graded=len(classes) > 1 and (bool(layout.order) or all(map(names.is_marsh, labels - {healthy}))),
        synthetic=(_root(path) / SYNTHETIC_MARK).exists()
        or any(names.key(record.cells.get("synthetic", "")) in YES for record in records),
        by_patient=any(row.cells.get("label") for row in patients),
        absent=tuple(name for key, name in listed.items() if key not in seen),
    )
    return dataset if outside is None else with_outside(dataset, outside)


def find_inputs(inputs: Iterable[Data], layout: Layout = DEFAULT_LAYOUT, classes: Collection[str] = ()) -> list[Row]:
    """The images and videos in files, folders and tables. A table's keep its names; others go by their path.

    A file that is missing is a row all the same, so that it fails alone when it is read.
    The model's `classes` tell folders of classes from folders of patients.
    """
    patients = _patients(layout)
    found = [(place_of(data), _input_rows(data, layout, patients, classes)) for data in inputs]
    loose = {path for path, rows in found if rows[0].path == path}  # files given one by one are a set too
    loose_bits = shared_bits(loose)
    homes = Counter(patient for _, rows in found for patient in {row.patient for row in rows if not row.line})
    listed = []
    for path, rows in found:
        bits = loose_bits if path in loose else shared_bits(row.path for row in rows)
        for row in rows:
            # Two inputs may each have a folder of that name.
            apart = row.patient and homes[row.patient] > 1 and not (row.line or patients or layout.patient_pattern)
            patient = f"{path.as_posix()}/{row.patient}" if apart else row.patient
            name = row.name if row.line else row.path.as_posix()
            listed.append(_video_as_patient(replace(row, name=name, patient=patient, bits=bits)))
    return listed


def _input_rows(data: Data, layout: Layout, patients: Sequence[Record], classes: Collection[str]) -> tuple[Row, ...]:
    path, records = place_of(data), list_records(data, layout, patients, labelled=False, classes=classes)
    _forget_partial(records, (*DESIGN, "patient") if path.is_dir() else DESIGN)
    for record in records:
        record.cells.pop("split", None)
    return as_rows(records, _root(path), as_legend(layout.mask_classes))


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise VilliError(
            f"expected the path of a file, a folder or a table, not a {type(given).__name__}; save a table with "
            "`to_csv`, and give arrays to a descriptor, a TextureClassifier or a loaded model's `predict`"
        )
    return Path(given)


def _video_as_patient(row: Row) -> Row:
    return replace(row, patient=row.name) if row.patient is None and (row.video or row.start is not None) else row


def _arranged(labels: Collection[str], layout: Layout, labelled: bool) -> tuple[tuple[str, ...], str | None]:
    """The classes in the order to show them, and the healthy one."""
    given = layout.order or ()
    typed = re.split("<" if "<" in given else "[,;]", given) if isinstance(given, str) else map(str, given)
    order = [names.as_class(name, labels) for name in typed if name.strip()]
    if layout.healthy is not None:
        healthy = names.find_class(layout.healthy or names.MARSH_0, labels)
    else:
        healthy = names.find_class(order[0], labels) if order else names.usual_healthy(labels)
    classes = sorted(labels, key=lambda name: (name != healthy, names.natural(name)))
    if labelled and layout.healthy is not None and healthy is None:
        raise VilliError(
            f"--healthy {layout.healthy}: no such class; the classes are {', '.join(classes)}. "
            "The tissue around masks or boxes gets its class from --outside"
        )
    if order and (odd := [name for name in classes if order.count(name) != 1]):
        raise VilliError(f"--order must name each class once, from healthy to worst; mend {', '.join(odd)}")
    return tuple(sorted(classes, key=order.index) if order else classes), healthy


def _is_patient(row: Record) -> bool:
    """A row with nothing but some words in its first cell is a note."""
    patient = row.cells["patient"]
    return bool(patient) and bool(sum(map(bool, row.cells.values())) > 1 or re.fullmatch(r"\w\S*", patient))


def _patients(layout: Layout) -> list[Record]:
    return [] if layout.patients is None else read_records(layout.patients, "patient", layout.columns)


def _root(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    return not path.is_dir() and (
        suffix in TABLE_SUFFIXES or (path.exists() and suffix not in VIDEO_SUFFIXES and not is_image(path))
    )


def list_records(
    data: Data, layout: Layout, patients: Sequence[Record], labelled: bool, classes: Collection[str] | None = None
) -> list[Record]:
    """What the data says of each file, with any problems noted and not yet raised."""
    path = place_of(data)
    if path.is_dir():
        known = {names.key(row.cells["patient"]) for row in patients if row.cells.get("label")}
        records = folder_records(path, patients=known, classes=classes)
        if not records:
            raise VilliError(f"{path}: the folder holds no images or videos")
    elif is_polygons(path):
        records = _coco_records(path)
    elif path is DATAFRAME or _is_table(path):
        records = read_records(data, "image", layout.columns)
        for record in records:
            for name in {"image", "mask"} & record.cells.keys():
                cell = record.cells[name]
                record.cells[name] = cell and posixpath.normpath(cell.replace("\\", "/"))
    else:
        records = [Record({"image": path.name})]
    root = _root(path)
    records = [replace(record, video=True) if _is_video(root, record) else record for record in records]
    if "mask" not in records[0].cells:
        pair_masks(records, root, beside=labelled)
    if layout.patient_pattern is not None:
        find_patients(records, layout.patient_pattern)
    if records[0].line or patients:
        present = {**records[0].cells, **(patients[0].cells if patients else {})}
        absent = [name for name in layout.columns if name not in present]
        refuse([f"{path}: {no_column(name, layout.columns, present)}" for name in absent])
    if layout.patients is not None:
        join_patients(records, patients, place_of(layout.patients), labelled)
    return with_stretches(records, patients)


def _is_video(root: Path, record: Record) -> bool:
    """Only a file that may be DICOM is opened."""
    name = record.cells["image"]
    return not name.lower().endswith(STILLS) and is_video(root / name)


def _coco_records(path: Path) -> list[Record]:
    with located(path):
        if not (images := coco_images(path)):
            raise VilliError("the COCO file lists no images")
    subset = path.stem.removeprefix("instances_")  # COCO and CVAT keep the images in a folder of that name
    folders = [".", "images", f"../images/{subset}", "../images", f"../{subset}", ".."]
    folder = next((folder for folder in folders if (path.parent / folder / images[0]).is_file()), ".")
    return [Record({"image": posixpath.normpath(posixpath.join(folder, name)), "mask": path.name}) for name in images]


def _forget_partial(records: Sequence[Record], columns: Iterable[str]) -> None:
    for name in columns:
        if not all(record.cells.get(name) for record in records):
            for record in records:
                record.cells.pop(name, None)


def _no_labels(path: Path, records: Sequence[Record], layout: Layout) -> str:
    if records[0].line is None and layout.patients is not None:
        sheet = place_of(layout.patients)
        return f"{sheet} gives no labels; fill in its label column, or name it with --column label=NAME"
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
