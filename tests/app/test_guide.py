import openpyxl
import pytest

from villi.app.store import Setup


def lay_out(folder, original, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((original / "P1_a.png").read_bytes())
    return folder


def suggested(app):
    seen = app.post_setup_preview(app.get_setup().setup)
    return seen, [(item["patient"], item["label"]) for item in seen["items"]]


def test_patients_in_names_are_joined_to_a_sheet_whose_columns_have_other_names(folder, opened):
    seen, files = suggested(opened(folder))
    assert seen["setup"].columns == {"patient": "Study no", "label": "Histology"}
    assert files[:3] == [("P1", "Marsh 3c"), ("P1", "Marsh 3c"), ("P2", "Marsh 0")]
    assert seen["setup"].healthy == "Marsh 0" and not seen["problems"]
    assert not (folder / "villi-labels").exists()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a/1.png", "a/2.png", "b/1.png"], [("a", None), ("a", None), ("b", None)]),
        (["healthy/a/1.png", "healthy/b/1.png", "ulcer/c/1.png"], [("a", "healthy"), ("b", "healthy"), ("c", "ulcer")]),
        (["1.png", "2.png"], [(None, None), (None, None)]),  # a patient for each file is never assumed
    ],
)
def test_folders(tmp_path, original, opened, names, expected):
    assert suggested(opened(lay_out(tmp_path / "f", original, names)))[1] == expected


def test_a_table_of_files_is_used_whatever_its_columns_are_called(tmp_path, original, opened):
    folder = lay_out(tmp_path / "f", original, ["x/1.png", "x/2.png"])
    (folder / "list.csv").write_text("File,Subject,Diagnosis\nx\\1.png,007,normal\nx\\2.png,7,ulcer\n")
    seen, files = suggested(opened(folder))
    assert files == [("007", "normal"), ("7", "ulcer")] and seen["setup"].healthy == "normal"


def test_a_workbook_from_elsewhere_is_joined_and_missing_patients_stay_to_be_labelled(folder, opened, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Biopsies, spring"], [], ["Age", "Code", "Marsh"], [50, "p1", "3c"], [61, "P2", "Marsh 0"]]:
        book.active.append(row)
    book.save(tmp_path / "results.xlsx")
    app = opened(folder)
    sheet = app.post_sheet((tmp_path / "results.xlsx").read_bytes(), name="../results.xlsx")
    assert sheet == "villi-labels/sheets/results.xlsx"
    seen = app.post_setup_preview(Setup(pattern=r"^(P\d)", sheet=sheet))
    assert [item["label"] for item in seen["items"]] == ["Marsh 3c", "Marsh 3c", "Marsh 0", None, None, None, None]
    assert seen["usable"] and "'P3' has no row in results.xlsx" in seen["problems"][0]


def test_the_check_names_files_as_the_user_knows_them(folder, opened):
    (folder / "P2_b.png").write_bytes((folder / "P2_a.png").read_bytes()[:200])
    app = opened(folder)
    problems = app.post_setup_check(suggested(app)[0]["setup"])["problems"]
    assert len(problems) == 1 and problems[0].startswith("P2_b.png: ")


def test_an_empty_folder_opens(tmp_path, opened):
    (tmp_path / "empty").mkdir()
    assert opened(tmp_path / "empty").get_folder()["items"] == []
