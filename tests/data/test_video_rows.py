import shutil

import numpy as np
import PIL.Image
import pytest

import villi
from tests.data.test_copies import scene
from tests.data.test_reader import columns, lay_out, table
from villi.data import checks
from villi.data.dataset import Layout
from villi.data.reader import read_dataset
from villi.data.survey import survey
from villi.data.times import as_seconds
from villi.data.video import read_frames, write_video
from villi.errors import VilliError


def film(path, seed=0):
    write_video(path, (np.dstack([np.roll(scene(seed), 9 * step, axis=0)] * 3) for step in range(10)), 5)
    return path


@pytest.mark.parametrize(
    "typed",
    [
        "90",
        "90,0",
        "9.0E+01",
        "1:30",
        "01:30.0",
        "00:01:30",
        "1m30s",
        "1 min 30",
        "1,5 min",
        "1'30\"",
        "0 days 00:01:30",
    ],
)
def test_a_time_is_read_as_people_type_it(typed):
    assert as_seconds(typed) == 90


@pytest.mark.parametrize("typed", ["1,500", "1h30", "1:75", "1:5", "0:01:30:12", "1:30 PM", "-3", "1.2.3", "soon", "."])
def test_a_time_that_is_unclear_is_refused(typed):
    with pytest.raises(VilliError, match="write it as 90, 1:30"):
        as_seconds(typed)


def test_rows_are_videos_stretches_frames_and_stills(tmp_path):
    lines = ["a.mp4,x,,,", "a.mp4,x,0:10,end,", 'b.mp4,y,"1,5",1.5,', "b.mp4,y,,,2", "c.png,y,,,14:02 local"]
    rows = read_dataset(table(tmp_path, "image,label,start,end,time", *lines)).rows
    expected = [(True, None, None), (True, 10, None), (False, 1.5, 1.5), (False, 2, 2), (False, None, None)]
    assert columns(rows, "video", "start", "end") == expected
    assert (str(rows[1]), rows[4].others["time"]) == ("row 3 (a.mp4 from 0:10 to the end)", "14:02 local")


@pytest.mark.parametrize(("cells", "cause"), [("9,3,", "comes before"), ("1,2,m.png", "time column"), ("x,,", "'x'")])
def test_a_stretch_that_cannot_be_is_refused(tmp_path, cells, cause):
    with pytest.raises(VilliError, match=f"row 2.*{cause}"):
        read_dataset(table(tmp_path, "image,label,start,end,mask", f"a.mp4,x,{cells}"))


def test_each_video_is_its_own_patient_unless_patients_are_given(tmp_path):
    dataset = read_dataset(lay_out(tmp_path, "a/1.mp4", "b/1.mp4"))
    assert (columns(dataset.rows, "patient"), dataset.by_patient) == ([("a/1.mp4",), ("b/1.mp4",)], False)
    assert not read_dataset(lay_out(tmp_path, "a/2.png")).splittable


@pytest.mark.parametrize("pattern", [None, r"^(P\d+)"])
def test_a_sheet_gives_videos_their_labels_and_stretches(tmp_path, pattern):
    sheet = table(tmp_path, "patient,label,start,end", "P1,x,1:00,2:00", "P1,x,5:00,", "P2,y,,", "P3,y,,", "As of May")
    dataset = read_dataset(lay_out(tmp_path / "v", "P1.mp4", "P2.avi"), Layout(patients=sheet, patient_pattern=pattern))
    expected = [("P1", "x", 60, 120), ("P1", "x", 300, None), ("P2", "y", None, None)]
    assert columns(dataset.rows, "patient", "label", "start", "end") == expected
    assert (dataset.by_patient, dataset.absent) == (True, ("P3",))


def test_a_video_stays_with_its_copies_stretches_and_frames(tmp_path):
    shutil.copy(film(tmp_path / "a.mp4"), tmp_path / "copy.mp4")
    write_video(tmp_path / "again.mp4", (frame.image for frame in read_frames(tmp_path / "a.mp4")), 5)
    film(tmp_path / "b.mp4", seed=1)
    lines = ["a.mp4,,", "copy.mp4,0,", "copy.mp4,1,", "a.mp4,0.4,0.4", "again.mp4,,", "b.mp4,,", "b.mp4,1:00,"]
    path = table(tmp_path, "image,start,end,patient", *(f"{line},{number}" for number, line in enumerate(lines)))
    *rows, _ = read_dataset(path, labelled=False).rows
    *facts, late = survey([*rows, _])
    assert checks.duplicates(facts) == [[0, 1]]
    assert checks.groups(rows, facts).tolist() == [0, 0, 0, 0, 0, 1]
    assert (facts[0].height, facts[0].width) == (192, 256)
    assert "the video ends at 0:02" in str(late)


def test_a_row_may_mark_one_frame(tmp_path):
    third = list(read_frames(film(tmp_path / "a.mp4")))[2].image
    PIL.Image.fromarray(np.tri(192, 256, dtype=bool)).save(tmp_path / "m.png")
    (row,) = read_dataset(table(tmp_path, "image,label,time,mask", "a.mp4,x,0.4,m.png")).rows
    assert np.array_equal(row.picture(), third)
    assert np.array_equal(row.read(), villi.with_mask(third, tmp_path / "m.png"))
