import numpy as np
import pandas as pd
import pytest

import villi
from tests.studies import grain_images, read_table, write_grains, write_images, write_table
from villi.api import extract
from villi.data.feature_files import read_features
from villi.data.reader import read_dataset
from villi.data.video import write_video

IMAGES, LABELS, PATIENTS = grain_images(patients=2, views=2)


def read(path):
    if path.suffix != ".npz":
        return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    with np.load(path) as stored:
        return pd.DataFrame(stored["features"], columns=stored["feature_names"]).assign(image=stored["image"])


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
def test_each_format_holds_the_readable_images_and_replaces_only_its_own(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(extract, "BATCH_VALUES", 500)
    table, out = write_images(tmp_path, IMAGES, label=LABELS), tmp_path / f"features{suffix}"
    (tmp_path / "0.png").write_text("no image")
    villi.extract(table, "ltp", out=out)
    result = villi.extract(table, ["lbp", "dtcwt"], out=out)
    assert ["row 2 (0.png)" in failure for failure in result.failures] == [True]
    transformer, found = villi.descriptor("lbp+dtcwt"), read(out)
    assert found.image.tolist() == [f"{i}.png" for i in range(1, 12)]
    np.testing.assert_array_equal(
        found[transformer.get_feature_names_out()].astype("f4"), transformer.transform(IMAGES[1:])
    )
    out.write_text("image,mine\n")
    with pytest.raises(villi.VilliError, match="did not write"):
        villi.extract(table, "lbp", out=out)
    assert [each.name for each in tmp_path.glob(".*")] == [".villi"]


def test_textons_see_the_labels_of_train_rows_only(tmp_path):
    def features(labels, **columns):
        return (
            villi.extract(write_images(tmp_path, IMAGES, label=labels, **columns), "fractal-mr8")
            .to_frame()
            .filter(like="__")
        )

    unsplit = features(LABELS)
    assert unsplit.shape[1] == 40
    assert unsplit.equals(features(LABELS[1:] + LABELS[:1]))
    split = ["train"] * 6 + ["test"] * 6
    trained = features(LABELS, split=split)
    assert trained.shape[1] == 30
    assert trained.equals(features(LABELS[:6] + LABELS[6:][::-1], split=split))


def test_a_formula_stays_text_and_extracted_features_can_be_compared(tmp_path):
    table = write_grains(tmp_path)
    (tmp_path / "0.png").rename(tmp_path / "=1+1.png")
    rows = read_table(table)
    rows[0]["image"] = "=1+1.png"
    villi.extract(write_table(table, rows), "lbp", out=tmp_path / "own.csv")
    assert read_table(tmp_path / "own.csv")[0]["image"] == "'=1+1.png"
    assert villi.evaluate(table, "ltp", features=[tmp_path / "own.csv"], repeats=1).to_frame().accuracy["own.csv"] > 0.9


@pytest.mark.parametrize(("name", "message"), [("labels.csv", "one of the inputs"), ("out.xlsx", "must end in")])
def test_bad_outputs_are_refused(tmp_path, name, message):
    with pytest.raises(villi.VilliError, match=message):
        villi.extract(write_images(tmp_path, IMAGES, label=LABELS), "lbp", out=tmp_path / name)


def test_frames_of_one_video_keep_their_times_and_can_be_read_back(tmp_path):
    write_video(tmp_path / "clip.mp4", [IMAGES[0]] * 13 + [IMAGES[-1]] * 13)
    (table := tmp_path / "frames.csv").write_text("image,label,time\nclip.mp4,a,0\nclip.mp4,b,0.8")
    villi.extract(table, "lbp", out=tmp_path / "out.csv")
    written = read(tmp_path / "out.csv")
    assert written.time.tolist() == [0, 0.8]
    found = read_features(tmp_path / "out.csv", read_dataset(table).rows[::-1], villi.Layout())
    np.testing.assert_allclose(found[::-1], written.filter(like="lbp__"))
    assert not np.allclose(*found)
