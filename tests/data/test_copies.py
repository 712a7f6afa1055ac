import io
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

import villi
from villi.data import checks
from villi.data.overlap import shared, sketch
from villi.data.reader import read_dataset
from villi.data.survey import survey

DOWN, ACROSS = np.indices((192, 256))
FIELD = np.hypot(DOWN - 96, ACROSS - 128) < 90


def scene(seed):
    noise = np.random.default_rng(seed).normal(0, 150, FIELD.shape)
    return np.uint8(np.clip(128 + cv2.GaussianBlur(noise, (0, 0), 3), 0, 255))


def grain(seed):
    return np.random.default_rng(seed).normal(0, 8, FIELD.shape)


def resaved(image, scale=1.0):
    PIL.Image.fromarray(cv2.resize(image, None, fx=scale, fy=scale)).save(file := io.BytesIO(), "JPEG")
    return np.asarray(PIL.Image.open(file))


@pytest.mark.parametrize("scale", [1, 0.5, 1.5])
def test_a_copy_joins_its_original_alone_whatever_the_order(scale):
    images = [*map(scene, range(12)), resaved(scene(3), scale), scene(5)[:, ::-1], np.roll(scene(7), 8, axis=1)]
    facts = survey(images, jobs=1)
    assert checks.pictures(facts).tolist() == [*range(12), 3, 12, 13]
    assert checks.pictures(facts[::-1]).tolist() == [*range(11), 2, 11, 12, 13]


@pytest.mark.parametrize("count", [4, 30])
@pytest.mark.parametrize(
    "picture",
    [
        lambda seed: FIELD * (140 + grain(seed)),
        lambda seed: np.where(ACROSS < 150, scene(99), 140 + grain(seed)),
        lambda seed: 128 + 60 * np.sin(ACROSS / 6 + DOWN / 9) + grain(seed),
        lambda seed: np.full(FIELD.shape, 100 + seed),
    ],
    ids=["border", "panel", "pattern", "flat"],
)
def test_pictures_that_share_a_template_are_no_copies(picture, count):
    facts = survey([np.uint8(picture(seed)) for seed in range(count)], jobs=1)
    assert checks.pictures(facts).tolist() == list(range(count))
    assert shared(sketch(facts[::2]), facts[1::2]) == 0


def test_a_copy_under_another_patient_is_named_and_may_not_cross_a_split(tmp_path):
    for number, image in enumerate([*map(scene, range(5)), resaved(scene(0), 0.8)]):
        PIL.Image.fromarray(image).save(tmp_path / f"{number}.png")
    lines = [f"{n}.png,{'ab'[n % 2]},p{n},{'train' if n < 4 else 'test'}" for n in range(6)]
    (tmp_path / "t.csv").write_text("\n".join(["image,label,patient,split", *lines]))
    found = villi.check(tmp_path / "t.csv")
    (problem,) = found.problems
    assert "saved again or resized, is in split test at row 7 (5.png), split train at row 2 (0.png)" in problem
    assert any("row 2 (0.png) and row 7 (5.png)" in caution for caution in found.cautions)


def test_a_sketch_counts_the_shared_images_and_keeps_no_order():
    flat = np.full((40, 40), 9, np.uint8)
    learned = survey([*map(scene, range(40)), flat], jobs=1)
    others = survey([*map(scene, range(40, 80)), flat + 1], jobs=1)
    held = sketch(learned)
    assert (held.shape, held.dtype) == ((41, 16), np.int32)
    assert np.array_equal(held, sketch(learned[::-1] * 2))
    assert [shared(held, others), shared(held, learned[1:]), shared(held, [*others, learned[0]])] == [0, 40, 1]
    assert shared(held, [*others, *survey([resaved(scene(1)), resaved(scene(2), 0.75)])]) == 2
    assert shared(held, []) == shared(sketch([]), others) == 0


@pytest.mark.parametrize(
    ("name", "side"),
    [("laryngeal", "fold"), ("kth-tips", "name"), ("curet-scale", "name"), ("cvc-clinicdb", "patient")],
)
def test_real_views_and_zooms_are_no_copies(real_data, name, side):
    rows = read_dataset(Path(real_data, name, "labels.csv")).rows
    sides, pictures = [getattr(row, side) for row in rows], checks.pictures(survey(rows))
    assert len(set(zip(pictures, sides, strict=True))) == len(set(pictures))
