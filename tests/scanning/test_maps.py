from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import villi
from tests.scenes import SIDE, pink, saved, scene, spot
from tests.studies import write_images
from tests.textures import texture


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return villi.load(saved(tmp_path_factory.mktemp("model")))


@pytest.mark.parametrize("kind", [("lbp", None), ("ladder", None), ("fractal-mr8+ladder", "svm")])
def test_the_targets_are_in_the_lesion_and_a_healthy_frame_has_none(tmp_path, kind):
    path = saved(tmp_path, *kind)
    found = villi.heat_map(path, scene(spot(), seed=50))
    assert all(spot()[each.y, each.x] for each in found.targets) and found.targets[0].label == "lesion"
    assert roc_auc_score(spot()[found.assessed], found.suspicion[found.assessed]) > 0.95
    assert villi.heat_map(path, scene(seed=50)).targets == []


def test_what_cannot_be_judged_is_not_shown_as_healthy(model):
    frame = scene(spot())
    green = pink(texture((SIDE, SIDE), grain=1.2))[..., [1, 0, 2]] // np.uint8([4, 1, 4])
    frame = np.where(spot((90, 175), 55)[..., None], green, frame)
    found = villi.heat_map(model, frame, ignore=spot(radius=70))
    assert np.isnan(found.suspicion[[0, 175, 130], [0, 80, 180]]).all() and not found.targets
    assert np.allclose(found.probabilities[found.assessed].sum(axis=1), 1, atol=1e-5)
    black = villi.heat_map(model, np.zeros((SIDE, SIDE, 3), np.uint8))
    assert np.isnan(black.score) and not black.assessed.any()


@pytest.mark.parametrize(
    "convert",
    [lambda a: a * np.uint16(257), lambda a: a / 255, lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)])],
)
def test_the_map_is_the_same_however_the_frame_is_stored(model, convert):
    first, second = (villi.heat_map(model, each(scene(spot()))).suspicion for each in (np.asarray, convert))
    assert np.allclose(first, second, atol=1e-3, equal_nan=True)


def test_a_model_scans_only_with_the_window_that_it_was_validated_on(model):
    assert not villi.heat_map(model, scene()[100:136, 100:200]).assessed.any()
    assert villi.heat_map(model, scene()[100:148, 100:200]).assessed.mean() > 0.9
    with pytest.raises(villi.VilliError, match="cannot scan"):
        villi.heat_map(replace(model, mapper=None), scene())


def test_evaluating_against_masks_agrees_with_the_maps_themselves(model, tmp_path):
    lesions = [spot(), spot((110, 170), 40), spot(radius=8), spot(radius=0)]
    frames = [scene(lesion, seed) for seed, lesion in enumerate(lesions)]
    write_images(tmp_path / "masks", [each * np.uint8(255) for each in lesions])
    table = write_images(
        tmp_path, frames, label=["Lesion"] * 3 + ["healthy"], mask=[f"masks/{each}.png" for each in range(4)]
    )
    found, maps = (
        villi.evaluate(table, model=model).to_dict()["maps"],
        [villi.heat_map(model, each) for each in frames],
    )
    truth = np.concatenate([lesion[each.assessed] for lesion, each in zip(lesions, maps, strict=True)])
    scores = np.concatenate([each.suspicion[each.assessed] for each in maps])
    assert found["pixel_auc"] == pytest.approx(roc_auc_score(truth, scores), abs=0.01)
    assert (found["frames"], found["lesions_with_a_target"], found["hit_rate"]) == (4, 2 / 3, 1)
    assert found["healthy_frames_with_a_target"] == 0
    dices = [2 * (a & b.lesions).sum() / (a.sum() + b.lesions.sum()) for a, b in zip(lesions[:3], maps, strict=False)]
    assert found["dice"] == pytest.approx(np.mean(dices), abs=0.01)


def test_each_lesion_has_one_outline_and_one_target_and_no_hole(model):
    frame = scene(spot((190, 110), 48) | spot((85, 180), 42), seed=50)
    frame[spot((190, 110), 6)] = 255
    found = villi.heat_map(model, frame)
    assert len(found.targets) == len(found.regions) == 2 and found.lesions[110, 190]
    assert found.targets == sorted(found.targets, key=lambda each: -each.probability)
    assert sum(each.area for each in found.regions) == pytest.approx(found.lesions.sum(), rel=0.05)
    for each in found.targets:
        assert found.lesions[each.y, each.x] and frame[each.y, each.x].min() < 255
