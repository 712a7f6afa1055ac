import json

import numpy as np
import pytest

import villi
from tests.scenes import SIDE, patches, scene, spot
from tests.studies import read_table, villi_command, write_grains, write_images, write_table
from tests.textures import texture


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    lesions = [spot((120 + 10 * each, 130), 60) for each in range(6)]
    write_images(folder / "masks", [each * np.uint8(255) for each in lesions])
    images, masks = list(map(scene, lesions, range(6), strict=False)), [f"masks/{each}.png" for each in range(6)]
    return write_images(folder, images, label=["polyp"] * 6, patient=range(6), mask=masks)


def test_the_held_out_figure_is_that_of_evaluate(tmp_path):
    table = write_grains(tmp_path, grains={"a": 1.5, "b": 1.6, "c": 1.7})
    for method in "dtcwt", "fractal-mr8":
        studied = villi.evaluate(table, method, repeats=1, seeds=1).to_frame().balanced_accuracy.item()
        assert villi.train(table, method).model.performance["images"]["balanced_accuracy"] == studied < 1


def test_test_rows_teach_nothing(tmp_path):
    images, labels, patients = patches()
    split = ["test" if patient.endswith("0") else "train" for patient in patients]
    altered = [image[::-1] if side == "test" else image for image, side in zip(images, split, strict=True)]
    first, second = (
        villi.train(write_images(tmp_path / name, own, label=labels, patient=patients, split=split), "dtcwt").model
        for name, own in (("first", images), ("second", altered))
    )
    assert len(first.predictor.ensemble.members[0].labels) == split.count("train")
    assert first.mapper.blending.sharpness == second.mapper.blending.sharpness


def test_cut_patches_bring_their_frames_resolution_and_their_healthy_class(masked, tmp_path):
    table = villi.patches(masked, tmp_path, size=48, outside="mucosa").table
    model = villi.train(table, "lbp", classifier="logistic").model
    assert model.field_size == pytest.approx(SIDE - 12, abs=4) and model.classes_[model.healthy] == "mucosa"
    assert villi.evaluate(masked, model=model).to_dict()["maps"]["hit_rate"] == 1


def test_a_model_notices_its_own_training_images(tmp_path):
    table = write_grains(tmp_path)
    villi.train(table, "lbp", out=tmp_path / "model")
    fewer = write_table(tmp_path / "fewer.csv", read_table(table)[1:])
    assert "was trained on 35 of these 35" in villi.evaluate(fewer, model=tmp_path / "model").to_dict()["conclusion"][0]


def test_a_saved_model_is_evaluated_on_another_clinics_spelling(tmp_path):
    grains = {"Marsh 0": 1.0, "Marsh 3a": 1.8, "Marsh 3c": 3.0}
    villi.train(write_grains(tmp_path / "ours", grains=grains), "dtcwt", out=tmp_path / "model")
    images = [texture((40, 40, 3), grain=(1.0, 3.0)[seed % 2], seed=100 + seed) for seed in range(12)]
    theirs = write_images(tmp_path / "theirs", images, label=["0", "IIIc"] * 6)
    done = villi_command("evaluate", theirs, "--model", tmp_path / "model", "--json", "--out", tmp_path / "out")
    facts = json.loads(done.stdout)
    assert (
        facts["methods"]["dtcwt"]["accuracy"] == facts["healthy_against_rest"]["methods"]["dtcwt"]["sensitivity"] == 1
    )
    assert len(read_table(tmp_path / "out" / "predictions.csv")) == 12
    with pytest.raises(villi.VilliError, match="no class 'ulcer'"):
        villi.evaluate(write_images(tmp_path / "odd", images[:1], label=["ulcer"]), model=tmp_path / "model")


def test_extract_takes_its_textons_from_a_model(tmp_path):
    table = write_grains(tmp_path)
    model = villi.train(table, "fractal-mr8:textons=2").model
    whole, one = (
        villi.extract(data, model=model).to_frame().filter(like="texton") for data in (table, tmp_path / "0.png")
    )
    assert one.shape == (1, 6) and np.array_equal(whole[:1], one)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivity": 0.9}, "frames and videos"),
        ({"false_alarms": 5}, "between 0 and 1"),
        ({"field_size": 0}, "from 64"),
    ],
)
def test_options_that_cannot_hold_are_refused(tmp_path, options, message):
    with pytest.raises(villi.VilliError, match=message):
        villi.train(write_grains(tmp_path), "lbp", **options)


def test_training_needs_patients_and_spares_its_inputs(tmp_path):
    images, labels, patients = patches()
    with pytest.raises(villi.VilliError, match="which patient"):
        villi.train(write_images(tmp_path, images, label=labels), "lbp")
    table = write_images(tmp_path, images, label=labels, patient=patients)
    with pytest.raises(villi.VilliError, match="one of the inputs"):
        villi.train(table, "lbp", out=table)


def test_a_saved_models_specificity_is_its_recall_of_the_healthy_class(tmp_path):
    table = write_grains(tmp_path, grains={"Marsh 0": 1.5, "Marsh 3a": 1.5, "Marsh 3b": 1.5})
    result = villi.evaluate(table, model=villi.train(table, "lbp", classifier="logistic").model).to_dict()
    recall = result["methods"]["lbp"]["recall"]["Marsh 0"]
    assert result["healthy_against_rest"]["methods"]["lbp"]["specificity"] == pytest.approx(recall) != 0
