"""The visible sheets of an xlsx, xls or ods workbook, as the text that a spreadsheet shows.

One library, calamine, reads all three, but it drops number formats, so patients 007 and 7 would become one.
"""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any
from xml.etree import ElementTree

from villi.data.cells import shown
from villi.data.files import MOST_COLUMNS, ZIP_START, silence
from villi.errors import VilliError

type Rows = Iterator[list[str]]
type Merge = tuple[int, int, int]  # a cell's column and row, and the last row that it covers; from 0

_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")
_STRICT = re.compile(rb"purl\.oclc\.org/ooxml/(\w+)/")  # Strict xlsx differs in its namespaces


def worksheets(data: bytes, most_bytes: int) -> list[Rows]:
    if not data.startswith(ZIP_START):
        return _xls(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > most_bytes:
        raise VilliError(f"the workbook unpacks to more than the limit of {most_bytes // 2**20} MB; split it")
    return _ods(archive) if "content.xml" in archive.namelist() else _xlsx(archive)


def _xlsx(archive: zipfile.ZipFile) -> list[Rows]:
    import openpyxl

    def rows(sheet: Any) -> Rows:
        """openpyxl lists merged cells only where it also builds every cell that they cover, however many."""
        ranges = _MERGED.findall(archive.read(sheet._worksheet_path))
        corners = (openpyxl.utils.range_boundaries(cells.decode()) for cells in ranges)
        sheet.reset_dimensions()  # some writers state too few rows
        texts = (["" if cell.value is None else shown(cell.value, cell.number_format) for cell in row] for row in sheet)
        return _unmerged(texts, [(left - 1, top - 1, bottom - 1) for left, top, _, bottom in corners])

    silence("openpyxl")
    with zipfile.ZipFile(usual := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, _STRICT.sub(rb"schemas.openxmlformats.org/\1/2006/", archive.read(name)))
    workbook = openpyxl.load_workbook(usual, read_only=True, data_only=True, keep_links=False)
    return [rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]


def _xls(data: bytes) -> list[Rows]:
    import xlrd

    def text(cell: Any) -> str:
        value, number_format = cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE:
            is_day = re.search("[dy]", re.sub(r"\[.*?\]", "", number_format), re.IGNORECASE) or value > 365
            value = xlrd.xldate_as_datetime(value, book.datemode) if is_day else datetime.timedelta(value)
        elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
            value = bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else xlrd.error_text_from_code[value]
        return shown(value, number_format)

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except Exception:  # an xlsx with a password is packed like an xls
        raise VilliError("the workbook has a password, or is damaged; save it as plain xlsx or CSV") from None
    return [
        _unmerged(
            (list(map(text, row)) for row in sheet.get_rows()),
            [(left, top, below - 1) for top, below, left, _ in sheet.merged_cells],
        )
        for sheet in book.sheets()
        if not sheet.visibility
    ]


def _ods(archive: zipfile.ZipFile) -> list[Rows]:
    """Each cell holds the text that it shows. Equal rows and cells are written once, with their count."""

    def rows(table: Any, merges: list[Merge]) -> Rows:
        number = 0
        for row in table.iterfind(".//{*}table-row"):
            cells: list[str] = []
            for cell in row:
                if (span := int(_stated(cell, "number-rows-spanned") or 1)) > 1:
                    merges.append((len(cells), number, number + span - 1))
                count = int(_stated(cell, "number-columns-repeated") or 1)
                cells += islice(repeat(_ods_text(cell), count), MOST_COLUMNS + 1 - len(cells))
            count = int(_stated(row, "number-rows-repeated") or 1)
            number += count
            while cells and not cells[-1]:
                cells.pop()
            yield from repeat(cells, count)

    root = ElementTree.fromstring(archive.read("content.xml"))
    styles = root.iterfind(".//{*}style")
    hidden = {_stated(style, "name") for style in styles if any(_stated(part, "display") == "false" for part in style)}
    tables = [table for table in root.iterfind(".//{*}table") if _stated(table, "style-name") not in hidden]
    merges: list[list[Any]] = [[] for _ in tables]
    return [_unmerged(rows(table, own), own) for table, own in zip(tables, merges, strict=True)]


def _ods_text(cell: Any) -> str:
    for space in cell.iterfind(".//{*}s"):
        space.text = " "
    text = "\n".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
    if day := _stated(cell, "date-value"):
        return shown(datetime.datetime.fromisoformat(day))
    if (length := _stated(cell, "time-value")) and not re.fullmatch(r"[\d:.,]+", text):  # as 12:01:30 AM
        parts = re.findall(r"([\d.]+)([HMS])", length)
        return shown(
            datetime.timedelta(seconds=sum(float(part) * 60 ** "SMH".index(unit) for part, unit in parts)), "s"
        )
    if (value := _stated(cell, "value")) and re.fullmatch(r"[\d.,\s%]*", text):
        text, number = text.replace(",", "."), float(value)
        exact = text.isdigit() if number.is_integer() else text.strip("0") == shown(number).strip("0")
        return text if exact else shown(number)
    return text


def _stated(element: Any, attribute: str) -> str:
    return next((value for name, value in element.items() if name.endswith(f"}}{attribute}")), "")


def _unmerged(rows: Iterable[list[str]], merges: list[Merge]) -> Rows:
    """A cell merged down several rows, as a patient's often is, counts in each of them.

    `merges` may grow while the rows are read.
    """
    merged_from: dict[int, list[tuple[int, int]]] = defaultdict(list)
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(rows):
        while merges:
            left, top, last = merges.pop()
            merged_from[top].append((left, last))
        if any(cells):
            cells = list(cells)
            carried |= {at: (cells[at], last) for at, last in merged_from.get(number, ()) if at < len(cells)}
            for at, (text, last) in carried.items():
                if number <= last:
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = text
        yield cells
