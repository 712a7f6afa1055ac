"""A table's rows under villi's own column names, and the patients joined to them."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from villi.data.dataset import Box, Data
from villi.data.names import class_names, column_key, key, plain_number, plain_patient, tidy
from villi.data.sheets import Sheet, read_sheet
from villi.data.times import TIMES
from villi.errors import VilliError, located, refuse

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "image",
    "label",
    "patient",
    "split",
    "fold",
    "scale",
    "mask",
    "mask_value",
    *Box._fields,
    *TIMES,
    "frame",
    "synthetic",
)
DESIGN = ("label", "split", "fold", "scale")  # may be given for a whole patient; predicting needs none
DATAFRAME = Path("the DataFrame")  # stands for its path in messages

_SUMMARY = re.compile(r"((grand )?totals?|sum|count|average|mean)\b[^./\\]*", re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    """What a table or a folder says about one image or patient, still as text."""

    cells: dict[str, str]
    line: int | None = None
    problems: list[str] = field(default_factory=list)
    video: bool = False
    mask_class: str | None = None

    def __post_init__(self) -> None:
        if "patient" in self.cells:
            self.cells["patient"] = plain_patient(self.cells["patient"])

    def __str__(self) -> str:
        image = self.cells.get("image")
        if self.line is None:
            return str(image)
        return f"row {self.line} ({image})" if image else f"row {self.line}"


def place_of(data: Data) -> Path:
    """The path of a file or folder. A DataFrame is known by its methods, so that pandas need not be imported."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    if hasattr(data, "itertuples"):
        return DATAFRAME
    raise VilliError(
        f"expected a DataFrame, or the path of a file, a folder or a table, not a {type(data).__name__}; "
        "give arrays to a descriptor, a TextureClassifier or a loaded model's `predict`"
    )


def read_records(table: Data, subject: str, columns: Mapping[str, str]) -> list[Record]:
    """The rows of a table with one row an image, or a patient: the `subject` column."""
    refuse(
        [
            f"--column {name}={theirs}: villi has no column {name!r}; its columns are {', '.join(COLUMNS)}"
            for name, theirs in columns.items()
            if name not in COLUMNS
        ]
    )
    wanted = {name: column_key(columns.get(name, name)) for name in COLUMNS}
    with located(path := place_of(table)):
        if isinstance(table, str | os.PathLike):
            sheet = read_sheet(path, {wanted[subject], subject}, {*wanted.values(), subject})
        else:
            sheet = _as_sheet(table)
        keys = [column_key(title) for title in sheet.header]
        if wanted[subject] not in keys and subject == "patient":
            wanted[subject] = subject  # the option may be meant for the table of images alone
        if wanted[subject] not in keys:
            advice = ". A table with one row a patient goes after --patients, and the folder of images in its place"
            raise VilliError(no_column(subject, columns, sheet.header) + advice * (subject == "image"))
        places = {name: keys.index(theirs) for name, theirs in wanted.items() if theirs in keys}
        refuse(
            [
                f"several columns are called {sheet.header[place]!r}; rename all but one"
                for place in places.values()
                if keys.count(keys[place]) > 1
            ]
        )
    for place, title in enumerate(sheet.header):
        if title and place not in places.values() and keys[place] not in map(column_key, COLUMNS):
            places.setdefault(title.lower(), place)
    records = [
        Record({name: cells[place] for name, place in places.items()}, line) for line, cells in sheet.rows.items()
    ]
    if records := [record for record in records if not _is_remark(record.cells, subject)]:
        return records
    raise VilliError(f"{path}: the table has no rows under its header")


def _as_sheet(table: pd.DataFrame) -> Sheet:
    """Its rows count from 1. An index that has a name is a column."""
    if named := [name for name in table.index.names if name is not None and name not in table.columns]:
        table = table.reset_index(named)
    cells = table.astype(object).where(table.notna(), "").itertuples(index=False)
    return Sheet(tuple(map(_as_text, table.columns)), dict(enumerate((tuple(map(_as_text, row)) for row in cells), 1)))


def _as_text(value: object) -> str:
    """pandas turns whole numbers into floats wherever their column has a gap."""
    return tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def _is_remark(cells: Mapping[str, str], subject: str) -> bool:
    """Whether a row holds totals, units or a note, and no image or patient."""
    if cells[subject]:
        return _SUMMARY.fullmatch(cells[subject]) is not None
    return not any(cells.get(name, "").strip("-") for name in ("label", "patient", "mask"))


