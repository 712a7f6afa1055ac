import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from villi import VilliError, read_frames
from villi.app.edits import Clear, Patient, Polygon, Redo, Stretch, Stroke, Undo
from villi.app.handlers import Named
from villi.app.pictures import Place
from villi.app.store import Setup, Store
from villi.data.outside import with_outside
from villi.data.reader import read_dataset
from villi.data.truth import truth_of

STILL, CLIP = "P1_a.png", "P1_clip.mp4"
SHEET = Setup(
    pattern=r"^(P\d)", sheet="biopsies.csv", columns={"patient": "Study no", "label": "Histology"}, healthy="Marsh 0"
)


def stroke(label, y=0.5, name=STILL, seconds=0):
    return Stroke(name, seconds, label, [(0.3, y), (0.7, y)], 0.02)


def painted(app, name=STILL, seconds=0):
    return app.workspace.painted(Place(name, seconds))


def trained_on(folder):
    """What `villi train` reads, given no option."""
    return with_outside(read_dataset(folder / "villi-labels" / "labels.csv"), None)


def test_strokes_reach_the_table_and_unpainted_tissue_is_unknown(app, folder, original):
    app.post_edit(stroke("lesion", 0.3))
    app.post_edit(Polygon(STILL, 0, "Healthy ", [(0.25, 0.5), (0.75, 0.5), (0.75, 0.75), (0.25, 0.75)]))
    app.post_edit(stroke(None, 0.6))
    dataset = trained_on(folder)
    assert dataset.classes == ("healthy", "lesion") and dataset.outside == "healthy" and dataset.synthetic
    truth = truth_of(dataset.rows, dataset.classes, dataset.outside, (280, 320))
    assert truth[[84, 200, 168, 20], 160].tolist() == [1, 0, -1, -1]
    assert {(row.patient, row.others["author"], row.others["origin"]) for row in dataset.rows} == {
        ("P1", "first", "drawn")
    }
    assert all((folder / path.name).read_bytes() == path.read_bytes() for path in original.iterdir())
    assert len(read_dataset(folder, labelled=False).rows) == 7  # the masks are not taken for pictures


def test_a_stroke_on_a_video_names_its_exact_frame(app, folder):
    app.post_edit(stroke("lesion", name=CLIP, seconds=1.5))
    frame = list(read_frames(folder / CLIP))[37]
    assert np.array_equal(trained_on(folder).rows[0].picture(), frame.image)
    assert painted(app, CLIP, frame.seconds) and not painted(app, CLIP, frame.seconds + 0.04)


def test_a_stretch_takes_its_frames_out_of_an_earlier_one(app, folder):
    app.post_edit(Stretch(CLIP, 0, 2, "healthy"))
    app.post_edit(Stretch(CLIP, 1.21, 0.81, "lesion"))
    app.post_edit(Stretch(CLIP, 1.28, 2, None))
    frames = [
        (
            row.label,
            [frame.index for frame in read_frames(row.path, row.start, row.end if row.video else row.end + 0.01)],
        )
        for row in sorted(trained_on(folder).rows, key=lambda row: row.start)
    ]
    assert frames == [("healthy", list(range(20))), ("lesion", list(range(20, 31))), ("healthy", [31])]


def test_a_frames_label_outranks_its_patients_which_outranks_the_sheets(app, folder):
    app.post_setup(SHEET)
    app.post_edit(Patient("P1", "marsh IIIa"))
    app.post_edit(Stretch(STILL, 0, 0, "Marsh 0"))
    labels = {row.path.name: row.label for row in trained_on(folder).rows}
    assert (labels[STILL], labels[CLIP], labels["P3_a.png"]) == ("Marsh 0", "Marsh 3a", "Marsh 3c")


def test_healthy_paint_takes_the_name_that_a_later_sheet_gives_it(app):
    app.post_edit(stroke("healthy"))
    app.post_setup(SHEET)
    assert list(painted(app)) == ["Marsh 0"] and app.workspace.classes == ["Marsh 0", "Marsh 3c"]


def test_a_given_mask_is_corrected_in_a_copy(folder, opened):
    import PIL.Image

    (folder / "masks").mkdir()
    PIL.Image.fromarray(np.pad(np.full((140, 320), 255, np.uint8), ((0, 140), (0, 0)))).save(folder / "masks/1.png")
    (folder / "given.csv").write_text(f"image,label,patient,mask\n{STILL},polyp,A,masks/1.png\n")
    app = opened(folder)
    app.post_setup(Setup(table="given.csv"))
    app.post_edit(stroke("polyp", 0.8))
    assert painted(app)["polyp"][[70, 170, 224], 160].tolist() == [True, False, True]
    assert {row.mask.parent.parent.name for row in trained_on(folder).rows} == {"villi-labels"}


