"""Give each class that a mask names a record of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from villi.data.legends import BACKGROUND, IGNORE, Legend, list_beside
from villi.data.masks import UNNAMED, read_mask
from villi.data.names import key
from villi.data.pixels import is_measurable
from villi.data.polygons import is_polygons
from villi.data.records import Record
from villi.errors import VilliError, located
from villi.jobs import run
from villi.words import listed


class Contents(NamedTuple):
    classes: list[str]  # specks aside, unless there is nothing else
    values: set[str]
    unnamed: set[str]


def by_mask_class(records: Sequence[Record], root: Path, legend: Legend, unmarked: str) -> list[Record]:
    """Values without a name keep the record's label. So do all where the files name just one class, as "lesion".

    A record that has neither a label nor anything marked gets the class `unmarked`.
    """

    def contents(record: Record) -> Contents | VilliError:
        try:
            with located(path := root / record.cells["mask"]):
                mask = read_mask(path, legend, root / record.cells["image"])
        except VilliError as error:
            return error.detached()
        names = list({key(name): name for name in mask.names if name not in (BACKGROUND, IGNORE)}.values())
        return Contents(
            [name for name in names if is_measurable(mask.region(name))] or names,
            {value for spellings in mask.values for value in spellings},
            {spellings[0] for spellings, name in zip(mask.values, mask.names, strict=True) if name == UNNAMED},
        )

    places = [place for place, record in enumerate(records) if _may_name_classes(record, root, legend)]
    found = dict(zip(places, run(contents, [records[place] for place in places]), strict=True))
    read = [each for each in found.values() if isinstance(each, Contents)]
    _check_legend(legend, read)
    named = {key(name) for each in read for name in each.classes}
    one_name = len(named) == 1 and named.isdisjoint(key(name) for _, name in legend)
    split: dict[object, Record] = {}
    for place, record in enumerate(records):
        own, label = found.get(place), record.cells.get("label")
        if own is None or (label and (one_name or isinstance(own, VilliError))):  # the survey reports a bad mask
            split[place] = record
        elif isinstance(own, VilliError):
            split[place] = replace(record, problems=[*record.problems, str(own)])
        elif not own.classes:
            split[place] = replace(record, cells=record.cells | {"label": label or unmarked})
        else:
            for name in own.classes:  # a table may have a row for each class already
                cells = record.cells | {"label": name or label or ""}
                split.setdefault((*cells.items(), name), replace(record, cells=cells, mask_class=name))
    return list(split.values())


def _may_name_classes(record: Record, root: Path, legend: Legend) -> bool:
    if not record.cells.get("mask") or record.cells.get("mask_value"):
        return False
    path = root / record.cells["mask"]
    return bool(legend or is_polygons(path) or list_beside(path))


def _check_legend(legend: Legend, masks: Sequence[Contents]) -> None:
    """A class that no mask holds may just be rare. Beside a value that has no class, it is a slip."""
    values, unnamed = set().union(*(mask.values for mask in masks)), set().union(*(mask.unnamed for mask in masks))
    unused = [value for value, name in legend if value not in values and name not in (BACKGROUND, IGNORE)]
    if unused and unnamed:
        raise VilliError(f"--mask-class names {listed(unused)}, which no mask holds, but not {listed(sorted(unnamed))}")
