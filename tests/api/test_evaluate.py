import numpy as np
import pytest
from sklearn import metrics

import villi
from tests.studies import grain_images, read_table, write_grains, write_images, write_table
from tests.textures import texture
from villi.study import trials
from villi.study.heldout import Outcome, pick_the_best

GRADES = {"Marsh 0": 1.0, "Marsh 3a": 1.15, "Marsh 3c": 1.5}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    images, labels, patients = grain_images(GRADES, patients=5)
    sites = ["north" if patient[-1] in "01" else "south" for patient in patients]
    return write_images(tmp_path_factory.mktemp("graded"), images, label=labels, patient=patients, site=sites)


@pytest.fixture(scope="module")
def result(graded):
    return villi.evaluate(graded, ["lbp", "fractal-mr8"], by="Site", repeats=2, seeds=3)


def test_figures_follow_from_the_predictions(result):
    predictions, table = result.predictions(), result.to_frame()
    assert table["runs"].to_dict() == {"lbp": 2, "fractal-mr8": 3}
    for name, row in table.iterrows():
        runs = [run for _, run in predictions[predictions.method == name].groupby("run")]
        accuracies = [metrics.balanced_accuracy_score(run.label, run.predicted) for run in runs]
        assert row.balanced_accuracy == pytest.approx(np.mean(accuracies))
        assert result.to_dict()["methods"][name]["spread"]["balanced_accuracy"] == pytest.approx(
            np.std(accuracies, ddof=1)
        )
        assert all(sorted(run.image) == sorted(f"{i}.png" for i in range(45)) for run in runs)
    assert predictions.groupby(["run", "patient"]).fold.nunique().max() == 1
    assert table.balanced_accuracy.is_monotonic_decreasing


def test_grades_give_kappa_and_the_healthy_class_a_second_table(result):
    facts = result.to_dict()
    assert facts["methods"]["lbp"]["kappa"] > 0.5
    assert set(facts["methods"]["lbp"]["by"]) == {"north", "south"}
    assert set(facts["baselines"]) == {"size and colour", "majority"}
    screening = facts["healthy_against_rest"]
    assert screening["baselines"]["majority"]["accuracy"] == pytest.approx(2 / 3)
    assert screening["methods"]["lbp"]["sensitivity"] == pytest.approx(
        screening["methods"]["lbp"]["recall"]["not Marsh 0"]
    )
    assert "Sensitivity" in str(result)
    assert "<table" in result._repr_html_()


def test_images_that_reveal_their_patient_score_at_chance(tmp_path):
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(80), 4)
    scenes = [texture((36, 36, 3), grain=random.uniform(0.7, 3), seed=seed) for seed in range(80)]
    images = [scenes[patient][view:, view:] for patient, view in zip(patients, np.arange(320) % 4, strict=True)]
    labels = random.permutation(["a", "b"] * 40)[patients]

    def accuracies(table, **options):
        methods = ["dtcwt", "fractal-mr8", "ladder"]
        return villi.evaluate(table, methods, repeats=1, seeds=1, **options).to_frame().accuracy

    np.testing.assert_allclose(
        accuracies(write_images(tmp_path, images, label=labels, patient=patients)), 0.5, atol=0.13
    )
    unnamed = write_images(tmp_path, images, label=labels)
    with pytest.raises(villi.VilliError, match="--independent-images"):
        accuracies(unnamed)
    assert accuracies(unnamed, independent_images=True).max() > 0.8


def test_row_order_class_names_and_workers_change_nothing(tmp_path):
    table = write_grains(tmp_path, grains={"a": 1.0, "b": 1.1, "c": 1.2})
    names = {"a": "z", "b": "y", "c": "x"}
    rows = [row | {"label": names[row["label"]], "patient": row["patient"][::-1]} for row in read_table(table)[::-1]]
    first, second = (
        villi.evaluate(data, ["fractal-mr8", "lbp"], repeats=2, seeds=2, jobs=jobs)
        for data, jobs in [(table, 1), (write_table(tmp_path / "other.csv", rows), 4)]
    )
    ours, theirs = (each.predictions().set_index(["method", "run", "image"]).sort_index() for each in (first, second))
    assert ours.predicted.map(names).tolist() == theirs.predicted.tolist()
    bounds = [each.to_dict()["methods"]["lbp"]["interval"]["accuracy"] for each in (first, second)]
    assert bounds[0] == pytest.approx(bounds[1])


