import json
import zipfile

import cv2
import numpy as np
import pytest

import villi
from tests.scenes import SIDE, patches, scene, spot, write_scenes
from tests.studies import read_table, villi_command, write_grains, write_images, write_table
from tests.textures import texture
from villi.data.dataset import Row
from villi.scanning.origins import write_origins


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("frames"))


@pytest.fixture(scope="module")
def trained(frames):
    return villi.train(frames, "dtcwt", classifier="logistic", out=frames.with_name("model.villi"))


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    lesions = [spot((120 + 10 * each, 130), 60) for each in range(6)]
    write_images(folder / "masks", [each * np.uint8(255) for each in lesions])
    images, masks = list(map(scene, lesions, range(6), strict=False)), [f"masks/{each}.png" for each in range(6)]
    return write_images(folder, images, label=["polyp"] * 6, patient=range(6), mask=masks)


def test_frames_give_both_accuracies_and_a_model_that_scans(trained):
    facts = trained.to_dict()["model"]
    assert facts["frames"] and facts["window"] == 64 and facts["field_size"] == pytest.approx(SIDE - 12, abs=4)
    assert min(facts["performance"][kind]["balanced_accuracy"] for kind in ("images", "windows")) > 0.95
    assert "by window of 64 px" in str(trained) and trained.model.calibration.scanned
    first = villi.heat_map(trained.model, scene(spot(), seed=50)).targets[0]
    assert spot()[first.y, first.x]


def test_a_frame_at_another_size_gives_the_same_map_and_class(trained):
    frame = cv2.resize(scene(spot(radius=70), seed=50), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    copies = frame, cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    whole, half = (villi.heat_map(trained.model, each) for each in copies)
    assert np.nanmean(np.abs(whole.suspicion[::2, ::2] - half.suspicion)) < 0.03
    assert spot()[whole.targets[0].y // 2, whole.targets[0].x // 2]
    assert trained.model.predict([cv2.resize(scene(), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)]) == "healthy"


def test_a_model_of_frames_judges_a_patch_by_its_classifier_of_windows(trained):
    assert trained.model.predict([scene(ill, 50)[100:164, 100:164] for ill in (0, 1)]).tolist() == ["healthy", "lesion"]


def test_the_file_names_no_path_and_no_patient(trained, frames):
    content = frames.with_name("model.villi").read_bytes()
    assert not any(word.encode() in content for word in ("smith", ".png", frames.parent.name, "labels.csv"))
    document = json.loads(zipfile.ZipFile(frames.with_name("model.villi")).read("villi-model.json"))
    assert (document["format"], document["prevalence"], document["synthetic"]) == (1, [0.5, 0.5], False)


def test_the_same_model_comes_of_any_row_order_and_worker_count(trained, frames, tmp_path):
    shuffled = write_table(frames.with_name("shuffled.csv"), read_table(frames)[::-1])
    villi.train(shuffled, "dtcwt", classifier="logistic", out=tmp_path / "model", jobs=1)
    assert (tmp_path / "model").read_bytes() == frames.with_name("model.villi").read_bytes()


def test_textons_and_joined_methods_learn_frames_too(tmp_path):
    model = villi.train(write_scenes(tmp_path, patients=4), "fractal-mr8:textons=3+lbp", window=96).model
    assert model.window == 96 and model.performance["windows"]["balanced_accuracy"] > 0.9
    assert model.predict([scene(True, 50)]) == "lesion"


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
    assert first.calibration.sharpness == second.calibration.sharpness


def test_patches_lead_back_to_their_frames(masked, tmp_path):
    table = villi.patches(masked, tmp_path, size=48, outside="normal").table
    model = villi.train(table, "lbp", classifier="logistic").model
    assert model.field_size == pytest.approx(SIDE - 12, abs=4) and model.calibration.scanned
    assert model.classes_[model.healthy] == "normal" and model.performance["windows"]["auc"] > 0.9
    assert villi.evaluate(masked, model=model).to_dict()["maps"]["hit_rate"] == 1

    swapped = [row | {"label": {"polyp": "normal", "normal": "polyp"}[row["label"]]} for row in read_table(table)]
    relabelled = villi.train(write_table(tmp_path / "swapped.csv", swapped), "lbp").model
    assert relabelled.field_size == model.field_size and relabelled.window_predictor is None


def test_patches_whose_frames_are_gone_still_give_a_model(tmp_path):
    images, labels, patients = patches()
    table = write_images(tmp_path / "patches", images, label=labels, patient=patients)
    gone = [Row(name="", path=tmp_path / f"gone-{each}.png", label=label) for each, label in enumerate(labels)]
    write_origins(tmp_path, tmp_path, [([row], {f"{each}.png": row.label}, 300) for each, row in enumerate(gone)])
    model = villi.train(table, "lbp").model
    assert (model.field_size, model.window, model.calibration.scanned) == (300, 48, False)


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
    [({"window": 64}, "these patches are 40 px"), ({"window": 8}, "from 32"), ({"field_size": 0}, "from 64")],
)
def test_sizes_that_cannot_hold_are_refused(tmp_path, options, message):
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


def test_a_model_knows_its_own_training_images(trained, frames):
    own = villi.evaluate(frames, model=frames.with_name("model.villi"))
    assert "very images" in own.to_dict()["conclusion"][0]
    fewer = write_table(frames.with_name("fewer.csv"), read_table(frames)[1:])
    assert "very images" not in str(villi.evaluate(fewer, model=trained.model))


def test_a_notebook_shows_a_map_on_its_frame(trained):
    shown = villi.heat_map(trained.model, scene(spot(), seed=50))._repr_png_()
    assert cv2.imdecode(np.frombuffer(shown, np.uint8), cv2.IMREAD_COLOR).shape[0] > SIDE
