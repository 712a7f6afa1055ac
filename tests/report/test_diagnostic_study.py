"""Reports of predictions that are made up here, so that every figure is known beforehand."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import calibration as peer
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import villi
from tests.studies import read_table, write_grains, write_images
from tests.textures import texture
from villi.data.reader import read_dataset
from villi.descriptors.registry import parse_recipes
from villi.report.document import Section
from villi.report.evaluation import EvaluationReport
from villi.report.tables import Column, Table
from villi.report.validation import ValidationReport
from villi.study.calibration import calibration
from villi.study.cohort import gather
from villi.study.comparison import compare
from villi.study.heldout import Outcome, tasks_of
from villi.study.settings import Settings

SETTINGS = Settings(progress=False, jobs=1)
PATIENTS, VIEWS = 30, 2
MAPS = SimpleNamespace(
    sentences=lambda: ["Dice is high."],
    facts=lambda: {"dice": 0.8, "frames": 60},
    section=lambda: Section("Maps and lesions"),
    table=lambda: Table("maps", "Maps against masks", [Column("Dice", ".2f")], [[0.8]]),
    methods=lambda: "Maps were compared with masks.",
)


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    """Patient k is in class k // 10."""
    numbers, order = np.arange(PATIENTS * VIEWS) % PATIENTS, ("normal", "precancer", "cancer")
    images = [texture((32, 32, 3), seed=seed) for seed in range(len(numbers))]
    columns = {"label": [order[each // 10] for each in numbers], "patient": [f"P{each:02}" for each in numbers]}
    table = write_images(tmp_path_factory.mktemp("grades"), images, **columns)
    return gather(read_dataset(table, villi.Layout(order=order, healthy="normal")), SETTINGS)


@pytest.fixture(scope="module")
def screened(grades):
    """Patients from 10 on are sick."""
    rows = [row if row.label == "normal" else replace(row, label="sick") for row in grades.rows]
    return changed(grades, rows=tuple(rows), classes=("normal", "sick"), graded=False)


def changed(cohort, **changes):
    return replace(cohort, dataset=replace(cohort.dataset, **changes))


def numbers_of(cohort):
    return np.array([int(row.patient[1:]) for row in cohort.rows])


def outcome(probabilities, name="lbp", **fields):
    shape = np.shape(probabilities)[:2]
    return Outcome(name, probabilities, probabilities, np.full(shape, "1"), np.zeros(shape), **fields)


def of_disease(*runs):
    return np.stack([1 - np.array(runs), runs], axis=2)


def report(cohort, *outcomes, settings=SETTINGS, kind=EvaluationReport, **fields):
    """`outcomes` holds a list for each task."""
    tested = np.arange(len(cohort.rows))
    compared = [
        compare(cohort, *pair[:1], tested, pair[1], settings, None)
        for pair in zip(tasks_of(cohort), outcomes, strict=False)
    ]
    return kind(cohort, "made-up folds", parse_recipes("lbp"), settings, compared, **fields)


def sheet(study):
    header, rows = study.patients(study.comparisons[0])
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def noisy(screened):
    random = np.random.default_rng(0)
    odds = 2 * screened.labels - 1 + random.normal(0, 2, PATIENTS)[numbers_of(screened)] + random.normal(size=(3, 60))
    return outcome(of_disease(*1 / (1 + np.exp(-odds))))


def test_patients_are_counted_whole_and_every_figure_follows_from_their_sheet(screened, noisy):
    study = report(screened, [noisy])
    rows, facts = sheet(study), study.facts()
    labels, predicted, risk = ([row[key] for row in rows] for key in ("label", "predicted", "p(sick)"))
    found, matrix = facts["methods"]["lbp"]["per_patient"], metrics.confusion_matrix(labels, predicted)
    assert facts["headline"] == "patient" and len(rows) == PATIENTS
    assert found["confusion"] == matrix.tolist() and matrix.min() > 0
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, risk))
    for figure, label, axis in ("sensitivity", 1, 1), ("specificity", 0, 1), ("ppv", 1, 0), ("npv", 0, 0):
        right, of = matrix[label, label], matrix.sum(axis=axis)[label]
        assert found[figure] == pytest.approx(right / of)
        assert found["interval"][figure] == pytest.approx(proportion_confint(right, of, method="beta"))


def test_predictive_values_follow_a_stated_prevalence(screened, noisy):
    facts = report(screened, [noisy], settings=replace(SETTINGS, prevalence=0.01)).facts()
    found = facts["methods"]["lbp"]["per_patient"]
    true, false = 0.01 * found["sensitivity"], 0.99 * (1 - found["specificity"])
    assert found["ppv"] == pytest.approx(true / (true + false))
    assert "At a prevalence of 1.0%" in " ".join(facts["conclusion"])


def test_calibration_agrees_with_scikit_learn(screened, noisy):
    compared = report(screened, [noisy]).comparisons[0]
    reading = compared.methods[0].patients
    found = calibration(compared.task, reading, compared.patients.groups)
    observed, predicted = peer.calibration_curve(
        reading.labels, reading.probabilities[0, :, 1], n_bins=3, strategy="quantile"
    )
    np.testing.assert_allclose([found.predicted, [each.value for each in found.observed]], [predicted, observed])


def test_a_models_own_pooling_decides_for_the_patient(screened):
    study = report(screened, [outcome(of_disease(np.full(60, 0.1)), patients=of_disease(0.2 + 0.6 * screened.labels))])
    found = study.facts()["methods"]["lbp"]
    assert (found["sensitivity"], found["per_patient"]["sensitivity"]) == (0, 1)


def test_patients_who_cannot_be_assessed_stay_in_the_counts(screened):
    numbers = numbers_of(screened)
    assessed = ~np.isin(numbers, [0, 10, 11])
    assessed[np.flatnonzero(numbers == 12)[0]] = False
    risk = np.where(assessed, 0.2 + 0.6 * screened.labels, np.nan)
    study = report(screened, [outcome(of_disease(risk), assessed=assessed[None])])
    facts = study.facts()
    found = facts["methods"]["lbp"]["per_patient"]
    assert (found["sensitivity"], found["specificity"]) == pytest.approx((18 / 20, 9 / 10))
    assert found["indeterminate"] == {"normal": 1, "sick": 2}
    assert found["without_indeterminate"]["balanced_accuracy"] == 1
    assert [row["patient"] for row in sheet(study) if row["predicted"] == "indeterminate"] == ["P00", "P10", "P11"]
    assert "3 of the 30 patients could not be assessed" in " ".join(facts["conclusion"])
    assert (facts["flow"][-1]["patients"], facts["flow"][-1]["images"]) == (27, 53)


def test_tissue_around_a_lesion_makes_no_healthy_patient(screened):
    rows = [replace(row, others={"outside": "yes" * (row.patient < "P02")}) for row in screened.rows]
    facts = report(changed(screened, rows=tuple(rows)), [outcome(of_disease(0.2 + 0.6 * screened.labels))]).facts()
    found = facts["methods"]["lbp"]
    assert found["confusion"] == [[20, 0], [0, 40]]
    assert found["per_patient"]["confusion"] == [[8, 0], [0, 20]]
    assert facts["headline"] == "image"
    assert "2 patients gave only patches from around a lesion" in facts["methods_text"]


def test_ordered_classes_are_grouped_at_every_cut(grades):
    random = np.random.default_rng(1)
    probabilities = (
        random.dirichlet(np.ones(3), PATIENTS)[numbers_of(grades)] / 1.3 + np.eye(3)[grades.labels] * 0.3 / 1.3
    )
    study = report(grades, [outcome(probabilities[None])])
    rows, found = sheet(study), study.facts()["methods"]["lbp"]["per_patient"]
    labels, predicted = (
        np.array([grades.dataset.classes.index(row[key]) for row in rows]) for key in ("label", "predicted")
    )
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(labels, predicted, weights="quadratic"))
    for cut, grade in ("precancer or higher", 1), ("cancer", 2):
        risk = [sum(row[f"p({label})"] for label in grades.dataset.classes[grade:]) for row in rows]
        assert found["grouped"][cut]["auc"] == pytest.approx(metrics.roc_auc_score(labels >= grade, risk))
        assert found["grouped"][cut]["sensitivity"] == metrics.recall_score(labels >= grade, predicted >= grade)