def is_further(column: str, record: Record) -> bool:
    """Whether a column means nothing to villi. Times mean something only for a video."""
    return column not in COLUMNS or (column in TIMES and not record.video)


def no_column(name: str, columns: Mapping[str, str], present: Collection[str]) -> str:
    listed = ", ".join(repr(title[:40]) for title in list(filter(None, present))[:30])
    return (
        f"there is no column {columns.get(name, name)!r} among {listed}; name the one to use with --column {name}=NAME"
    )


def find_patients(records: Sequence[Record], pattern: str) -> None:
    """Set each record's patient to what the pattern's first group, or all of it, matches in the file name."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise VilliError(f"--patient-pattern {pattern} is not a regular expression: {error}") from None
    group = expression.groupindex.get("patient", min(1, expression.groups))
    for record in records:
        image = record.cells["image"]
        match = expression.search(image if "/" in pattern else PurePosixPath(image).name)
        record.cells["patient"] = plain_patient((match and match[group]) or "")
        if not record.cells["patient"]:
            advice = "; leave it out if the folders are the patients" * (record.line is None and "/" in image)
            record.problems.append(f"--patient-pattern {pattern} finds no patient in the file name{advice}")


def join_patients(records: Sequence[Record], patients: Sequence[Record], sheet: Path, labelled: bool) -> None:
    """Add each patient's row of the sheet to the records of that patient's images."""
    for record in records:
        if record.video and not record.cells.get("patient"):
            record.cells["patient"] = PurePosixPath(record.cells["image"]).stem
    if not any(record.cells.get("patient") or record.problems for record in records):
        raise VilliError(f"{sheet}: no image has a patient to join on; give --patient-pattern, or a column")
    classes = class_names([one.cells.get("label", "") for one in (*records, *patients)])

    def meaning(column: str, cell: str) -> str:
        return classes[cell] if column == "label" else key(plain_number(cell))

    rows_of = defaultdict(list)
    for row in patients:
        rows_of[key(row.cells["patient"])].append(row)
    unpadded = {name.lstrip("0"): rows[0].cells["patient"] for name, rows in rows_of.items() if name}
    for record in records:
        if not (patient := record.cells.get("patient")):
            continue
        if key(patient) not in rows_of:
            near = unpadded.get(key(patient).lstrip("0"))
            advice = f"it has {near!r}, so write both alike" if near else "add one"
            record.problems.append(f"patient {patient!r} has no row in {sheet.name}; {advice}")
            continue
        own = rows_of[key(patient)]
        labels = {classes[row.cells.get("label", "")] for row in own} - {""}
        if len(labels) > 1:
            rows = " and ".join(str(row.line) for row in own)
            record.problems.append(f"rows {rows} of {sheet.name} give patient {patient} different labels; keep one")
            continue
        if labelled and "label" in own[0].cells and not (labels or record.cells.get("label")):
            record.problems.append(f"row {own[0].line} of {sheet.name} gives patient {patient} no label; fill it in")
        for row in own:
            for column, theirs in row.cells.items():
                ours = record.cells.get(column)
                if not ours and (column in DESIGN or is_further(column, record)):
                    record.cells[column] = theirs
                elif ours and theirs and column in DESIGN and meaning(column, ours) != meaning(column, theirs):
                    record.problems.append(
                        f"the {column} is {ours!r}, but row {row.line} of {sheet.name} gives patient "
                        f"{patient} {theirs!r}; make them agree"
                    )


def with_stretches(records: Sequence[Record], patients: Sequence[Record]) -> list[Record]:
    """A video without times of its own gets one record for each stretch that the sheet gives its patient."""
    stretches: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for row in patients:
        if any(times := (row.cells.get("start", ""), row.cells.get("end", ""))):
            stretches[key(row.cells["patient"])][times] = None
    found = []
    for record in records:
        untimed = record.video and not any(map(record.cells.get, TIMES))
        own = stretches[key(record.cells.get("patient", ""))] if untimed else {}
        found += [replace(record, cells=record.cells | {"start": start, "end": end}) for start, end in own] or [record]
    return found
