"""Read a CSV or TSV file or a workbook as text cells under a header, however it was saved."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from villi.data.files import IMAGE_SUFFIXES, MOST_COLUMNS, XLS_START, ZIP_START, decoding, head
from villi.data.names import column_key, tidy
from villi.errors import VilliError, refuse

MOST_BYTES = 128 * 2**20  # of a table, once unpacked
MOST_ROWS = 1_048_576  # as in Excel
MOST_CELLS = 10_000_000
LATEST_HEADER = 50  # rows of titles and notes may come first
DELIMITERS = ",;\t|"

type Grid = Iterable[Sequence[str]]

_SWALLOWED_ROW = re.compile(rf"\n.*({'|'.join(map(re.escape, IMAGE_SUFFIXES))})[{DELIMITERS}]", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    header: tuple[str, ...]
    rows: dict[int, tuple[str, ...]]  # by number, as a spreadsheet shows it; as wide as the header


def read_sheet(path: Path, names: Collection[str], known: Collection[str]) -> Sheet:
    """The rows under the header: the early row with one of `names` and the most `known` column names.

    The same test picks a text file's delimiter and a workbook's sheet.
    """
    best: tuple[tuple[int, int], int, Sequence[str], Grid] | None = None
    with decoding("table"):
        for grid in map(iter, _grids(path)):
            top = list(islice(grid, LATEST_HEADER))
            for number, cells in enumerate(top, 1):
                keys = {column_key(cell) for cell in cells[: MOST_COLUMNS + 1] if cell} - {""}
                fit = 0 if keys.isdisjoint(names) else len(keys.intersection(known)), len(keys)
                if keys and (best is None or fit > best[0]):
                    best = fit, number, cells, chain(top[number:], grid)
        if best is None:
            raise VilliError("the table is empty")
        return _under_header(*best[1:])


def _grids(path: Path) -> Sequence[Grid]:
    start = head(path)
    if path.stat().st_size > MOST_BYTES:
        raise VilliError(f"the table is larger than the limit of {MOST_BYTES // 2**20} MB; split it")
    if not start.startswith((ZIP_START, XLS_START)):
        return _delimited(path)
    from villi.data.workbooks import worksheets

    return worksheets(path.read_bytes(), MOST_BYTES)


def _delimited(path: Path) -> list[Grid]:
    from ftfy import guess_bytes

    text, _ = guess_bytes(path.read_bytes())  # UTF-16 by its mark, UTF-8 if it is valid, else a Western code page
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    return [csv.reader(lines, delimiter=delimiter, skipinitialspace=True) for delimiter in DELIMITERS]


def _under_header(first: int, titles: Sequence[str], grid: Grid) -> Sheet:
    header = tuple(map(tidy, titles))
    keys = list(map(column_key, header))
    width = 1 + max(place for place, title in enumerate(header) if title)
    rows, problems, size = {}, [], 0
    for number, row in enumerate(grid, first + 1):
        size += len(row) and max(len(row), width)
        if number > MOST_ROWS or width > MOST_COLUMNS or size > MOST_CELLS:
            raise VilliError(
                f"the table is past the limit of {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns "
                f"or {MOST_CELLS:,} cells; split it"
            )
        if not any(row):
            continue
        cells = [cell and tidy(cell) for cell in row]
        header_again = all(column_key(cell) == title for cell, title in zip(cells, keys, strict=False))
        if any(cells[len(header) :]):
            problems.append(
                f"row {number} has more cells than the header; name every column, and quote cells with commas"
            )
        elif any(_SWALLOWED_ROW.search(cell) for cell in cells if "\n" in cell):
            problems.append(f'row {number} opens a quote (") that takes in the next rows; close or delete it')
        elif any(cells) and not header_again:
            rows[number] = (*cells[:width], *[""] * (width - len(cells)))
    refuse(problems)
    return Sheet(header[:width], rows)
