"""The opened folder's files, with the patients and labels that its setup gives them."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from villi.app.store import Setup, inside
from villi.data import names
from villi.data.dataset import Layout, Row
from villi.data.reader import SYNTHETIC_MARK, YES, list_records
from villi.data.records import Record, join_patients, read_records, with_stretches
from villi.data.rows import as_rows
from villi.errors import VilliError
from villi.words import listed


@dataclass(frozen=True)
class Item:
    """A still or a video."""

    name: str  # its path from the opened folder
    path: Path
    video: bool = False
    patient: str | None = None
    rows: tuple[Row, ...] = ()  # the labels that it came with

    @property
    def label(self) -> str | None:
        return ", ".join(dict.fromkeys(row.label or "" for row in self.rows)) or None


@dataclass(frozen=True)
class Folder:
    items: Mapping[str, Item] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    synthetic: bool = False
    problems: tuple[str, ...] = ()  # of files that are left out, or left without their label


def read_folder(root: Path, setup: Setup) -> Folder:
    """Unlike `read_dataset`, this keeps a file whose label is missing or at fault, for the user to label."""
    base = (root / setup.table).parent if setup.table else root
    records, problems, faulty = [], [], defaultdict(list)
    for record in _records(root, setup):
        try:
            for column in filter(record.cells.get, ("image", "mask")):
                inside(root, base / record.cells[column])
        except VilliError as error:
            problems.append(str(error))
            continue
        for problem in record.problems:
            faulty[problem].append(str(record))
        records.append(record)
    problems += [f"{listed(files, 2)}: {problem}" for problem, files in faulty.items()]
    given = defaultdict(list)
    for row in as_rows([one for one in records if one.cells.get("label") and not one.problems], base):
        given[row.name].append(row)
    patients = names.spellings(filter(None, (record.cells.get("patient") for record in records)))
    items = {}
    for record in records:
        if image := record.cells["image"]:
            path = os.path.normpath(base / image)
            name = path[len(str(root)) :].replace(os.sep, "/").lstrip("/")
            items[name] = Item(
                name, Path(path), record.video, patients.get(record.cells.get("patient", "")), tuple(given[image])
            )
    if all(item.video for item in items.values()):  # as everywhere in villi, each is then a patient of its own
        items = {name: replace(item, patient=item.patient or name) for name, item in items.items()}
    classes = {row.label for rows in given.values() for row in rows if row.label}
    marked = any(names.key(record.cells.get("synthetic", "")) in YES for record in records)
    synthetic = marked or (root / SYNTHETIC_MARK).exists() or (base / SYNTHETIC_MARK).exists()
    return Folder(items, tuple(sorted(classes, key=names.natural)), synthetic, tuple(problems))


def _records(root: Path, setup: Setup) -> list[Record]:
    columns = {name: theirs for name, theirs in setup.columns.items() if theirs}
    of_table = {name: theirs for name, theirs in columns.items() if name == "image" or not setup.sheet}
    source = inside(root, root / setup.table) if setup.table else root
    records = list_records(source, Layout(columns=of_table, patient_pattern=setup.pattern), [], False)
    if not setup.table:  # a folder's name means only what the user says that it does
        _forget(records, "label", unless=setup.folder_labels)
        _forget(records, "patient", unless=bool(setup.pattern))
        _forget(records, "split", unless=all(record.cells.get("split") for record in records))
    if setup.sheet:
        sheet = inside(root, root / setup.sheet)
        patients = read_records(sheet, "patient", {name: columns[name] for name in columns.keys() - {"image"}})
        _forget(patients, "label", unless=setup.columns.get("label") != "")
        join_patients(records, patients, sheet, labelled=True)
        return with_stretches(records, patients)
    _forget(records, "label", unless=setup.columns.get("label") != "")
    return records


def _forget(records: list[Record], column: str, *, unless: bool) -> None:
    for record in [] if unless else records:
        record.cells.pop(column, None)
