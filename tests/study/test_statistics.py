import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats import contingency_tables, multitest

from villi.study.intervals import Resampler
from villi.study.metrics import Task, confusion, figures
from villi.study.significance import holm, mcnemar, patient_test


def task_of(labels, classes):
    return Task("", tuple(map(str, range(classes))), labels, healthy=0, graded=True)


@pytest.mark.parametrize("classes", [2, 4])
def test_figures_agree_with_scikit_learn_under_any_weights(classes):
    random = np.random.default_rng(0)
    labels = random.choice(classes, 300, p=special.softmax(np.arange(classes)))
    scores = (
        random.multinomial(20, special.softmax(random.normal(size=(300, classes)) + np.eye(classes)[labels], 1)) / 20
    )
    predicted, weights = scores.argmax(axis=1), np.column_stack([np.ones(300), random.integers(0, 4, 300)])
    found = figures(task_of(labels, classes), labels, predicted, scores, weights)
    for column, each in enumerate(weights.T):
        ranked = scores[:, 1] if classes == 2 else scores
        expected = {
            "accuracy": metrics.accuracy_score(labels, predicted, sample_weight=each),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted, sample_weight=each),
            "auc": metrics.roc_auc_score(labels, ranked, multi_class="ovr", sample_weight=each),
        }
        if classes == 2:
            recall = metrics.recall_score(labels, predicted, average=None, sample_weight=each)
            expected |= {"specificity": recall[0], "sensitivity": recall[1]}
        else:
            expected["kappa"] = metrics.cohen_kappa_score(labels, predicted, weights="quadratic", sample_weight=each)
        assert {name: values[column] for name, values in found.items()} == pytest.approx(expected)
    np.testing.assert_array_equal(
        confusion(labels, predicted[None], classes)[:, :-1], metrics.confusion_matrix(labels, predicted)
    )


def test_mcnemar_and_holm_agree_with_statsmodels():
    right = np.random.default_rng(0).random((6, 200)) < np.linspace(0.6, 0.9, 6)[:, None]
    values, pairs = mcnemar(right), np.triu_indices(6, 1)
    tables = [metrics.confusion_matrix(right[first], right[second]) for first, second in zip(*pairs, strict=True)]
    np.testing.assert_allclose(values[pairs], [contingency_tables.mcnemar(table).pvalue for table in tables])
    np.testing.assert_allclose(holm(values)[pairs], multitest.multipletests(values[pairs], method="holm")[1])
    assert (values.diagonal() == 1).all()


def test_the_patient_test_agrees_with_scipy():
    right = np.random.default_rng(0).random((2, 40, 5)) < [[[0.8]], [[0.7]]]
    patients = np.repeat(np.arange(40), 5)
    found = patient_test(right.reshape(2, -1), patients % 2, patients)
    assert found[0, 1] == pytest.approx(stats.ttest_rel(*right.mean(axis=2)).pvalue)


def test_three_patients_prove_nothing():
    patients = np.repeat(np.arange(3), 50)
    assert patient_test(np.array([[1.0] * 150, [0.0] * 150]), patients, patients)[0, 1] == 0.25


def test_correlated_patches_fool_mcnemar_but_not_the_patient_test():
    random, patients, alarms = np.random.default_rng(0), np.repeat(np.arange(30), 12), []
    for _ in range(400):
        right = random.normal(size=(2, 30))[:, patients] + random.normal(size=(2, 360)) > -1
        alarms.append([mcnemar(right)[0, 1] < 0.05, patient_test(right, patients % 2, patients)[0, 1] < 0.05])
    by_image, by_patient = np.mean(alarms, axis=0)
    assert by_image > 0.2
    assert 0.02 < by_patient < 0.08


@pytest.mark.parametrize(("healthy", "diseased"), [(15, 15), (65, 19)])
def test_intervals_cover_about_95_per_cent_with_correlated_patches(healthy, diseased):
    """Half of a score's variance is the patient's own. The second mix is that of the paper's evaluation set."""
    random, gap = np.random.default_rng(0), 1.6
    truth = {"balanced_accuracy": stats.norm.cdf(gap / 2), "auc": stats.norm.cdf(gap / np.sqrt(2))}
    covered = []
    for seed in range(1000):
        patients = np.repeat(np.arange(healthy + diseased), random.integers(2, 9, healthy + diseased))
        labels = (patients >= healthy).astype(int)
        noise = random.normal(size=healthy + diseased)[patients] + random.normal(size=len(patients))
        score = gap * (labels - 0.5) + noise / np.sqrt(2)
        resampler = Resampler(task_of(labels, 2), labels, patients, seed)
        found = resampler.estimates((score > 0).astype(int)[None], np.column_stack([-score, score])[None])
        covered.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.025)


@pytest.mark.parametrize("views", [1, 3])
def test_a_result_without_mistakes_is_not_certain(views):
    patients = np.repeat(np.arange(14), views)
    labels = patients % 2
    found = Resampler(task_of(labels, 2), labels, patients, 0).estimates(labels[None], np.eye(2)[labels][None])
    for name, count in ("accuracy", 14), ("auc", 14), ("sensitivity", 7):
        assert found[name].low == pytest.approx(stats.binomtest(count, count).proportion_ci().low)
