"""Learning maps from frames and videos, from end to end."""

import json
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import villi
from tests.scenes import SIDE, scene, spot, write_scenes
from tests.studies import read_table, villi_command, write_grains, write_images, write_table
from tests.textures import texture
from villi import synthetic
from villi.data.video import write_video
from villi.grids import encoder
from villi.model import archive

PATTERN = r"^(P\d+)"


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def write_masked(folder, lesions, labels, seeds=None):
    write_images(folder / "masks", [each * np.uint8(255) for each in lesions])
    frames = list(map(scene, lesions, seeds or range(len(lesions)), strict=True))
    masks = [f"masks/{each}.png" * bool(lesion.any()) for each, lesion in enumerate(lesions)]
    return write_images(
        folder, frames, label=labels, patient=[f"smith{each}" for each in range(len(labels))], mask=masks
    )


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    lesions = [spot((110 + 15 * each, 170 - 12 * each), 35 + 4 * each) for each in range(5)] + [spot(radius=0)] * 3
    return write_masked(tmp_path_factory.mktemp("masked"), lesions, ["polyp"] * 5 + ["healthy"] * 3)


@pytest.fixture(scope="module")
def trained(masked):
    return villi.train(masked, "ladder", out=masked.with_name("model.villi"))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A sick patient's lesion is in two frames of six."""
    folder = tmp_path_factory.mktemp("clinic")
    for number in range(10):
        lesions = [spot((120 + 8 * number, 140), 50 * (number % 2 and frame in (2, 3))) for frame in range(6)]
        write_video(folder / f"P{number}.mp4", map(scene, lesions, range(10 * number, 99 + 99), strict=False), 2)
    sheet = [{"patient": f"P{number}", "label": ("healthy", "lesion")[number % 2]} for number in range(11)]
    return folder, villi.Layout(patient_pattern=PATTERN, patients=write_table(folder / "sheet.csv", sheet))


def test_masks_teach_outlines_and_the_figures_are_held_out(trained):
    maps = trained.to_dict()["maps"]
    assert maps["frames"] == 8 and maps["dice"] > 0.75 and maps["interval"]["dice"][0] < maps["dice"]
    assert maps["lesion_sensitivity"] == 1 and trained.model.performance["maps"]["dice"] == maps["dice"]
    found = villi.heat_map(trained.model, scene(spot(), seed=50))
    assert dice(found.lesions, spot()) > 0.8 and [each.label for each in found.targets] == ["polyp"]


def test_a_frame_is_diseased_just_where_it_has_a_target(trained):
    frames = [scene(spot(radius=radius), seed=60 + radius) for radius in range(0, 40, 4)]
    targeted = [bool(villi.heat_map(trained.model, frame).targets) for frame in frames]
    assert (trained.model.predict(frames) == "polyp").tolist() == targeted and 0 < sum(targeted) < len(frames)


