import csv
import datetime
import io
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.data.samples import python
from villi.data.reader import read_dataset
from villi.errors import VilliError

HEADER = ["image", "label", "patient", "scale"]
BODY = [
    ["a/1 é.png", "Marsh 0", "007", "1.5"],
    ["a/2.png", "Marsh 3a", "7", "2"],
    ["b/3.png", "Marsh 0", "Müller", "2"],
]
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *BODY])
SEMICOLONS = CLEAN.replace(",", ";")


def cells(path):
    return [[row.name, row.label, row.patient, row.scale] for row in read_dataset(path).rows]


def text(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(SEMICOLONS.replace("1.5", "1,50"), id="semicolons and decimal commas"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", ", "), id="spaces"),
        pytest.param(CLEAN.replace("\n", "\r").encode("mac-roman"), id="old Mac"),
        pytest.param(CLEAN.replace("\n", ",,\r\n"), id="spare columns"),
        pytest.param(CLEAN.replace("\n", "\n\n,,,\n"), id="empty rows"),
        pytest.param("sep=;\n" + SEMICOLONS, id="Excel's hint"),
        pytest.param("Celiac study, image list, 2024\n\n" + SEMICOLONS, id="title"),
        pytest.param("Image\n" + CLEAN, id="title that is a column's name"),
        pytest.param(CLEAN.replace("image,label", "Image, LABEL "), id="case"),
        pytest.param(CLEAN.replace("/", "\\").replace("a\\2", ".\\a\\2"), id="backslashes"),
        pytest.param(CLEAN.replace("a/2", "\ufeffImage,label,patient,scale\na/2"), id="two files joined"),
        pytest.param(CLEAN + "Total,,3,\n", id="total"),
        pytest.param(CLEAN.replace("scale\n", "scale\n,,,mm\n"), id="units"),
        pytest.param(CLEAN.replace("3a", "3a\0") + "\x1a", id="control characters"),
        pytest.param(text([HEADER, *BODY], delimiter=";", quoting=csv.QUOTE_ALL), id="quoted"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="BOM"),
        pytest.param(CLEAN.encode("cp1252"), id="Windows"),
        pytest.param(CLEAN.replace(",", "\t").encode("utf-16"), id="Excel's Unicode text"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert cells(tmp_path / "a.csv") == BODY


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    rows = [["Title"], [], ["image", "label", "Note"], ["a.png", "x", "two\nlines"], [], ["b.png", "y"]]
    (tmp_path / "a.csv").write_text(text(rows), newline="")
    from_text, from_book = (read_dataset(path) for path in (tmp_path / "a.csv", workbook(tmp_path / "a.xlsx", rows)))
    assert [(row.line, row.others) for row in from_text.rows] == [(4, {"note": "two\nlines"}), (6, {"note": ""})]
    assert replace(from_book, path=from_text.path) == from_text


def test_a_workbook_reads_as_it_shows(tmp_path):
    def change(sheet):
        sheet["C2"].number_format = "000"
        sheet.merge_cells("C3:C4")
        sheet.parent.create_sheet("Read me", 0).append(["One row an image", "label"])
        hidden = sheet.parent.create_sheet("Old", 0)
        hidden.append([*HEADER, "fold"])
        hidden.sheet_state = "hidden"

    day = datetime.datetime(2024, 2, 1)
    rows = [HEADER, ["a.png", 0, 7, 1.5], ["b.png", 1.0, 7, 2], ["c.png", True, None, 2], ["d.png", 0, day, 2]]
    assert cells(workbook(tmp_path / "a.xlsx", rows, change)) == [
        ["a.png", "0", "007", "1.5"],
        ["b.png", "1", "7", "2"],
        ["c.png", "TRUE", "7", "2"],
        ["d.png", "0", "2024-02-01", "2"],
    ]


@pytest.mark.parametrize("name", ["NA", "None", "nan", "null", "<b>x</b>", "=1+1", "1e3"])
def test_names_stay_the_text_that_was_typed(tmp_path, name):
    escaped = f"'{name}" if name.startswith("=") else name
    (tmp_path / "a.csv").write_text(f"image,label,patient\n{name},{escaped},{name}\n")
    assert cells(tmp_path / "a.csv") == [[name, name, name, None]]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "empty"),
        (b"\n,,\n", "no column|empty"),
        (b"image,label\n", "no rows"),
        (b"file,class\na.png,x\n", "no column 'image' among 'file', 'class'.*--column image="),
        (b"image,label,Label\na.png,x,y\n", "several columns are called 'label'"),
        (b"image,label,scale\na.png,x,1,5\n", "row 2 has more cells"),
        (b'image,label\na.png,"x\nb.png,y\n', "row 2 opens a quote"),
        (b"image,label\na.png,#N/A\n", "row 2 .*formula that failed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password.*save it as"),
        (b"PK\x03\x04 and no more", "cut off"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, saved, cause):
    (tmp_path / "a.csv").write_bytes(saved)
    with pytest.raises(VilliError, match=cause):
        read_dataset(tmp_path / "a.csv")


def test_a_csv_is_read_without_pandas_or_a_decoder(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.encode())
    code = "import sys; from villi.data.reader import read_dataset as read; read(sys.argv[1]); print(*sys.modules)"
    loaded = set(python(code, tmp_path / "a.csv").stdout.split())
    assert "csv" in loaded
    assert not {"pandas", "openpyxl", "PIL", "imagecodecs", "pydicom"} & loaded


WESTERN = "abcXYZ019éüßñø€’–µ°,;|\"' "
words = st.text(WESTERN, min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    notes=st.lists(st.tuples(words, words), min_size=1, max_size=6),
    order=st.permutations(range(4)),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.lists(words, max_size=2),
)
def test_any_text_survives_any_dialect(tmp_path_factory, notes, order, delimiter, encoding, ending, quoting, titles):
    table = [["image", "label", "note", "site"]]
    table += [[f"{number}.png", "x", *pair] for number, pair in enumerate(notes)]
    rows = [*([title] for title in titles), *([row[place] for place in order] for row in table)]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    if encoding == "xlsx":
        path = workbook(path.with_suffix(".xlsx"), rows)
    else:
        path.write_bytes(text(rows, delimiter=delimiter, lineterminator=ending, quoting=quoting).encode(encoding))
    assert [[row.name, row.label, row.others["note"], row.others["site"]] for row in read_dataset(path).rows] == table[
        1:
    ]


pieces = st.sampled_from([*'",;\n\0/\\.-', "", "images", "a.png", "test", "1,5", "1e99", "9" * 400, "٣", "Total"])


@given(st.lists(st.lists(st.lists(pieces, max_size=3).map("".join), min_size=9, max_size=9), max_size=3), st.binary())
@example([["9" * 400 + "/images/a.png", "x", "p", "test", "1", "1", "1", "1", "1"]], b"")
def test_any_content_is_read_or_refused_cleanly(tmp_path_factory, rows, junk):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    header = ["image", "label", "patient", "split", "scale", "x", "y", "width", "height"]
    for saved in (text([header, *rows]).encode(), CLEAN.encode() + junk, junk):
        path.write_bytes(saved)
        try:
            dataset = read_dataset(path)
        except VilliError as error:
            assert "row" in str(error) or "a.csv" in str(error) or "box" in str(error)
        else:
            assert all(row.name and row.label in dataset.classes for row in dataset.rows)