def test_the_conclusion_holds_both_tasks_to_the_baseline_and_gives_every_interval(grades):
    right, sick = np.eye(3)[grades.labels][None], np.eye(2)[np.minimum(grades.labels, 1)][None]
    first = [
        outcome(right),
        outcome(np.roll(right, 1, 2), "ltp"),
        outcome(np.roll(right, 2, 2), "colour", role="baseline"),
    ]
    second = [outcome(1 - sick), outcome(sick, "ltp"), outcome(sick, "colour", role="baseline")]
    said = " ".join(report(grades, first, second).summary.conclusion)
    on_three, on_two = said.split("For normal against the rest")
    assert (
        "is clearly ahead" in on_three
        and "is not clearly ahead" in on_two
        and "not clearly better than chance" in on_two
    )
    assert "ltp" not in on_two
    bare = re.sub(r"[\d.]+%? \((95% interval )?−?[\d.]+%? to [\d.]+%?\)|p [<=] [\d.]+", "", said)
    assert re.findall(r"\w+ \w+ \d+(?:\.\d|%)", bare) == ["chance is 33.3", "threshold of 50%"]


def test_the_flow_accounts_for_everything_that_was_given(screened, noisy):
    cohort = replace(changed(screened, absent=("P98", "P99")), skipped=("cut off", "black", "missing"))
    tested = np.flatnonzero(numbers_of(cohort) % 2)
    held_out = outcome(noisy.probabilities[:1, tested])
    compared = compare(cohort, tasks_of(cohort)[0], tested, [held_out], SETTINGS, None)
    facts = replace(report(cohort), comparisons=[compared]).facts()
    assert [(stage["patients"], stage["images"]) for stage in facts["flow"]] == [(32, 63), (30, 63), (30, 60), (15, 30)]
    assert "15 patients and 30 images served for training only" in facts["methods_text"]


