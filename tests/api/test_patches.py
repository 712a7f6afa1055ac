import csv
import json

import imagecodecs
import numpy as np
import pytest

from villi.api.patches import patches
from villi.data.dataset import Layout
from villi.data.images import read_image
from villi.data.reader import read_dataset
from villi.errors import VilliError
from villi.synthetic import frame


def save(path, image):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image)))


def table(folder, *lines):
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def cells(row):
    x, y, width, height = (int(row[f"frame_{name}"]) for name in ("x", "y", "width", "height"))
    return np.s_[y : y + height, x : x + width]


@pytest.fixture(scope="module")
def made():
    return frame(width=372, height=318)


@pytest.fixture
def folder(tmp_path, made):
    save(tmp_path / "a.png", made.image)
    save(tmp_path / "deep.png", made.image * np.uint16(256) + np.uint16(77))
    save(tmp_path / "lesion.png", made.lesion * np.uint8(255))
    save(tmp_path / "blank.png", made.lesion * np.uint8(0))
    return tmp_path


def test_the_patches_are_a_data_set_of_the_frames_own_pixels(folder, made):
    data = table(
        folder,
        "image,label,patient,mask,split,scale,synthetic",
        "a.png,Marsh 3c,007,lesion.png,train,far,yes",
        "deep.png,Marsh 0,7,,test,near,yes",
    )
    result = patches(data, folder / "out", size=48, outside="marsh-0")
    rows, dataset = rows_of(result.table), read_dataset(result.table)
    assert dataset.synthetic
    assert {(r.frame, r.label, r.patient, r.split, r.scale) for r in dataset.rows} == {
        ("a.png", "Marsh 3c", "007", "train", "far"),
        ("a.png", "Marsh 0", "007", "train", "far"),
        ("deep.png", "Marsh 0", "7", "test", "near"),
    }
    frames = {name: read_image(folder / name) for name in ("a.png", "deep.png")}
    for cells_of, row in zip(map(cells, rows), dataset.rows, strict=True):
        assert np.array_equal(row.read(), frames[row.frame][cells_of])
        share = made.lesion[cells_of].mean()
        assert row.frame == "deep.png" or (share >= 0.7 if row.label == "Marsh 3c" else share == 0)
    assert sum(json.loads(json.dumps(result.to_dict()))["counts"].values()) == len(rows)
    assert "synthetic" in str(result)
    assert read_image(result.contact_sheet).std() > 10


def test_boxes_of_one_frame_share_no_pixel_and_those_without_a_patch_are_listed(folder):
    boxes = "a.png,A,60,150,100,100", "a.png,B,120,150,100,100", "a.png,C,280,200,20,20"
    result = patches(table(folder, "image,label,x,y,width,height", *boxes), folder / "out", size=48, outside="D")
    taken = np.zeros((318, 372), int)
    for row in rows_of(result.table):
        taken[cells(row)] += 1
    assert taken.max() == 1
    assert not taken[200:220, 280:300].any()
    assert [label for label, count in result.counts.items() if count] == ["D", "A", "B"]
    assert result.to_dict()["missed"][0]["box"] == {"x": 280, "y": 200, "width": 20, "height": 20}
    assert [row["label"] for row in rows_of(folder / "out" / "missed.csv")] == ["C"]
    assert "too small" in str(result)


def test_an_empty_mask_of_a_diseased_frame_gives_no_healthy_patches(folder):
    data = table(folder, "image,label,mask", "a.png,polyp,blank.png", "deep.png,healthy,blank.png")
    result = patches(data, folder / "out", size=64, outside="healthy")
    assert {row["frame"] for row in rows_of(result.table)} == {"deep.png"}
    assert list(map(str, result.missed)) == ["a.png, polyp: its mask is empty"]


def test_bad_frames_are_named_and_the_rest_are_cut(folder, made):
    (folder / "cut.png").write_bytes((folder / "a.png").read_bytes()[:500])
    save(folder / "small.png", made.image[::2, ::2])
    lines = "a.png,A,", "cut.png,A,", "gone.png,B,", "small.png,B,lesion.png"
    result = patches(table(folder, "image,label,mask", *lines), folder / "out", size=64)
    assert result.counts["A"] > 5
    for failure, name in zip(result.failures, ("cut.png", "gone.png", "lesion.png"), strict=True):
        assert name in failure


def test_ignored_areas_are_avoided_and_mixed_sizes_are_pointed_out(folder, made):
    save(folder / "small.png", made.image[::2, ::2])
    data = table(folder, "image,label", "a.png,A", "small.png,B")
    result = patches(data, folder / "out", size=32, ignore=folder / "lesion.png")
    assert not any(made.lesion[cells(row)].any() for row in rows_of(result.table) if row["label"] == "A")
    assert "differ in magnification" in str(result)


def test_a_second_run_replaces_the_first_whatever_the_workers(folder):
    data, out = table(folder, "image,label", "a.png,A", "deep.png,B"), folder / "out"
    first = patches(data, out, size=96, jobs=1).table.read_text()
    patches(data, out, size=64)
    assert patches(data, out, size=96, jobs=2).table.read_text() == first
    assert len(list((out / "patches").iterdir())) == len(first.splitlines()) - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 16}, "at least 32"),
        ({"size": 400}, "smaller --size"),
        ({"coverage": 70}, "--coverage"),
        ({"outside": "healthy"}, "has none"),
        ({"out": ""}, "holds the input"),
    ],
)
def test_what_cannot_be_done_is_refused(folder, options, message):
    with pytest.raises(VilliError, match=message):
        patches(table(folder, "image,label", "a.png,A"), **options | {"out": folder / options.get("out", "out")})


def test_the_tissue_outside_may_be_named_as_the_healthy_class(folder):
    data = table(folder, "image,label,mask", "a.png,polyp,lesion.png")
    result = patches(data, folder / "out", size=32, outside="normal", layout=Layout(healthy="Normal"))
    assert result.counts["normal"] > 0
