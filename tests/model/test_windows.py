import cv2
import numpy as np
import pytest

import villi
from tests.scenes import SIDE, fitted, pink, scene, spot, write_scenes
from tests.studies import write_grains, write_images
from tests.textures import texture
from villi.data.dataset import Box
from villi.data.reader import read_dataset
from villi.descriptors.extractor import Extractor
from villi.descriptors.registry import create
from villi.model.resolution import Resized
from villi.model.windows import measure_windows
from villi.study.cohort import gather
from villi.study.settings import Settings
from villi.tissue import find_tissue


def view_of(frame, field_size):
    return Resized.of(frame, find_tissue(frame), field_size)


def test_frames_of_any_size_reach_the_same_working_resolution():
    frame = scene()
    doubled = cv2.copyMakeBorder(cv2.resize(frame, None, fx=2, fy=2), 0, 0, 100, 0, cv2.BORDER_CONSTANT)
    small, large = (view_of(each, 200).usable for each in (frame, doubled))
    assert small.sum() == pytest.approx(np.pi * 100**2, rel=0.1)
    assert large.sum() == pytest.approx(small.sum(), rel=0.03)


def test_a_study_measures_the_tissue_of_frames_and_the_whole_of_patches(tmp_path):
    frames = gather(read_dataset(write_scenes(tmp_path / "frames")), Settings())
    assert frames.field_size == pytest.approx(SIDE - 12, abs=4)
    assert frames.sources[0].read()[[0, SIDE // 2], [0, SIDE // 2], 3].tolist() == [0, 65535]
    plain = gather(read_dataset(write_grains(tmp_path / "patches")), Settings())
    assert plain.field_size is None and plain.sources == plain.rows


def test_a_caption_that_gives_the_class_away_is_not_learned(tmp_path):
    frames = [scene(seed=seed) for seed in range(24)]
    for frame in frames[::2]:
        cv2.putText(frame, "ill", (2, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255))
    table = write_images(tmp_path, frames, label=["ill", "well"] * 12, patient=range(24))
    assert villi.evaluate(table, "dtcwt").to_frame().balanced_accuracy.item() < 0.75


def test_an_ignored_part_of_the_frames_is_not_learned(tmp_path):
    frames = [scene(spot() & (seed % 2 == 0), seed) for seed in range(16)]
    table = write_images(tmp_path, frames, label=["ill", "well"] * 8, patient=range(16))
    cv2.imwrite(str(tmp_path / "ignore.png"), spot(radius=60) * np.uint8(255))
    seen, blind = (villi.train(table, "ladder", ignore=each).model for each in (None, tmp_path / "ignore.png"))
    assert seen.performance["images"]["accuracy"] > 0.9 > blind.performance["images"]["accuracy"]


def test_a_frame_without_tissue_is_listed_before_a_study(tmp_path):
    table = write_scenes(tmp_path)
    cv2.imwrite(str(tmp_path / "3.png"), scene() // 16)
    with pytest.raises(villi.VilliError, match=r"3\.png.*no usable tissue"):
        villi.evaluate(table, "lbp")
    assert villi.evaluate(table, "lbp", skip_bad=True, repeats=1).to_dict()["images"] == 15


@pytest.mark.parametrize("method", ["lbp", "ladder"])
def test_windows_overlap_by_half_and_owe_nothing_to_what_is_not_tissue(method):
    view, extractors = view_of(scene(spot()), None), (Extractor(create(method)),)
    boxes, (features,) = measure_windows(extractors, view, 64)
    assert set(np.diff(np.unique(boxes[:, 0]))) == {32}
    assert min(view.usable[y : y + 64, x : x + 64].mean() for x, y, _, _ in boxes) >= 0.5
    view.image[~view.usable] = 255
    assert np.array_equal(measure_windows(extractors, view, 64)[1][0], features)


def test_shared_windows_are_judged_as_lone_crops_are():
    model, view = fitted("ladder").model_, view_of(scene(spot(radius=90)), None)
    boxes, features = measure_windows(model.predictor.extractors, view, 48)
    alone = model.predict_proba([view.crop(Box(*box)) for box in boxes])
    assert np.corrcoef(model.predictor.judge(features).probabilities[:, 0], alone[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("method", ["lbp", "dtcwt", "ladder", "fractal-mr8", "lbp+dtcwt"])
def test_images_unlike_anything_in_training_are_not_assessed(method):
    usual = [pink(texture((48, 48), grain=(1.2, 3.0)[seed % 2], seed=100 + seed)) for seed in range(20)]
    stripes = np.tile(np.uint8([0, 0, 255, 255]), (48, 12))
    model = fitted(method).model_
    assert model.assessed(usual).mean() >= 0.9
    assert not model.assessed([stripes, np.full((48, 48, 3), 128, np.uint8)]).any()
