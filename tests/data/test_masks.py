import base64
import io
import json

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

import villi
from tests.textures import disc, texture
from villi.data.collection import as_sources
from villi.data.dataset import Layout
from villi.data.masks import read_mask, read_region
from villi.data.outside import with_outside
from villi.data.reader import read_dataset
from villi.data.truth import truth_of
from villi.errors import VilliError

NUMBERS = np.zeros((64, 80), np.uint8)
NUMBERS[8:30, 8:40], NUMBERS[36:56, 30:70] = 1, 2
BANDED = np.where(np.arange(80) >= 76, np.uint8(255), NUMBERS)
WHITE, BLACK, RED, NAVY, GREEN = (255, 255, 255), (0, 0, 0), (200, 0, 0), (0, 0, 60), (0, 128, 0)


def coloured(*colours, numbers=NUMBERS):
    return np.array(colours, np.uint8)[numbers]


def indexed(numbers, colours):
    image = PIL.Image.frombytes("P", numbers.shape[::-1], numbers.tobytes())
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


def saved(path, mask, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(mask, dict):
        path.write_text(json.dumps(mask))
    else:
        (PIL.Image.fromarray(mask) if isinstance(mask, np.ndarray) else mask).save(path, **options)
    return path


def table(folder, *lines):
    saved(folder / "a.png", texture((64, 80, 3)))
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def labelme(*shapes):
    listed = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return {"shapes": listed, "imageHeight": 64, "imageWidth": 80}


def coco(*annotations, names=("a.png",)):
    return {
        "images": [{"id": place, "file_name": name, "height": 64, "width": 80} for place, name in enumerate(names)],
        "annotations": [{"image_id": 0, "category_id": 7} | each for each in annotations],
        "categories": [{"id": 7, "name": "polyp"}, {"id": 9, "name": "ulcer"}],
    }


FIRST, SECOND = (
    ("polyp", "rectangle", [[39, 29], [8, 8]]),
    ("ulcer", "polygon", [[30, 36], [69, 36], [69, 55], [30, 55]]),
)
INVERTED = [[255 - level] * 3 for level in range(256)]
EXPORTS = {
    "numbers": NUMBERS,
    "16 bits": NUMBERS * np.uint16(300),
    "ignored band": BANDED,
    "dark beside bright": np.uint8([0, 40, 255])[NUMBERS],
    "video levels": np.uint8([16, 235, 235])[NUMBERS],
    "colours": coloured(BLACK, WHITE, NAVY),
    "on white": coloured(WHITE, RED, NAVY),
    "on green": coloured(GREEN, WHITE, NAVY),
    "on a layer": coloured((9, 9, 9, 0), (*RED, 100), (*NAVY, 100)),
    "black on a layer": coloured((*WHITE, 0), (*BLACK, 255), (*BLACK, 255)),
    "palette on white": indexed(NUMBERS, [WHITE, RED, NAVY]),
    "palette with a band": indexed(BANDED, INVERTED),
    "inverted table": indexed(np.uint8(255) * (NUMBERS > 0), INVERTED),
    "shuffled palette": indexed(np.uint8(NUMBERS == 0), [WHITE, BLACK]),
}


@pytest.mark.parametrize("suffix", ["png", "tif", None])
@pytest.mark.parametrize("kind", EXPORTS)
def test_the_region_is_all_but_the_background(tmp_path, kind, suffix):
    mask = saved(tmp_path / f"m.{suffix}", EXPORTS[kind]) if suffix else EXPORTS[kind]
    assert np.array_equal(read_region(mask), NUMBERS > 0)
    assert np.array_equal(villi.with_mask(NUMBERS, mask)[..., 1] > 0, NUMBERS > 0)


@pytest.mark.parametrize("kind", [np.uint16, np.int32, np.float32])
def test_every_numbered_region_counts(tmp_path, kind):
    numbers = np.kron(np.arange(300).reshape(15, 20), np.ones((5, 5))).astype(kind)
    tifffile.imwrite(tmp_path / "m.tif", numbers)
    assert np.array_equal(read_region(tmp_path / "m.tif"), numbers > 0)


def test_a_tiff_that_shows_its_marks_in_black_is_read_as_stored(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", np.uint8(255) * (NUMBERS > 0), photometric="miniswhite")
    assert np.array_equal(read_region(tmp_path / "m.tif"), NUMBERS > 0)


@pytest.mark.parametrize("quality", [30, 75, 100])
@pytest.mark.parametrize("colours", [(BLACK, WHITE), (BLACK, RED), (WHITE, RED), (GREEN, RED)])
def test_ringing_is_no_class(tmp_path, colours, quality):
    inside = disc((128, 128), 40)
    path = saved(tmp_path / "m.jpg", coloured(*colours, numbers=np.uint8(inside)), quality=quality)
    for mask in (path, villi.read_image(path)):
        assert (read_region(mask) != inside).mean() < 0.015


@pytest.mark.parametrize("blur", [0.3, 1, 4])
def test_a_soft_edge_is_cut_at_half(blur):
    soft = cv2.GaussianBlur(np.float32(disc((128, 128), 40)), (0, 0), blur)
    for mask in (soft, np.rint(soft * 255).astype(np.uint8)):
        assert (read_region(mask) != (soft > 0.5)).mean() < 0.001


@pytest.mark.parametrize("mask", [coloured(WHITE, BLACK, RED), coloured(RED, GREEN, numbers=np.tri(64, 80, dtype=int))])
def test_a_background_that_could_be_either_is_asked_for(mask):
    with pytest.raises(VilliError, match=r"--mask-class '#......=background'"):
        read_region(mask)
    corner = "#" + mask[0, -1].tobytes().hex()
    assert np.array_equal(read_mask(mask, ((corner, "background"),)).region(), (mask != mask[0, -1]).any(axis=2))


def test_shapes_are_drawn_where_their_tools_put_them(tmp_path):
    PIL.Image.fromarray(np.ones((20, 40), np.uint8)).save(part := io.BytesIO(), "PNG")
    painted = labelme(FIRST, ("ulcer", "mask", [[30, 36], [69, 55]]))
    painted["shapes"][1]["mask"] = base64.b64encode(part.getvalue()).decode()
    runs = np.diff(np.flatnonzero(np.diff((NUMBERS == 2).T.ravel(), prepend=True, append=True))).tolist()
    polygon = {"segmentation": [[8, 8, 40, 8, 40, 30, 8, 30]]}
    seconds = [{"bbox": [30, 36, 40, 20]}, {"segmentation": {"size": [64, 80], "counts": runs}}]
    for content in [labelme(FIRST, SECOND), painted, *(coco(polygon, each | {"category_id": 9}) for each in seconds)]:
        mask = read_mask(saved(tmp_path / f"{id(content)}.json", content), image=tmp_path / "a.png")
        assert np.array_equal(mask.region("polyp") + 2 * mask.region("ulcer"), NUMBERS)


def test_packed_runs_are_unpacked(tmp_path):
    # runs of 70, 5, 3, 2 and 5,040; the last two are written as -3 and 5,037
    content = coco({"segmentation": {"size": [64, 80], "counts": "V253M]m4"}})
    found = read_region(saved(tmp_path / "c.json", content), tmp_path / "a.png")
    assert np.flatnonzero(found.T).tolist() == [70, 71, 72, 73, 74, 78, 79]


def test_a_coco_file_finds_each_image_by_its_path(tmp_path):
    path = saved(tmp_path / "c.json", coco({"bbox": [8, 8, 32, 22]}, names=["p1/a.png", "p2/a.png"]))
    image = saved(tmp_path / "p1" / "a.png", texture((64, 80, 3)))
    assert np.array_equal(as_sources([image], [path])[0].read()[..., 3] > 0, NUMBERS == 1)
    assert not read_region(path, tmp_path / "p2" / "a.png").any()
    for other, cause in [("a.png", "several images"), ("b.png", "no image")]:
        with pytest.raises(VilliError, match=cause):
            read_region(path, tmp_path / other)
    assert [(row.name, row.label) for row in read_dataset(path).rows] == [
        ("p1/a.png", "polyp"),
        ("p2/a.png", "healthy"),
    ]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"shapes": [{}]}', json.dumps(labelme() | {"imageWidth": 10**9})])
def test_a_bad_annotation_file_is_named(tmp_path, text):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(VilliError, match=r"m\.json: "):
        read_region(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("name", "mask", "classes", "beside"),
    [
        ("m.png", BANDED, {1: "polyp", "2.0": "ulcer"}, {}),
        ("m.png", BANDED, {2: "ulcer"}, {}),
        ("m.png", coloured(GREEN, RED, NAVY), {"#C80000": "polyp", "0,0,60": "ulcer"}, {}),
        ("m.png", indexed(NUMBERS, [WHITE, RED, NAVY]), {RED: "polyp", 2: "ulcer"}, {}),
        ("m.json", labelme(FIRST, SECOND), {}, {}),
        ("m.json", labelme(FIRST, ("u", *SECOND[1:])), {"U": "ulcer"}, {}),
        (
            "c/m.png",
            coloured(GREEN, BLACK, RED),
            {},
            {"labelmap.txt": "#\nbackground:0,128,0::\npolyp:0,0,0::\nulcer:200,0,0::"},
        ),
        ("c/m.png", indexed(BANDED, INVERTED), {}, {"class_names.txt": "_background_\npolyp\nulcer"}),
    ],
)
def test_each_named_class_becomes_a_row(tmp_path, name, mask, classes, beside):
    saved(tmp_path / name, mask)
    for file, text in beside.items():
        (tmp_path / file).write_text(text)
    rows = read_dataset(table(tmp_path, "image,label,mask", f"a.png,polyp,{name}"), Layout(mask_classes=classes)).rows
    assert sorted(row.label for row in rows) == ["polyp", "ulcer"]
    truth = truth_of(rows, ["healthy", "polyp", "ulcer"], "healthy", NUMBERS.shape)
    assert np.array_equal(truth[:, :76], NUMBERS[:, :76])
    assert (truth[:, 76:] == (-1 if np.array_equal(mask, BANDED) else 0)).all()


def test_one_name_in_all_the_files_leaves_the_labels_alone(tmp_path):
    saved(tmp_path / "adenoma" / "a.png", NUMBERS)
    saved(tmp_path / "adenoma" / "a.json", labelme(FIRST, SECOND))
    (row,) = read_dataset(tmp_path, Layout(mask_classes={"ulcer": "background"})).rows
    assert row.label == "adenoma"
    assert np.array_equal(row.marked(NUMBERS.shape), NUMBERS == 1)


def test_a_slip_in_a_class_value_is_refused(tmp_path):
    saved(tmp_path / "m.png", NUMBERS)
    with pytest.raises(VilliError, match="names 3, which no mask holds, but not 2"):
        read_dataset(table(tmp_path, "image,label,mask", "a.png,x,m.png"), Layout(mask_classes={1: "a", 3: "b"}))


def test_strokes_label_their_pixels_and_leave_the_rest_unknown(tmp_path):
    strokes = np.full((64, 80), 255, np.uint8)
    strokes[5:7, 5:9], strokes[20:40, 20:40] = 1, 2
    saved(tmp_path / "m.png", strokes)
    path = table(
        tmp_path, "image,label,mask,mask_value", "a.png,healthy,m.png,1", "a.png,polyp,m.png,2", "a.png,polyp,,"
    )
    dataset = with_outside(read_dataset(path), "healthy")
    assert np.array_equal(
        truth_of(dataset.rows, dataset.classes, "healthy", (64, 80)), strokes.view(np.int8).clip(0) - 1
    )
    assert not villi.check(path, outside="healthy").unreadable


def test_an_unmarked_disease_could_be_anywhere(tmp_path):
    saved(tmp_path / "m.png", NUMBERS == 1)
    rows = read_dataset(table(tmp_path, "image,label,mask", "a.png,polyp,m.png", "a.png,ulcer,")).rows
    assert np.array_equal(truth_of(rows, ["healthy", "polyp", "ulcer"], "healthy", (64, 80)), 2 * (NUMBERS == 1) - 1)


def test_real_masks_in_black_and_white_lose_their_smudges(real_data):
    for path in real_data.glob("cvc-clinicdb/masks/*"):
        assert np.array_equal(read_region(path), villi.read_image(path)[..., 0] > 127), path


def test_real_grades_are_split_and_their_coverage_reported(real_data, tmp_path):
    folder, names = real_data / "barretts", {1: "barretts", 2: "suspicious", 3: "dysplasia", 4: "cancer"}
    lines = [f"{folder}/frames/{path.stem}.jpg,{path}" for path in sorted(folder.glob("grades/*"))]
    result = villi.check(table(tmp_path, "image,mask", *lines), outside="healthy", layout=Layout(mask_classes=names))
    counts = {one.label: one.images for one in result.classes}
    assert counts == {"healthy": 0, "barretts": 92, "suspicious": 34, "dysplasia": 9, "cancer": 9}
    shares = [(np.asarray(PIL.Image.open(path)) == 1).mean() for path in folder.glob("grades/*")]
    assert result.classes[1].coverage.median == pytest.approx(np.median(shares))
    assert result.images == result.masks == sum(size.images for size in result.sizes) == 92
    assert not result.problems
