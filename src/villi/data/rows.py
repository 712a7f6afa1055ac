"""Turn records of text into checked rows, each name in one spelling."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, cast

from villi.data import names
from villi.data.dataset import Box, Row
from villi.data.folders import SPLITS
from villi.data.legends import Legend, as_value
from villi.data.records import DESIGN, Record, is_further
from villi.data.times import stretch
from villi.errors import VilliError, refuse

OWN = "its own"  # stands for the class of a row's mask_value

_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")  # 1.024 is a likely coordinate in both of its readings
_FAILED_FORMULA = re.compile(r"#(N/A|NV|NAME\?|[A-Z/0]+!)")


def as_rows(records: Sequence[Record], root: Path, legend: Legend = ()) -> tuple[Row, ...]:
    """A column that is filled in for any record must be so for all. Every problem is listed at once."""
    filled = {name for record in records for name, cell in record.cells.items() if cell}
    boxed = {"x", "y"} <= filled
    if boxed and not filled.issuperset(Box._fields):
        raise VilliError(
            "a box needs a width and a height too; name them with --column width=NAME --column height=NAME"
        )
    required = ["image", *(name for name in ("patient", *DESIGN) if name in filled)]
    spellings = {name: _spellings(records, name) for name in ("patient", *DESIGN)}
    rows, problems = [], []
    for record in records:
        cells = record.cells
        found = record.problems or _gaps(record, required)
        try:
            box = _box(cells) if boxed else None
            start, end = stretch(cells) if record.video else (None, None)
            video = record.video and (start is None or start != end)
            if video and (box or cells.get("mask")):
                raise VilliError("a mask or box marks one frame of a video; say which in a time column")
        except VilliError as error:
            found = [*found, str(error)]
        if found:
            problems.append(f"{record}: {'. Also, '.join(found)}")
            continue
        usual = {name: spelled.get(cells.get(name, "")) for name, spelled in spellings.items()}
        value = cells.get("mask_value")
        rows.append(
            Row(
                name=cells["image"],
                path=root / cells["image"],
                line=record.line,
                label=usual["label"],
                patient=usual["patient"],
                split=cast(Literal["train", "test"] | None, usual["split"]),
                fold=usual["fold"],
                scale=usual["scale"],
                mask=root / cells["mask"] if cells.get("mask") else None,
                legend=(*legend, (as_value(value), OWN)) if value else legend,
                mask_class=OWN if value else record.mask_class,
                box=box,
                video=video,
                start=start,
                end=end,
                frame=_frame(cells, usual["patient"]) if boxed or "frame" in filled else None,
                others={name: cell for name, cell in cells.items() if is_further(name, record)},
            )
        )
    refuse(problems)
    return tuple(rows)


def _gaps(record: Record, required: Sequence[str]) -> list[str]:
    cells, found = record.cells, []
    if empty := [name for name in required if not cells.get(name)]:
        if record.line is None:
            found.append(f"unlike the others, it has no {' or '.join(empty)}; lay it out like them, or move it")
        else:
            verb = "is" if len(empty) == 1 else "are"
            found.append(f"the {' and '.join(empty)} {verb} empty; fill that in, or delete the row")
    found += [
        f"the {name} is {cells[name]}, a formula that failed; type the value in"
        for name in required
        if _FAILED_FORMULA.fullmatch(cells.get(name, ""))
    ]
    if cells.get("split") and names.key(cells["split"]) not in SPLITS:
        found.append(f"the split is {cells['split']!r}; it must be train or test")
    return found


def _spellings(records: Sequence[Record], column: str) -> dict[str, str]:
    cells = [cell for record in records if (cell := record.cells.get(column))]
    if column == "label":
        return names.class_names(cells)
    usual = names.spellings(cells)
    if column == "split":
        return {cell: SPLITS.get(names.key(cell), cell) for cell in usual}
    return usual if column == "patient" else {cell: names.plain_number(usual[cell]) for cell in usual}


def _frame(cells: Mapping[str, str], patient: str | None) -> str:
    frame = cells.get("frame") or cells["image"]
    return f"{patient}/{frame}" if patient and frame.isdigit() else frame  # each video counts from the start


def _box(cells: Mapping[str, str]) -> Box | None:
    if not any(cells.get(name) for name in Box._fields):
        return None
    values = []
    for name in Box._fields:
        cell = cells.get(name, "")
        number, least = names.as_number(cell), int(name in ("width", "height"))
        if number is None or not least <= number < 2**31:
            raise VilliError(f"the box's {name} is {cell!r}; expected a number of pixels, {least} or more")
        if _THOUSANDS.fullmatch(cell):
            raise VilliError(f"the box's {name} is {cell!r}, which is ambiguous; write it as a whole number")
        values.append(round(number))
    return Box(*values)