def test_a_tab_undoes_its_own_edits_and_never_anothers(app):
    app.post_edit(stroke("lesion", 0.3), tab="one")
    app.post_edit(Clear(STILL, 0), tab="one")
    app.post_edit(Patient("P2", "healthy"), tab="two")
    app.post_edit(Undo(), tab="one")
    assert list(painted(app)) == ["lesion"] and len(app.store.labels) == 2
    app.post_edit(Redo(), tab="one")
    assert not painted(app)
    app.post_edit(stroke("healthy"), tab="two")
    with pytest.raises(VilliError, match="another tab"):
        app.post_edit(Undo(), tab="one")
    assert list(painted(app)) == ["healthy"]


def test_two_servers_add_to_each_others_work(app, folder, opened):
    other = opened(folder)
    other.workspace.author = "second"
    rows = np.linspace(0.1, 0.9, 8)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one, y: one.post_edit(stroke("lesion", y)), [app, other] * 4, rows))
    again = opened(folder)
    assert painted(again)["lesion"][(rows * 280).astype(int), 160].all()
    assert sorted(again.get_labels()["labels"][0].author.split("; ")) == ["first", "second"]


def test_a_failed_write_leaves_the_labels_as_they_were(app, folder, opened, monkeypatch):
    app.post_edit(stroke("lesion", 0.3))
    before = painted(app)["lesion"]

    def full_disk(path, *_):
        path.write_text("image,fir")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("villi.app.store.write_csv", full_disk)
        app.post_edit(stroke("lesion", 0.7))
    assert all(np.array_equal(painted(one)["lesion"], before) for one in (app, opened(folder)))


def test_masks_that_were_painted_over_go_at_the_end(app, folder):
    for y in (0.3, 0.5, 0.7):
        app.post_edit(stroke("lesion", y))
    app.close()
    assert [path.name for path in (folder / "villi-labels/masks").iterdir()] == [trained_on(folder).rows[0].mask.name]


def test_a_class_stays_text_and_can_be_removed_only_while_unused(app, folder, opened):
    app.post_classes_add(Named("=1+1"))
    app.post_edit(stroke("=1+1"))
    for table in ("labels.csv", "annotations.csv"):
        assert [row["label"] for row in csv.DictReader((folder / "villi-labels" / table).read_text().splitlines())] == [
            "'=1+1"
        ]
    assert list(painted(opened(folder))) == ["=1+1"]
    with pytest.raises(VilliError, match="in use"):
        app.post_classes_remove(Named("=1+1"))
    app.post_edit(Undo())
    app.post_classes_remove(Named("=1+1"))
    assert app.workspace.classes == ["healthy", "lesion"]


def test_a_read_only_folder_can_be_looked_at(folder, opened, monkeypatch):
    monkeypatch.setattr(Store, "writable", False)  # the tests may run as root, who can write anywhere
    app = opened(folder)
    assert "read-only" in app.get_folder()["notice"] and app.get_picture(STILL).status_code == 200
    with pytest.raises(VilliError, match="read-only"):
        app.post_edit(stroke("lesion"))
    assert not (folder / "villi-labels").exists()


@pytest.fixture
def stored(folder):
    return shutil.copytree(Path(__file__).with_name("format-1"), folder / "villi-labels")


@pytest.mark.parametrize("resaved", [False, True])
def test_format_1_is_read_also_after_a_spreadsheet_has_saved_it(folder, stored, opened, resaved):
    if resaved:
        text = (stored / "annotations.csv").read_text().replace(",", ";").replace("0.4", "0,4")
        (stored / "annotations.csv").write_text(text, "utf-8-sig")
    app = opened(folder)
    assert {name: int(region.sum()) for name, region in painted(app).items()} == {"Marsh 0": 800, "Marsh 3c": 1600}
    own = [row for row in trained_on(folder).rows if row.others["origin"] != "given"]
    assert [(row.path.name, row.label, row.start, row.others["origin"]) for row in own] == [
        (STILL, "Marsh 0", None, "model"),
        (STILL, "Marsh 3c", None, "model"),
        (CLIP, "Marsh 0", 0.4, "drawn"),
        ("P2_a.png", "Marsh 3a", None, "drawn"),
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.json", '"format": 1', '"format": 2', "format 2.*upgrade"),
        ("study.json", "{", "", "study.json.*damaged"),
        ("annotations.csv", "0.4", "soon", "annotations.csv: row 4"),
    ],
)
def test_stored_files_that_cannot_be_read_are_refused_and_left_alone(folder, stored, opened, file, old, new, message):
    (stored / file).write_text(text := (stored / file).read_text().replace(old, new))
    with pytest.raises(VilliError, match=message):
        opened(folder)
    assert (stored / file).read_text() == text
