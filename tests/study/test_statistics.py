from dataclasses import astuple

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import contingency_tables, multitest, proportion, rates

from villi.study.intervals import Estimate, Resampler, clustered_ratio
from villi.study.metrics import Task, confusion, figures
from villi.study.predictive import predictive_values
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


def test_a_thin_class_does_not_fool_the_patient_test():
    """Two methods of equal balanced accuracy, one more specific and one more sensitive."""
    random, labels = np.random.default_rng(0), np.repeat([0, 1], [100, 3])
    recalls = np.array([[0.9, 0.5], [0.6, 0.8]])[:, labels]
    values = [
        patient_test(1.0 * (random.random((2, 103)) < recalls), labels, np.arange(103))[0, 1] for _ in range(1000)
    ]
    assert np.mean(np.less(values, 0.05)) < 0.07


@pytest.mark.parametrize("views", [1, 3])
def test_a_result_without_mistakes_is_not_certain(views):
    patients = np.repeat(np.arange(14), views)
    labels = patients % 2
    found = Resampler(task_of(labels, 2), labels, patients, 0).estimates(labels[None], np.eye(2)[labels][None])
    for name, count in ("accuracy", 14), ("auc", 14), ("sensitivity", 7):
        assert found[name].low == pytest.approx(stats.binomtest(count, count).proportion_ci().low)


def test_a_method_that_always_names_one_class_is_not_certain_either():
    labels, always = np.repeat([0, 1], [6, 18]), np.ones((1, 24), int)
    found = Resampler(task_of(labels, 2), labels, np.arange(24), 0).estimates(always, np.eye(2)[always])
    for name in "balanced_accuracy", "auc":
        assert found[name].low < 0.4 < 0.6 < found[name].high


def test_one_verdict_a_patient_gets_the_exact_binomial_interval():
    labels, predicted = np.repeat([0, 1], [300, 19]), np.repeat([0, 1, 0, 1], [240, 60, 2, 17])
    resampler = Resampler(task_of(labels, 2), labels, np.arange(319), 0)
    found = resampler.estimates(predicted[None], np.eye(2)[predicted][None])
    found["ratio"] = clustered_ratio(labels == predicted, 1, np.arange(319))
    for name, counts in {"sensitivity": (17, 19), "specificity": (240, 300), "ratio": (257, 319)}.items():
        assert (found[name].low, found[name].high) == pytest.approx(
            proportion.proportion_confint(*counts, method="beta")
        )


def test_a_ratio_agrees_with_a_cluster_robust_regression():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    dice = np.clip(random.normal(0.6, 0.15, 200)[patients] + random.normal(0, 0.1, 1000), 0, 1)
    fitted = OLS(dice, np.ones(1000)).fit(cov_type="cluster", cov_kwds={"groups": patients}, use_t=True)
    found = clustered_ratio(dice, 1, patients.astype(str))
    assert found.value == pytest.approx(dice.mean())
    np.testing.assert_allclose([found.low, found.high], fitted.conf_int()[0], atol=0.001)


def test_a_ratio_without_events_or_frames():
    none = clustered_ratio(np.zeros(20), 1, np.arange(20), share=False)
    assert (none.low, none.high) == pytest.approx(rates.confint_poisson(0, 20, method="exact-c"))
    assert np.isnan(clustered_ratio([], 1, []).value)
    alone = clustered_ratio([0.8, 0.9], 1, ["a", "a"])
    assert alone.low < 0.1 < 0.9 < alone.high


def test_predictive_values_agree_with_the_likelihood_ratios_of_statsmodels():
    sensitivity, specificity = (
        Estimate(right / 400, *proportion.proportion_confint(right, 400, method="wilson")) for right in (340, 360)
    )
    found = predictive_values(sensitivity, specificity, 0.1)
    for name, true, false, odds in ("ppv", 340, 40, 1 / 9), ("npv", 360, 60, 9):
        limits = proportion.confint_proportions_2indep(true, 400, false, 400, compare="ratio", method="score")
        ratios = odds * np.array([true / false, *limits])
        np.testing.assert_allclose(astuple(found[name])[:3], ratios / (1 + ratios), atol=0.002)
