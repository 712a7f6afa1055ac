import pandas as pd
import pytest

from tests.data.samples import dicom
from villi.data.dataset import Box, Layout
from villi.data.reader import find_inputs, read_dataset
from villi.errors import VilliError


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("no image is opened")
    return folder


def table(folder, *lines, name="labels.csv"):
    (folder / name).write_text("\n".join(lines))
    return folder / name


def columns(rows, *names):
    return [tuple(getattr(row, name) for name in names) for row in rows]


def test_class_folders_give_labels_and_litter_is_passed_over(tmp_path):
    litter = ["Thumbs.db", ".DS_Store", "._1.png", "README", "notes.txt", ".cache/1.png", "__MACOSX/1.png"]
    lay_out(tmp_path, "marsh-3A/10.JPG", "marsh-3A/2.png", "0/1.tif", "README.md", *(f"0/{n}" for n in litter))
    dicom(tmp_path / "0" / "IM0001")
    dicom(tmp_path / "DICOMDIR")
    (tmp_path / "0" / "loop").symlink_to(tmp_path)
    dataset = read_dataset(tmp_path)
    assert [row.name for row in dataset.rows] == ["0/1.tif", "0/IM0001", "marsh-3A/2.png", "marsh-3A/10.JPG"]
    assert (dataset.classes, dataset.healthy, dataset.graded) == (("Marsh 0", "Marsh 3a"), "Marsh 0", True)
    assert not dataset.synthetic


def test_deeper_folders_give_patients_and_a_split(tmp_path):
    lay_out(tmp_path, "Test/a/007/visit/1.png", "train/b/7/2.png")
    assert columns(read_dataset(tmp_path).rows, "split", "label", "patient") == [
        ("test", "a", "007"),
        ("train", "b", "7"),
    ]


