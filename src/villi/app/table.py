"""Join the user's labels and those that came with the files into the rows that villi learns from."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from villi.app.folder import Item
from villi.app.store import Label, Store, atomic
from villi.data.dataset import Box, Dataset, Row
from villi.data.outputs import write_csv
from villi.data.reader import TABLE
from villi.data.rows import OWN

PAST_LAST = 0.001  # seconds; a table's stretch stops before its end, and ours includes its last frame


def training_set(items: Mapping[str, Item], store: Store, classes: Sequence[str]) -> Dataset:
    """`classes` has the healthy one first. Those that no row has are left out."""
    rows = tuple(_joined(items, store))
    outside = classes[0] if any(row.mask or row.box for row in rows) else None
    used = {outside, *(row.label for row in rows)}
    return Dataset(
        path=store.folder / TABLE,
        rows=rows,
        classes=tuple(name for name in classes if name in used),
        healthy=classes[0] if classes[0] in used else None,
        outside=outside,
    )


def _joined(items: Mapping[str, Item], store: Store) -> list[Row]:
    """A still's own label outranks its patient's, which outranks a given one. Paint replaces a given mask or box."""
    on_file = defaultdict(list)
    for label in store.labels.values():
        on_file[label.image].append(label)
    on_patient = {label.patient: label for label in on_file[""]}
    # A file without a row of its own takes its side of a given split, and its fold, from its patient's.
    designs = {item.patient: item.rows[0] for item in items.values() if item.rows}
    usual = next(iter(designs.values()), Row(name="", path=Path()))
    usual = replace(usual, split=usual.split and "train")
    rows: list[Row] = []
    by_patient = bool(store.study.setup and store.study.setup.sheet)
    for item in items.values():
        own, given, patient = on_file.get(item.name, []), item.rows, on_patient.get(item.patient or "")
        if not item.video and any(not label.mask for label in own):
            given, patient = tuple(filter(_is_part, given)), None
        elif patient:
            given = tuple(filter(_is_part, given))
        painted = {label.first for label in own if label.mask}
        rows += [
            replace(
                row,
                name=item.name,
                patient=item.patient,
                others={"origin": "given", "scope": "patient" * (by_patient and not _is_part(row))},
            )
            for row in given
            if not ((row.mask or row.box) and (row.start or 0) in painted)
        ]
        if own or patient:
            design = item.rows[0] if item.rows else designs.get(item.patient, usual)
            whole = Row(
                name=item.name,
                path=item.path,
                patient=item.patient,
                video=item.video,
                split=design.split,
                fold=design.fold,
            )
            rows += [row for label in filter(None, [patient, *own]) for row in _rows(label, whole, store)]
    return rows


def write_table(path: Path, rows: Iterable[Row], *, synthetic: bool) -> None:
    folder_of = cache(lambda folder: Path(os.path.relpath(folder, path.parent)).as_posix())

    def relative(file: Path) -> str:
        folder, name = os.path.split(file)
        return f"{folder_of(folder)}/{name}"

    table = columns(rows, relative)
    if synthetic:
        table["synthetic"] = ["yes"] * len(table["image"])
    with atomic(path) as draft:
        write_csv(draft, list(table), zip(*table.values(), strict=True))


def columns(rows: Iterable[Row], spelled: Callable[[Path], str]) -> dict[str, list[object]]:
    """The rows in villi's table format, without the columns that none of them uses."""
    table: dict[str, list[object]] = defaultdict(list, image=[])
    for row in rows:
        for name, cell in _cells(row, spelled).items():
            table[name].append("" if cell is None else cell)
    return {name: cells for name, cells in table.items() if name == "image" or set(cells) != {""}}


def is_own(row: Row) -> bool:
    """Whether the user labelled just these frames, and not their patient."""
    return row.others["origin"] != "given" and not row.others["scope"]


def _is_part(row: Row) -> bool:
    return bool(row.mask or row.box) or row.start is not None or row.end is not None


def _rows(label: Label, whole: Row, store: Store) -> Iterator[Row]:
    row = replace(
        whole, others={"origin": label.origin, "author": label.author, "scope": "patient" * bool(label.patient)}
    )
    if label.image and whole.video:
        stretch = label.first != label.last
        row = replace(row, video=stretch, start=label.first, end=label.last + PAST_LAST * stretch)
    for name in label.classes:
        if label.mask:
            legend = ((str(store.study.classes[name]), OWN),)
            row = replace(row, mask=store.folder / label.mask, legend=legend, mask_class=OWN, annotation=True)
        yield replace(row, label=name)


def _cells(row: Row, spelled: Callable[[Path], str]) -> dict[str, object]:
    return {
        "image": spelled(row.path),
        "label": row.label,
        "patient": row.patient,
        "split": row.split,
        "fold": row.fold,
        "mask": row.mask and spelled(row.mask),
        "mask_value": next((value for value, name in row.legend if name == OWN), None),
        **dict(zip(Box._fields, row.box or [None] * 4, strict=True)),
        "start": row.start if row.video else None,
        "end": row.end if row.video else None,
        "time": None if row.video else row.start,
        **{name: row.others.get(name) for name in ("scope", "origin", "author")},
    }
