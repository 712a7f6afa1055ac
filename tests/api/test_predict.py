import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import villi
from tests.scenes import patches, saved, scene, spot
from tests.studies import read_table, villi_command, write_images
from villi.model import judging


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("model"))


@pytest.fixture
def table(tmp_path):
    images, _, patients = patches()
    return write_images(tmp_path / "data", images, patient=patients)


def test_images_and_patients_get_the_models_probabilities(model, table):
    images, labels, patients = patches()
    found = villi.predict(model, table).to_frame()
    expected = villi.load(model).predict_proba(images)
    assert np.allclose(found[["p(healthy)", "p(lesion)"]], expected, atol=1e-6)
    assert found.predicted.tolist() == found.patient_predicted.tolist() == labels
    least_healthy = np.sort(expected[np.array(patients) == patients[0], 0])[:2]
    assert found["patient_p(healthy)"][0] == pytest.approx(least_healthy.mean(), abs=1e-6)


def test_what_cannot_be_judged_is_not_assessed(model, tmp_path):
    stripes = np.tile(np.uint8([0, 0, 255, 255]), (48, 12))
    glare = np.where(scene() > 0, np.uint8(255), np.uint8(0))
    table = write_images(tmp_path, [stripes, glare, scene(True), scene()], patient="abbc")
    facts = villi.predict(model, table).to_dict()
    assert [each["predicted"] for each in facts["predictions"]] == ["not assessed"] * 2 + ["lesion", "healthy"]
    assert [each["why_not_assessed"] for each in facts["predictions"][:2]] == [
        "unlike the training images",
        "too little usable tissue",
    ]
    assert [(each["predicted"], each["images_assessed"]) for each in facts["patients"][:2]] == [
        ("not assessed", 0),
        ("lesion", 1),
    ]
    for _ in range(2):  # a sheet with such rows is still known as villi's own
        villi.predict(model, table, out=tmp_path / "out.csv")
    with pytest.raises(villi.VilliError, match="image 0: it shows too little usable tissue"):
        villi.load(model).predict([glare])


def test_what_is_to_be_ignored_is_left_out_of_a_frame(model, tmp_path):
    table = write_images(tmp_path, [scene(spot(radius=95))])
    Image.fromarray(spot(radius=100)).save(tmp_path / "ignore.png")
    found = [
        villi.predict(model, table, ignore=each).to_frame().predicted.item() for each in (None, tmp_path / "ignore.png")
    ]
    assert found == ["lesion", "healthy"]


def test_the_command_finishes_the_rest_and_exits_1(model, table, tmp_path):
    table.with_name("3.png").write_bytes(table.with_name("3.png").read_bytes()[:200])
    done = villi_command("predict", model, table, "absent.png", "-o", tmp_path / "out.csv", "--json")
    assert done.returncode == 1 and "3.png" in done.stderr and "absent.png" in done.stderr
    assert len(json.loads(done.stdout)["predictions"]) == len(read_table(tmp_path / "out.csv")) == 39


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_only_its_own_output_is_replaced(model, table, name):
    for _ in range(2):
        villi.predict(model, table, out=table.with_name(name))
    table.with_name(name).write_text("image,predicted\n")
    with pytest.raises(villi.VilliError, match="did not write"):
        villi.predict(model, table, out=table.with_name(name))


def test_anonymous_results_name_no_file_or_patient(model, tmp_path):
    Image.fromarray(patches()[0][0]).save(tmp_path / "smith_1.png")
    (tmp_path / "smith_2.png").write_bytes(b"cut")
    found = villi.predict(model, tmp_path, anonymous=True, layout=villi.Layout(patient_pattern="(.*)_"))
    assert found.to_frame().patient.tolist() == ["patient-1"] and len(found.failures) == 1
    assert "smith" not in str(found) + json.dumps(found.to_dict())


def test_a_stopped_run_redoes_only_what_is_unfinished_or_changed(model, table, tmp_path, monkeypatch):
    monkeypatch.setattr("villi.api.predict.FEWEST_JOURNALLED", 1)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr("villi.api.predict.write_csv", lambda *_: 1 / 0)
        villi.predict(model, table, out=tmp_path / "out.csv")
    Image.fromarray(patches()[0][5]).save(table.with_name("0.png"))
    looked, look = [], judging._of_row
    monkeypatch.setattr(judging, "_of_row", lambda own, row, ignore: looked.append(row.name) or look(own, row, ignore))
    found = villi.predict(model, table, out=tmp_path / "out.csv").to_frame()
    assert looked == ["0.png"] and found.predicted.tolist() == ["lesion", *patches()[1][1:]]


@pytest.mark.parametrize(
    ("old", "new"),
    [("\r\n", ",histology\r\n"), ("0.png,healthy", "0.png,lesion"), ("\r\n1.png", "\r\nask the lab\r\n1.png")],
)
def test_edited_predictions_are_kept(model, table, old, new):
    villi.predict(model, table, out=(out := table.with_name("out.csv")))
    edited = out.read_bytes().replace(old.encode(), new.encode())
    out.write_bytes(edited)
    with pytest.raises(villi.VilliError, match="was changed"):
        villi.predict(model, table, out=out)
    assert out.read_bytes() == edited
    villi.predict(model, table, out=out, overwrite=True)
    assert out.read_bytes() != edited


def test_a_model_at_chance_says_so(model, table):
    good = villi.load(model)
    poor = replace(
        good, performance={"images": {"balanced_accuracy": 0.6, "interval": {"balanced_accuracy": [0.4, 1]}}}
    )
    assert "chance" not in str(villi.predict(good, table))
    assert "chance" in str(villi.predict(poor, table))


def test_the_sheet_of_patients_is_an_input(model, tmp_path):
    Image.fromarray(patches()[0][0]).save(tmp_path / "a.png")
    (tmp_path / "images.csv").write_text("image,patient\na.png,7")
    (sheet := tmp_path / "patients.csv").write_text("patient,age\n7,40")
    with pytest.raises(villi.VilliError, match="one of the inputs"):
        villi.predict(model, tmp_path / "images.csv", out=sheet, overwrite=True, layout=villi.Layout(patients=sheet))