def test_a_frame_at_another_size_gives_the_same_map(trained):
    frame = cv2.resize(scene(spot(radius=70), seed=50), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    whole, half = (villi.heat_map(trained.model, each) for each in (frame, cv2.pyrUp(frame)))
    assert dice(whole.lesions, half.lesions[::2, ::2]) > 0.9


def test_another_kind_of_picture_is_not_assessed(trained):
    stripes = np.tile(np.uint8([60, 60, 200, 200]), (SIDE, SIDE // 4))
    assert trained.model.assessed([scene(seed=70), stripes]).tolist() == [True, False]
    assert not villi.heat_map(trained.model, stripes).assessed.any()


def test_the_file_names_no_path_or_patient_and_predicts_as_before(trained, masked):
    path, frames = masked.with_name("model.villi"), [scene(spot(), 50), scene(seed=51)]
    assert not any(word.encode() in path.read_bytes() for word in ("smith", ".png", masked.parent.name, "labels.csv"))
    assert json.loads(zipfile.ZipFile(path).read("villi-model.json"))["format"] == 2
    assert np.array_equal(villi.load(path).predict_proba(frames), trained.model.predict_proba(frames))
    document = archive.unpack(path)
    document["heads"]["weights"][0][1]["mix"] = np.ones((3, 3), np.float32)
    path.with_name("edited.villi").write_bytes(archive.pack(document))
    with pytest.raises(villi.VilliError, match="a head has the wrong shape"):
        villi.load(path.with_name("edited.villi"))


def test_a_second_run_encodes_nothing_and_owes_nothing_to_order_or_threads(trained, masked, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "_cells", None)
    shuffled = write_table(masked.with_name("shuffled.csv"), read_table(masked)[::-1])
    villi.train(shuffled, "ladder", out=tmp_path / "model", jobs=1)
    assert (tmp_path / "model").read_bytes() == masked.with_name("model.villi").read_bytes()


def test_a_saved_model_is_never_told_where_the_lesions_are(trained, tmp_path):
    table = write_masked(tmp_path, [spot()] * 4, ["polyp"] * 4, range(80, 84))
    write_images(
        tmp_path,
        [scene(seed=seed) for seed in range(80, 84)],
        **pd.read_csv(table, na_filter=False).drop(columns="image"),
    )
    facts = villi.evaluate(table, model=trained.model, out=tmp_path / "out").to_dict()
    assert facts["maps"]["dice"] == 0 == facts["methods"]["ladder"]["sensitivity"]
    assert set(villi.predict(trained.model, table).to_frame().predicted) == {"healthy"}


def test_masks_on_one_class_do_not_give_it_away(tmp_path):
    table = write_masked(tmp_path, [spot(), spot(radius=0)] * 6, ["a", "b"] * 6)
    write_images(
        tmp_path,
        [scene(spot(), seed) for seed in range(12)],
        **pd.read_csv(table, na_filter=False).drop(columns="image"),
    )
    assert villi.evaluate(table, "lbp", outside="b").to_frame().balanced_accuracy.item() < 0.8


def test_masks_of_several_classes_stay_regions_to_classify(tmp_path):
    regions = [spot(), spot((100, 190), 40)] * 2
    table = write_masked(tmp_path, regions, ["coarse", "fine"] * 2)
    write_images(
        tmp_path,
        [scene(spot(), seed) for seed in range(4)],
        **pd.read_csv(table, na_filter=False).drop(columns="image"),
    )
    model = villi.train(table, "ladder").model
    assert model.predict([scene(spot(), 50)] * 2, regions[:2]).tolist() == ["coarse", "fine"]


@pytest.mark.parametrize("method", ["ladder", "fractal-mr8:textons=2+lbp"])
def test_whole_labels_teach_maps_too(method, tmp_path):
    model = villi.train(write_scenes(tmp_path, patients=4), method).model
    assert model.predict([scene(seed=50), scene(True, 51)]).tolist() == ["healthy", "lesion"]
    assert villi.heat_map(model, scene(True, 51)).targets and not villi.heat_map(model, scene(seed=50)).targets


def test_the_threshold_can_be_asked_for(tmp_path):
    frames = [scene(spot(radius=6 * (seed % 2) * (seed // 2 % 6)), seed) for seed in range(24)]
    table = write_images(tmp_path, frames, label=["healthy", "lesion"] * 12, patient=range(24))
    keen, quiet = (
        villi.train(table, "ladder", **asked).model for asked in ({"sensitivity": 0.99}, {"false_alarms": 0.01})
    )
    assert keen.threshold < quiet.threshold
    assert keen.performance["images"]["sensitivity"] > quiet.performance["images"]["sensitivity"]
    assert keen.performance["images"]["specificity"] < quiet.performance["images"]["specificity"]


def test_videos_and_a_sheet_give_a_study_by_patient(clinic, tmp_path):
    folder, layout = clinic
    arguments = "--patient-pattern", PATTERN, "--patients", layout.patients, "-m", "ladder", "--json"
    facts = json.loads(villi_command("evaluate", folder, *arguments, "--out", tmp_path).stdout)
    assert facts["methods"]["ladder"]["per_patient"]["auc"] > 0.9 and "P10" in " ".join(facts["notes"])
    assert len(read_table(tmp_path / "patients.csv")) == 10 and "Key frames" in (tmp_path / "report.html").read_text()
    assert len(villi.extract(folder / "P0.mp4", "lbp").to_frame()) == 6


def test_key_frames_show_the_lesion_and_length_makes_no_patient_sicker(clinic, tmp_path):
    model = villi.train(clinic[0], "ladder", layout=clinic[1]).model
    lesions = [spot(radius=50 * (frame in (4, 5))) for frame in range(8)]
    write_video(tmp_path / "P1.mp4", map(scene, lesions, range(200, 208), strict=True), 2)
    write_video(tmp_path / "P2.mp4", (scene(seed=seed) for seed in range(300, 330)), 2)
    found = villi.predict(model, tmp_path, layout=replace(clinic[1], patients=None), out=tmp_path / "out" / "p.html")
    sick, well = found.to_dict()["patients"]
    assert (sick["predicted"], well["predicted"]) == ("lesion", "healthy") and well["usable_seconds"] == 15
    assert sick["key_frames"][0]["frame"] in (4, 5) and sick["key_frames"][0]["path"].endswith("P1.mp4")
    first = villi.heat_map(model, scene(lesions[4], 204)).targets[0]
    assert spot()[first.y, first.x] and (tmp_path / "out" / "p.html").read_text().count("data:image/jpeg") == 6


def test_labels_dealt_to_videos_at_random_give_chance(tmp_path):
    for number in range(20):
        write_video(tmp_path / f"P{number}.mp4", (np.roll(scene(seed=number), 9 * each, 0) for each in range(3)), 2)
    table = pd.DataFrame({"image": sorted(map(str, tmp_path.iterdir())), "label": ["healthy", "lesion"] * 10})
    assert villi.evaluate(table, "ladder").to_frame().balanced_accuracy.item() < 0.75


def test_a_patient_who_cannot_be_assessed_stays_in_the_counts(trained, tmp_path):
    frames = [scene(spot(), 90), scene(seed=91), scene(seed=92) // 40]
    table = write_images(tmp_path, frames, label=["polyp", "healthy", "healthy"], patient="abc")
    result = villi.evaluate(table, model=trained.model)
    assert len(result.patients()) == 3 and result.to_dict()["methods"]["ladder"]["per_patient"]["specificity"] == 0.5


def test_strokes_on_one_patient_give_an_untested_model(tmp_path):
    table = write_masked(tmp_path, [spot()], ["polyp"])
    done = villi.train(write_table(table, [row | {"origin": "drawn"} for row in read_table(table)]), "ladder")
    assert "untested" in str(done) and dice(villi.heat_map(done.model, scene(spot(), 50)).lesions, spot()) > 0.7


def test_frames_default_to_the_network_too_and_its_weights_are_checked(tmp_path, monkeypatch):
    frames = [synthetic.frame(("Marsh 0", "Marsh 3c")[seed % 2], width=320, height=280, seed=seed) for seed in range(4)]
    table = write_images(tmp_path, [each.image for each in frames], label=["0", "3c"] * 2, patient="abcd")
    assert villi.train(table, out=tmp_path / "model").model.name == "ladder+dinov2"
    assert villi.load(tmp_path / "model").assessed([frames[0].image, texture((300, 300))]).tolist() == [True, False]
    document = archive.unpack(tmp_path / "model")
    document["heads"]["members"][1]["weights"] = "0" * 64
    (tmp_path / "other").write_bytes(archive.pack(document))
    with pytest.raises(villi.VilliError, match="trained with other weights"):
        villi.load(tmp_path / "other")


def test_a_callers_own_classifier_or_pipeline_joins_a_study(tmp_path):
    table = pd.read_csv(write_grains(tmp_path)).assign(image=lambda rows: f"{tmp_path}/" + rows.image)
    own = make_pipeline(StandardScaler(), LinearSVC())
    first = villi.evaluate(table, "lbp", classifier=own, repeats=1).to_frame()
    second = villi.evaluate(table, ["dtcwt", make_pipeline(villi.descriptor("lbp"), own)], repeats=1).to_frame()
    assert first.loc["lbp"].accuracy == second.filter(like="yours", axis=0).accuracy.item() > 0.8
    with pytest.raises(villi.VilliError, match="unknown classifier"):
        villi.train(table, "lbp", classifier=own)


def test_several_diseases_need_no_healthy_frame(tmp_path):
    table = write_masked(tmp_path, [spot()] * 4, ["polyp", "cancer"] * 2)
    facts = villi.evaluate(table, "ladder", outside="normal").to_dict()
    assert facts["maps"]["dice"] > 0.7 and facts["classes"][0] == "normal" and facts["healthy_against_rest"] is None
