import datetime
import zipfile

import openpyxl
import pytest
import xlwt

from villi.data.cells import shown
from villi.data.sheets import read_sheet

TIME = datetime.time(1, 30)
CELLS = [  # a value, its format, and what is read
    (7, "000", "007"),
    (7, "General", "7"),
    (7, '"P"000', "P007"),
    (24007, r"00\-000", "24-007"),
    (1.1, "0.00", "1.10"),
    (1.25, "0.0", "1.25"),
    (1200, "#,##0", "1200"),
    (True, "General", "TRUE"),
    (TIME, "h:mm", "1:30"),
    (datetime.time(0, 1, 30), "h:mm:ss", "00:01:30"),
    (datetime.time(0, 1, 0), "mm:ss", "00:01:00"),
    (datetime.time(0, 1, 30, 500000), "mm:ss.0", "00:01:30.5"),
    (25.5 / 24, "[h]:mm:ss", "25:30:00"),
    (datetime.datetime(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
]
EXPECTED = [("merged", text) for *_, text in CELLS]


def rows(path):
    return list(read_sheet(path, ["patient"], ["patient", "label"]).rows.values())


def xlsx(path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["patient", "value"])
    for number, (value, form, _) in enumerate(CELLS, 2):
        sheet.cell(number, 2, value).number_format = form
    sheet["A2"] = "merged"
    sheet.merge_cells(f"A2:A{len(CELLS) + 1}")
    book.save(path)
    return path


def test_xlsx_reads_as_it_shows(tmp_path):
    assert rows(xlsx(tmp_path / "a.xlsx")) == EXPECTED


def test_strict_xlsx_reads_the_same(tmp_path):
    with zipfile.ZipFile(xlsx(tmp_path / "a.xlsx")) as usual, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as strict:
        for name in usual.namelist():
            part = usual.read(name).decode()
            for kind in ("spreadsheetml", "officeDocument", "drawingml"):
                part = part.replace(f"schemas.openxmlformats.org/{kind}/2006", f"purl.oclc.org/ooxml/{kind}")
            strict.writestr(name, part)
    assert rows(tmp_path / "b.xlsx") == EXPECTED


def test_xls_reads_the_same(tmp_path):
    book = xlwt.Workbook()
    sheet, hidden = book.add_sheet("Now"), book.add_sheet("Old")
    for column, (title, old) in enumerate([("patient", "patient"), ("value", "label")]):
        sheet.write(0, column, title)
        hidden.write(0, column, old)
    hidden.visibility = 1
    sheet.write_merge(1, len(CELLS), 0, 0, "merged")
    for number, (value, form, _) in enumerate(CELLS, 1):
        day = 90.5 / 86400 if form == "mm:ss.0" else value  # xlwt drops fractions of a second
        sheet.write(number, 1, day, xlwt.easyxf(num_format_str=form))
    book.save(tmp_path / "a.xls")
    assert rows(tmp_path / "a.xls") == EXPECTED


def test_ods_reads_as_it_shows(tmp_path):
    def cell(text, stated=""):
        return f"<t:table-cell {stated}><x:p>{text}</x:p></t:table-cell>"

    def row(*cells, count=1):
        spare = '<t:table-cell t:number-columns-repeated="16382"/>'
        return f'<t:table-row t:number-rows-repeated="{count}">{"".join(cells)}{spare}</t:table-row>'

    values = {
        cell("007", 'o:value="7"'): "007",
        cell("P007", 'o:value="7"'): "P007",
        cell("1,10", 'o:value="1.1"'): "1.10",
        cell("1.3", 'o:value="1.25"'): "1.25",
        cell("1,200", 'o:value="1200"'): "1200",
        cell("01:30", 'o:time-value="PT01H30M00S"'): "01:30",
        cell("12:01:30 AM", 'o:time-value="PT00H01M30S"'): "00:01:30",
        cell("01/02/24", 'o:date-value="2024-02-01"'): "2024-02-01",
        "<t:table-cell><o:annotation><x:p>ask</x:p></o:annotation><x:p>a<x:s/>b</x:p></t:table-cell>": "a b",
    }
    firsts = [cell("merged", 't:number-rows-spanned="9"'), *["<t:covered-table-cell/>"] * 8]
    body = "".join(map(row, firsts, values, strict=True)) + row(cell("7"), count=2) + row(count=1_048_564)
    names = {"o": "office", "t": "table", "x": "text", "s": "style"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            f'<o:document-content {spaces}><s:style s:name="gone"><s:table-properties t:display="false"/></s:style>'
            f'<t:table t:style-name="gone">{row(cell("patient"), cell("label"))}</t:table>'
            f"<t:table>{row(cell('patient'), cell('value'))}{body}</t:table></o:document-content>",
        )
    assert rows(tmp_path / "a.ods") == [*(("merged", text) for text in values.values()), ("7", ""), ("7", "")]


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (12345, "000", "12345"),
        (7, "@", "7"),
        (7, '"No. "General', "No. 7"),
        (7, "[Red]000_);(0)", "007"),
        (7, "###-00", "-07"),
        (0.1 + 0.2, "General", "0.3"),
        (0.5, "0%", "0.5"),
        (-7, "000", "-7"),
        (7, '"none"', "7"),
        (1234567890123456, "0.00E+00", "1234567890123456"),
    ],
)
def test_a_format_adds_text_and_zeros_but_loses_no_digit(value, form, text):
    assert shown(value, form) == text