def test_the_given_split_and_folds_are_used_and_leaving_out_on_request(tmp_path):
    images, labels, patients = grain_images()
    split = ["test" if patient.endswith("0") else "train" for patient in patients]
    for columns, options, folds, tested in [
        ({"split": split}, {}, 1, 9),
        ({"fold": [patient[-1] for patient in patients]}, {}, 4, 36),
        ({"split": split}, {"leave_one_patient_out": True}, 12, 36),
    ]:
        table = write_images(tmp_path, images, label=labels, patient=patients, **columns)
        found = villi.evaluate(table, "lbp", **options).predictions().query("method == 'lbp'")
        assert (found.fold.nunique(), len(found)) == (folds, tested)


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
def test_other_classifiers(graded, classifier):
    facts = villi.evaluate(graded, "lbp", classifier=classifier, repeats=1).to_dict()
    assert facts["parameters"]["lbp"]["classifier"] == classifier
    assert facts["methods"]["lbp"]["accuracy"] > 0.55


def test_a_table_of_features_joins_in_but_never_with_its_labels(graded, tmp_path):
    rows = read_table(graded)[::-1]
    noise = np.random.default_rng(0).random(len(rows))
    good = write_table(tmp_path / "good.csv", [row | {"grain": GRADES[row["label"]]} for row in rows])
    poor = write_table(tmp_path / "poor.csv", [row | {"noise": each} for row, each in zip(rows, noise, strict=True)])
    found = villi.evaluate(graded, "lbp", features=[good, poor], repeats=1).to_frame().accuracy
    assert found["good.csv"] == 1
    assert found["poor.csv"] < 0.6
    with pytest.raises(villi.VilliError, match=r"has no row for 44\.png"):
        villi.evaluate(graded, "lbp", features=[write_table(good, read_table(good)[1:])])


def test_a_label_column_under_another_name_is_no_feature(graded):
    noise = np.random.default_rng(0).random(45)
    rows = [
        {"image": row["image"], "patient": row["patient"], "Grade": int(10 * GRADES[row["label"]])}
        for row in read_table(graded)
    ]
    own = [row | {"noise": f"−{each}", "remark": "seen"} for row, each in zip(rows, noise, strict=True)]
    data, features = (write_table(graded.with_name("theirs.csv"), rows), write_table(graded.with_name("own.csv"), own))
    result = villi.evaluate(
        data, "lbp", features=[features], repeats=1, layout=villi.Layout(columns={"label": "grade"})
    )
    assert result.to_frame().accuracy["own.csv"] < 0.6


def test_each_fold_picks_by_its_training_set_alone():
    folds = np.array([["1", "1", "2"]])
    first, second = (
        Outcome(name, np.full((1, 3, 2), level), np.full((1, 3, 2), level), folds, np.array([validation]))
        for name, level, validation in [("first", 0.1, [0.9, 0.9, 0.5]), ("second", 0.2, [0.8, 0.8, 0.6])]
    )
    picked = pick_the_best([first, second])
    assert picked.probabilities[0, :, 0].tolist() == [0.1, 0.1, 0.2]
    assert picked.picks == {"first": 1, "second": 1}


def test_every_bad_row_is_listed_unless_they_are_skipped(tmp_path):
    table = write_grains(tmp_path)
    (tmp_path / "3.png").unlink()
    (tmp_path / "7.png").write_bytes((tmp_path / "7.png").read_bytes()[:200])
    with pytest.raises(villi.VilliError, match=r"(?s)row 5 \(3\.png\).*row 9 \(7\.png\).*--skip-bad"):
        villi.evaluate(table, "lbp")
    facts = villi.evaluate(table, "lbp", skip_bad=True, repeats=1).to_dict()
    assert facts["images"] == 34
    assert sum("Left out" in note for note in facts["notes"]) == 2


def test_dtcwt_tells_real_tissue_apart(real_data):
    assert villi.evaluate(real_data / "laryngeal" / "labels.csv", "dtcwt").to_frame().accuracy["dtcwt"] >= 0.7


def test_trials_in_rounds_give_the_same_predictions(graded, result, monkeypatch):
    rounds, measure = [], trials.measure
    monkeypatch.setattr(trials, "MOST_VALUES", 45 * 10 * 3 * 12)  # images, textons, classes and trials
    monkeypatch.setattr(trials, "measure", lambda some, *a, **k: rounds.append(len(some)) or measure(some, *a, **k))
    again = villi.evaluate(graded, ["lbp", "fractal-mr8"], repeats=2, seeds=3)
    assert rounds == [2, 1, 1]
    assert again.predictions().equals(result.predictions())


def test_anonymous_results_are_not_broken_down_by_name(tmp_path):
    images, labels, patients = grain_images()
    table = write_images(tmp_path, images, label=labels, patient=patients, name=[f"Smith {p}" for p in patients])
    with pytest.raises(villi.VilliError, match="would undo --anonymous"):
        villi.evaluate(table, "lbp", by="Name", anonymous=True)