def test_videos_are_called_videos(screened, noisy):
    cohort = changed(screened, rows=tuple(replace(row, video=True) for row in screened.rows))
    text = report(cohort, [noisy]).summary.text()
    assert "60 videos of 30 patients" in text and "image" not in text


def test_maps_alone_make_a_report(screened, tmp_path):
    study = report(screened, maps=MAPS)
    study.write(tmp_path)
    facts = study.facts()
    assert facts["conclusion"] == ["Dice is high."] and facts["maps"]["frames"] == 60
    assert facts["methods"] == {"lbp": {"dice": 0.8}}
    assert "Maps against masks" in study.summary.text() and MAPS.methods() in facts["methods_text"]
    assert "Maps and lesions" in (tmp_path / "report.html").read_text()


def test_shared_images_open_the_conclusion(screened, noisy, tmp_path):
    model = villi.train(write_grains(tmp_path), "lbp", progress=False).model
    clean, flattered = (
        report(screened, [noisy], kind=ValidationReport, model=model, shared=count).facts() for count in (0, 1)
    )
    assert flattered["conclusion"][0].startswith("The model was trained on 1 of these 60 images")
    assert flattered["conclusion"][1:] == clean["conclusion"]
    assert "not external" in flattered["methods_text"] and "not external" not in clean["methods_text"]


def test_the_page_of_one_method_has_only_plots_that_say_something(screened, noisy, tmp_path, page):
    baseline = replace(noisy, name="colour", role="baseline")
    report(screened, [replace(noisy, seconds=0.1), baseline]).write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".plots img").evaluate_all("all => all.map(each => each.id)") == [
        "roc",
        "confusion",
        "calibration",
    ]
    with page.expect_download() as download:
        page.get_by_role("link", name="patients.csv").click()
    assert [row["patient"] for row in read_table(download.value.path())] == [f"P{each:02}" for each in range(PATIENTS)]
