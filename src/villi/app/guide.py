"""Suggest how to find the patients and join their sheet, so that no one writes a pattern or names a column."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from villi.app.folder import Folder, read_folder
from villi.app.store import Setup, inside
from villi.data import names
from villi.data.checks import PATIENT_COLUMN, patient_patterns
from villi.data.files import IMAGE_SUFFIXES, TABLE_SUFFIXES, VIDEO_SUFFIXES
from villi.data.folders import APP_FOLDER
from villi.data.records import COLUMNS, Record, find_patients
from villi.data.sheets import read_sheet
from villi.errors import VilliError
from villi.words import counted, listed

SHEET_SUFFIXES = tuple(TABLE_SUFFIXES)
UPLOADS = f"{APP_FOLDER}/sheets"
LABEL_COLUMN = re.compile(r"label|class|grade|marsh|diagnos|histolog|patholog|biopsy|result")
OWN_FILE = r"^(.+?)(?:\.[^.]*)?$"
FOLDER_LEVELS = {
    "top folder": r"^([^/]+)/",
    "second folder": r"^[^/]+/([^/]+)/",
    "third folder": r"^(?:[^/]+/){2}([^/]+)/",
}
MOST_CLASSES = 30  # a column with more is no column of labels
PREVIEW_FILES = 7

type Columns = dict[str, set[str]]  # a table's titles, and the cells under each as keys


@dataclass(frozen=True)
class Way:
    """One answer to whose each file is."""

    title: str
    example: str
    table: str | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Choices:
    ways: list[Way]
    sheets: list[str]
    folders: list[str]  # the first few, whose names could be classes
    setup: Setup


@dataclass(frozen=True)
class Preview:
    setup: Setup  # with what was left open filled in
    header: list[str]
    classes: list[str]
    folder: Folder
    summary: str
    problems: list[str]
    cautions: list[str]


def choices(root: Path, files: Sequence[str], saved: Setup | None) -> Choices:
    """The ways that fit these files. Unless one is saved, the likeliest is chosen; never a patient for each file."""
    tables = dict(_tables(root))
    sheets = [name for name, columns in tables.items() if not _image_column(columns)]
    patterned = list(_patterned(files))
    ways = []
    for table in (name for name in tables if name not in sheets):
        if column := _titled(tables[table], "patient", PATIENT_COLUMN):
            ways.append(Way(f"As {table} says", _examples(tables[table][column]), table))
        else:
            ways.append(Way(f"Not known, for the files in {table}", "You can label, but not test", table))
            ways += [Way(f"{way.title}, in {table}", way.example, table, way.pattern) for way, _ in patterned]
    tops = sorted({name.split("/")[0] for name in files if "/" in name}, key=names.natural)
    joins = [
        (len(cells & {names.key(patient) for patient in found}), -place, Setup(pattern=way.pattern, sheet=sheet))
        for place, (way, found) in enumerate(patterned)
        for sheet in sheets
        for cells in tables[sheet].values()
    ]
    matched, _, joined = max(joins, key=lambda join: join[:2], default=(0, 0, Setup()))
    are_classes = names.usual_healthy(names.class_names(tops).values()) is not None
    likely = [
        way.pattern for way, found in patterned if way.pattern != OWN_FILE and not (are_classes and found == set(tops))
    ]
    guess = Setup(pattern=next(iter(likely), None), folder_labels=are_classes)
    guess = joined if matched > 1 else Setup(table=ways[0].table) if ways else guess
    ways += [*(way for way, _ in patterned), Way("Not known", "You can label, but not test")]
    return Choices(ways, sheets, tops[:3], saved or guess)


def preview(root: Path, setup: Setup) -> Preview:
    """What the setup makes of the folder. Where it cannot be used, the folder is empty."""
    header: list[str] = []
    try:
        if source := setup.sheet or setup.table:
            header = list(_columns(root, source))
            setup = replace(setup, columns=_guessed_columns(root, setup) | setup.columns)
        folder = read_folder(root, setup)
        if len(folder.classes) > MOST_CLASSES:
            raise VilliError(
                f"this gives {len(folder.classes)} classes, such as {listed(folder.classes)}; choose other labels"
            )
    except VilliError as error:
        return Preview(setup, header, [], Folder(), "This cannot be used yet.", [str(error)], [])
    items = folder.items.values()
    healthy = setup.healthy or usual_healthy(folder.classes)
    patients, labelled = {item.patient for item in items}, sum(bool(item.rows) for item in items)
    summary = (
        f"{counted(len(items), 'file')} of {counted(len(patients - {None}), 'patient')}; {labelled:,} have a label."
    )
    cautions = []
    if None in patients:
        cautions.append("Some files have no patient, so villi cannot test on held-out patients, or save a model.")
    if folder.classes and healthy not in folder.classes:
        cautions.append(f"None of the classes ({listed(folder.classes)}) is marked as healthy. If one is, choose it.")
    classes = list(dict.fromkeys([healthy, *folder.classes, usual_healthy(folder.classes)]))
    return Preview(replace(setup, healthy=healthy), header, classes, folder, summary, list(folder.problems), cautions)


def usual_healthy(classes: Collection[str]) -> str:
    return names.usual_healthy(classes) or names.find_class("normal", classes) or "healthy"


def _patterned(files: Sequence[str]) -> Iterator[tuple[Way, set[str]]]:
    """Each way that finds a patient for every file, with those patients. Ways that agree are given once."""
    in_names = patient_patterns([PurePosixPath(name).name for name in files])
    titles = {pattern: f"Its {level} is the patient" for level, pattern in FOLDER_LEVELS.items()}
    titles |= {pattern: "Part of its name is the patient" for pattern, _ in in_names}
    seen: list[set[str]] = []
    for pattern, title in (titles | {OWN_FILE: "Every file is a different patient"}).items():
        records = [Record({"image": name}) for name in files]
        find_patients(records, pattern)
        found = {record.cells["patient"] for record in records}
        if "" not in found and found not in seen and (len(found) > 1 or pattern == OWN_FILE):
            seen.append(found)
            yield Way(title, _examples(found), pattern=pattern), found


def _examples(patients: Collection[str]) -> str:
    return f"{counted(len(patients), 'patient')}: {listed(sorted(patients, key=names.natural), 3)}"


def _tables(root: Path) -> Iterator[tuple[str, Columns]]:
    """The tables at the top of the folder, one level down, and among those that the user added."""
    for path in sorted(
        [*root.glob("*"), *root.glob("*/*"), *root.glob(f"{UPLOADS}/*")], key=lambda path: len(path.parts)
    ):
        if path.suffix.lower() in SHEET_SUFFIXES and path.parent.name != APP_FOLDER:
            name = path.relative_to(root).as_posix()
            with suppress(VilliError):
                columns = {} if re.search(r"(^|/)[.~]", name) else _columns(root, name)  # hidden, or Excel's lock
                if len(columns) > 1 and (path.suffix != ".txt" or _titled(columns, "label", LABEL_COLUMN)):
                    yield name, columns


def _columns(root: Path, name: str) -> Columns:
    sheet = read_sheet(inside(root, root / name), COLUMNS, COLUMNS)
    return {
        title: {names.key(cells[place]) for cells in sheet.rows.values()} - {""}
        for place, title in enumerate(sheet.header)
        if title
    }


def _image_column(columns: Columns) -> str | None:
    suffixes = tuple(IMAGE_SUFFIXES | VIDEO_SUFFIXES)
    of_files = [title for title, cells in columns.items() if cells and all(cell.endswith(suffixes) for cell in cells)]
    return _titled(columns, "image") or next(iter(of_files), None)


def _titled(columns: Columns, name: str, likely: re.Pattern[str] | None = None) -> str | None:
    """The column of that name, or else the first with a likely one."""
    keys = {names.column_key(title): title for title in columns}
    return keys.get(name) or next((title for key, title in keys.items() if likely and likely.search(key)), None)


def _guessed_columns(root: Path, setup: Setup) -> dict[str, str]:
    columns = _columns(root, setup.sheet or setup.table or "")
    guessed = {"patient": _titled(columns, "patient", PATIENT_COLUMN), "label": _titled(columns, "label", LABEL_COLUMN)}
    if setup.table:
        guessed["image"] = _image_column(_columns(root, setup.table))
    if setup.sheet and "patient" not in setup.columns:
        files = read_folder(root, replace(setup, sheet=None, columns={"image": guessed.get("image") or ""})).items
        patients = {names.key(item.patient or Path(item.name).stem) for item in files.values()}
        guessed["patient"] = max(
            columns, key=lambda title: (len(columns[title] & patients), title == guessed["patient"])
        )
    return {name: title or "" for name, title in guessed.items()}