def test_images_out_of_place_are_all_named(tmp_path):
    lay_out(tmp_path, "a/p1/1.png", "a/2.png", "3.png")
    with pytest.raises(VilliError, match=r"3.png: .* no patient or label.*\n.*a/2.png: .* no patient"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("place", ["{kind}/a", "a/{kind}"])
def test_images_and_masks_pair_by_stem_and_are_no_classes(tmp_path, place):
    images, masks = place.format(kind="images"), place.format(kind="Masks")
    lay_out(tmp_path, f"{images}/1.jpg", f"{images}/2.jpg", f"{masks}/1.png")
    expected = [("a", None, tmp_path / masks / "1.png"), ("a", None, None)]
    assert columns(read_dataset(tmp_path).rows, "label", "patient", "mask") == expected
    listed = table(tmp_path, "image,label", f"{images}/1.jpg,a", f"{images}/2.jpg,a")
    assert columns(read_dataset(listed).rows, "label", "patient", "mask") == expected
    assert read_dataset(table(tmp_path, "image,label,mask", f"{images}/1.jpg,a,")).rows[0].mask is None


@pytest.mark.parametrize(("masks", "cause"), [(["1_gt.png"], "no mask is named like"), (["1.png", "1.bmp"], "both")])
def test_masks_that_do_not_pair_are_refused(tmp_path, masks, cause):
    lay_out(tmp_path, "images/1.png", *(f"masks/{name}" for name in masks))
    with pytest.raises(VilliError, match=cause):
        read_dataset(tmp_path, labelled=False)


@pytest.mark.parametrize(
    ("name", "cause"), [("", "no classes.*labels.csv"), ("1.png", "no classes"), ("labels.csv", "no column 'label'")]
)
def test_data_without_labels_is_read_only_on_request(tmp_path, name, cause):
    table(lay_out(tmp_path, "1.png"), "image", "1.png")
    dataset = read_dataset(tmp_path / name, labelled=False)
    assert (columns(dataset.rows, "name", "path", "label"), dataset.classes) == (
        [("1.png", tmp_path / "1.png", None)],
        (),
    )
    with pytest.raises(VilliError, match=cause):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize(("name", "cause"), [("absent", "no such file or folder"), ("", "holds no images")])
def test_nothing_to_read_is_refused(tmp_path, name, cause):
    with pytest.raises(VilliError, match=cause):
        read_dataset(tmp_path / name)


def test_every_column_reaches_its_row(tmp_path):
    header = "image,label,patient,split,fold,scale,mask,x,y,width,height,Age"
    (row,) = read_dataset(table(tmp_path, header, "a.png,x,p,Training,2.0,far,m\\a.png,0,1 040,63.7,32,41")).rows
    assert columns([row], "line", "split", "fold", "scale", "box") == [(2, "train", "2", "far", Box(0, 1040, 64, 32))]
    assert (row.mask, row.frame, row.others) == (tmp_path / "m" / "a.png", "a.png", {"age": "41"})


def test_every_bad_row_is_listed_at_once(tmp_path):
    rows = ["a.png,,p,test,,,,", "b.png,x,,test,,,,", "c.png,x,p,val,,,,", ",x,p,test,,,,"]
    boxes = ["d.png,x,p,test,-1,0,40,40", "e.png,x,p,test,0,0,40,", "f.png,x,p,test,1.024,0,40,40"]
    with pytest.raises(VilliError) as raised:
        read_dataset(table(tmp_path, "image,label,patient,split,x,y,width,height", *rows, *boxes))
    causes = ["label is empty", "patient is empty", "'val'", "image is empty", "x is '-1'", "height", "ambiguous"]
    for number, (line, cause) in enumerate(zip(str(raised.value).splitlines()[1:], causes, strict=True), 2):
        assert line.startswith(f"- row {number}")
        assert cause in line


def test_a_width_and_height_alone_are_no_box_but_a_corner_needs_them(tmp_path):
    assert read_dataset(table(tmp_path, "image,label,width,height", "a.png,x,64,64")).rows[0].box is None
    with pytest.raises(VilliError, match="--column width="):
        read_dataset(table(tmp_path, "image,label,x,y,w,h", "a.png,x,0,0,64,64"))


def test_frame_numbers_count_within_a_patient(tmp_path):
    rows = read_dataset(table(tmp_path, "image,label,patient,frame", "a,x,p,1", "b,x,q,1", "c,x,q,f.png")).rows
    assert [row.frame for row in rows] == ["p/1", "q/1", "f.png"]


def test_columns_may_have_other_names(tmp_path):
    path = table(tmp_path, "File name,label,Diagnosis", "a.png,old,celiac")
    dataset = read_dataset(path, Layout(columns={"image": "file_name", "label": "diagnosis"}))
    assert columns(dataset.rows, "name", "label", "others") == [("a.png", "celiac", {})]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (Layout(columns={"patient": "id"}), "no column 'id' among 'image', 'label'"),
        (Layout(columns={"grade": "label"}), "villi has no column 'grade'"),
        (Layout(healthy="normal"), "no such class; the classes are x"),
        (Layout(patient_pattern="("), "not a regular expression"),
        (Layout(patient_pattern=r"P\d"), "row 2 .*finds no patient"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(tmp_path, layout, cause):
    with pytest.raises(VilliError, match=cause):
        read_dataset(table(tmp_path, "image,label", "a.png,x"), layout)


def test_the_healthy_class_leads(tmp_path):
    path = table(tmp_path, "image,label", "a,0", "b,Healthy", "c,healthy ", "d,10", "e,9")
    dataset = read_dataset(path)
    assert (dataset.classes, dataset.healthy, dataset.graded) == (("Healthy", "0", "9", "10"), "Healthy", False)
    assert read_dataset(path, Layout(healthy="9")).classes == ("9", "0", "10", "Healthy")


@pytest.mark.parametrize("pattern", [r"P\d+", r"_(P\d+)_", r"(\w)_(?P<patient>P\d+)", r"P9/a_(P\d+)"])
def test_a_pattern_finds_the_patient_in_the_file_name(tmp_path, pattern):
    lay_out(tmp_path, "P9/a_P07_1.png")
    assert read_dataset(tmp_path, Layout(patient_pattern=pattern)).rows[0].patient == "P07"


def test_a_patient_sheet_is_joined_to_tables_folders_and_file_names(tmp_path):
    sheet = table(tmp_path, "ID;Grade;Age;height", "007;3a;30;170", "7;Marsh 0;8;120", "9;3c;1;70", name="p.csv")
    options = {"patients": sheet, "columns": {"patient": "id", "label": "grade"}}
    for path, pattern in [
        (table(tmp_path, "image,id,grade", "a.png,7,", "b.png,007,Marsh IIIa"), None),
        (lay_out(tmp_path / "folders", "7/a.png", "007/b.png"), None),
        (lay_out(tmp_path / "flat", "a7.png", "b007.png"), r"\d+"),
    ]:
        rows = read_dataset(path, Layout(patient_pattern=pattern, **options)).rows
        assert columns(rows, "patient", "label", "others") == [
            ("7", "Marsh 0", {"age": "8"}),
            ("007", "Marsh 3a", {"age": "30"}),
        ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["7,x"], "patient '007' has no row in p.csv; it has '7'"),
        (["007,y"], "label is 'x', but row 2 of p.csv"),
        (["007,x", "007,z"], "rows 2 and 3 of p.csv"),
    ],
)
def test_a_sheet_that_disagrees_is_refused(tmp_path, lines, cause):
    sheet = table(tmp_path, "patient,label", *lines, name="p.csv")
    with pytest.raises(VilliError, match=cause):
        read_dataset(table(tmp_path, "image,patient,label", "a.png,007,x"), Layout(patients=sheet))


def test_a_sheet_whose_labels_are_not_found_is_named(tmp_path):
    layout = Layout(patients=table(tmp_path, "patient,Marsh", "7,3a", name="p.csv"), patient_pattern=r"\d+")
    with pytest.raises(VilliError, match=r"p\.csv gives no labels.*--column label="):
        read_dataset(lay_out(tmp_path / "flat", "a7.png"), layout)


