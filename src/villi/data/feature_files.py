"""Files of features: write them a batch at a time, and read a user's own."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from villi.arrays import Matrix
from villi.data.dataset import Box, Layout, Row
from villi.data.names import as_number, column_key
from villi.data.outputs import inert
from villi.data.records import COLUMNS, read_records
from villi.errors import VilliError, refuse

type Batch = tuple[Mapping[str, list[str]], Matrix]  # columns of text, and images × features

SUFFIXES = (".csv", ".parquet", ".npz")


def write_features(path: Path, columns: Sequence[str], names: Sequence[str], batches: Iterable[Batch]) -> None:
    write = _write_npz if path.suffix.lower() == ".npz" else _write_table
    write(path, columns, names, batches)


def _write_table(path: Path, columns: Sequence[str], names: Sequence[str], batches: Iterable[Batch]) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    fields = [(column, pa.string()) for column in columns] + [(name, pa.float32()) for name in names]
    schema = pa.schema(fields)
    is_csv = path.suffix.lower() == ".csv"
    lean = {"use_dictionary": False, "write_statistics": False}  # these would cost memory for every column
    with csv.CSVWriter(path, schema) if is_csv else parquet.ParquetWriter(path, schema, **lean) as writer:
        for texts, features in batches:
            cells = [list(map(inert, texts[column])) if is_csv else texts[column] for column in columns]
            writer.write(pa.record_batch([*cells, *np.ascontiguousarray(features.T)], schema=schema))


def _write_npz(path: Path, columns: Sequence[str], names: Sequence[str], batches: Iterable[Batch]) -> None:
    """An array's header gives its length, so the features wait on disk until that is known."""
    texts: dict[str, list[str]] = {column: [] for column in columns}
    with tempfile.TemporaryFile(dir=path.parent) as waiting, zipfile.ZipFile(path, "w") as archive:
        for batch, features in batches:
            waiting.write(features.astype("<f4").tobytes())
            for column in columns:
                texts[column] += batch[column]
        for key, values in {"feature_names": names, **texts}.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, np.array(values, str))
        with archive.open("features.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(texts["image"]), len(names))}
            np.lib.format.write_array_header_1_0(member, header)
            waiting.seek(0)
            shutil.copyfileobj(waiting, member)


def read_features(path: Path, rows: Sequence[Row], layout: Layout) -> Matrix:
    """The numbers that a table gives for each row's image. Text and the data set's own columns are not features."""
    records = read_records(path, "image", {})
    taken = set(map(column_key, (*COLUMNS, *rows[0].others, *layout.columns.values())))
    columns = [
        name
        for name in records[0].cells
        if column_key(name) not in taken and any(as_number(record.cells[name]) is not None for record in records)
    ]
    if not columns:
        raise VilliError(f"{path}: there is no column of features beside those of the data set")
    times = [None if row.video else row.start for row in rows]  # of single frames of videos
    any_frames = any(time is not None for time in times)
    problems: list[str] = []
    found: dict[object, list[float | None]] = {}
    for record in records:
        box = [as_number(record.cells.get(name, "")) for name in Box._fields]
        time = as_number(record.cells.get("time", "")) if any_frames else None
        image = (_plain(record.cells["image"]), None if None in box else tuple(box), time)
        values = [as_number(record.cells[name]) for name in columns]
        if None in values:
            name = columns[values.index(None)]
            problems.append(f"{path}: {record}: {name} is {record.cells[name]!r}; expected a number")
        elif found.setdefault(image, values) != values:
            problems.append(f"{path}: {record}: this image already has a row, with other numbers")
    wanted = [(_plain(row.name), row.box, time) for row, time in zip(rows, times, strict=True)]
    refuse(problems or [f"{path} has no row for {name}" for name, *part in wanted if (name, *part) not in found])
    return np.array([found[image] for image in wanted])


def _plain(name: str) -> str:
    return re.sub(r"^('|\./)", "", name.replace("\\", "/"))