def test_synthetic_data_says_so_by_a_column_or_a_file(tmp_path):
    assert read_dataset(table(tmp_path, "image,label,synthetic", "a.png,x,Yes")).synthetic
    assert not read_dataset(table(tmp_path, "image,label,synthetic", "a.png,x,no")).synthetic
    assert read_dataset(lay_out(tmp_path, "x/a.png", "SYNTHETIC.txt")).synthetic


def test_inputs_are_files_folders_and_tables_whatever_their_labels(tmp_path):
    folder = lay_out(tmp_path / "new", "1.png", "val/film.MP4", "notes.txt")
    listed = table(tmp_path, "image,label,patient,split", "a.png,,p,val", "b.png,x,q,val")
    rows = find_inputs([folder, tmp_path / "absent.png", listed])
    assert [row.name for row in rows] == [
        f"{folder}/1.png",
        f"{folder}/val/film.MP4",
        f"{tmp_path}/absent.png",
        "a.png",
        "b.png",
    ]
    assert [row.patient for row in rows] == [None, rows[1].name, None, "p", "q"]


def test_a_patient_without_a_grade_is_found_in_the_sheet(tmp_path):
    lay_out(tmp_path, "photos/a_1.png", "photos/b_1.png")
    layout = Layout(patient_pattern="(.)_", patients=table(tmp_path, "patient,label,age", "a,0,7", "b,,9"))
    with pytest.raises(VilliError, match=r"row 3 of labels\.csv gives patient b no label"):
        read_dataset(tmp_path / "photos", layout)
    assert len(find_inputs([tmp_path / "photos"], layout)) == 2


def test_a_folder_that_is_no_data_set_points_to_its_table(tmp_path):
    lay_out(tmp_path, "patches/1.png", "contact-sheet.png", "labels.csv")
    with pytest.raises(VilliError, match=r"table instead, give .*labels\.csv"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("order", ["Normal, precancer,cancer", "normal < precancer < gone < cancer"])
def test_any_classes_may_be_ordered(tmp_path, order):
    path = table(tmp_path, "image,label", "a,cancer.", "b,normal", "c,precancer")
    dataset = read_dataset(path, Layout(order=order))
    assert (dataset.classes, dataset.healthy, dataset.graded) == (("normal", "precancer", "cancer"), "normal", True)
    assert read_dataset(path, Layout(order=order, healthy="cancer")).healthy == "cancer"
    with pytest.raises(VilliError, match="mend precancer"):
        read_dataset(path, Layout(order=["normal", "precancr", "cancer"]))


def test_a_data_frame_reads_as_its_file_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = table(tmp_path, "Image,patient,mask,Age", "a.png,12,m.png,", "b.png,7,,40")
    sheet = table(tmp_path, "patient,label", "12,0", "7,1", ",", name="p.csv")
    of_files = read_dataset(path.name, Layout(patients=sheet))
    of_frames = read_dataset(pd.read_csv(path, index_col="Image"), Layout(patients=pd.read_csv(sheet)))
    fields = "path", "label", "patient", "mask", "others"
    assert columns(of_frames.rows, *fields) == columns(of_files.rows, *fields)


def test_a_patient_that_became_a_float_is_the_same_patient(tmp_path):
    names = ["12", "12.0", '"12,0"', "007", "7", "7.0", "1.1", "1.10"]
    rows = read_dataset(table(tmp_path, "image,label,patient", *(f"a.png,x,{name}" for name in names))).rows
    assert [row.patient for row in rows] == ["12", "12", "12", "007", "7", "7", "1.1", "1.10"]
    layout = Layout(patients=table(tmp_path, "patient,label", "12.0,x", name="p.csv"))
    assert read_dataset(lay_out(tmp_path / "photos", "12/a.png"), layout).rows[0].label == "x"


@pytest.mark.parametrize(
    ("folders", "patients"),
    [
        ("Anna/duodenum Bert/duodenum", "Anna Bert"),
        ("Anna/bulb Anna/duodenum Bert/duodenum", "Anna Anna Bert"),
        ("Anna/bulb Bert/duodenum Cleo", "Anna Bert Cleo"),
        ("P1/bulb P1/duodenum", "P1 P1"),
        ("April/Anna April/Bert May/Cleo", "Anna Bert Cleo"),
        ("after/P1 before/P1 before/P2", "P1 P1 P2"),
        ("celiac/Anna other/Anna other/Bert", "Anna Anna Bert"),
    ],
)
def test_new_images_are_pooled_by_the_folders_of_their_patients(tmp_path, folders, patients):
    lay_out(tmp_path, *(f"{folder}/1.png" for folder in folders.split()))
    assert [row.patient for row in find_inputs([tmp_path], classes=["celiac", "normal"])] == patients.split()


def test_folders_of_one_name_in_two_inputs_are_two_patients(tmp_path):
    lay_out(tmp_path, "Anna/visit/bulb/1.png", "Bert/visit/bulb/1.png")
    assert len({row.patient for row in find_inputs([tmp_path / "Anna", tmp_path / "Bert"])}) == 2
