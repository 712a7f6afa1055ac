"""How often the 95% intervals hold the truth, in simulated studies. Half of a score's variance is the patient's own."""

import numpy as np
import pytest
from scipy import stats

from villi.study.intervals import Estimate, Resampler, binomial_interval, clustered_ratio
from villi.study.metrics import Task
from villi.study.predictive import predictive_values

STUDIES = 400
LEAST, MOST = 0.92, 0.985  # about 95%, within three times the simulation's own error
GAP = 1.6
RECALL = stats.norm.cdf(GAP / 2)
TRUTH = {"balanced_accuracy": RECALL, "sensitivity": RECALL, "auc": stats.norm.cdf(GAP / np.sqrt(2))}


def one_label_each(healthy, diseased, most=8):
    def design(random):
        patients = np.repeat(np.arange(healthy + diseased), random.integers(1, most + 1, healthy + diseased))
        return (patients >= healthy).astype(int), patients

    return design


def lesions_and_around(only_healthy):
    """Patches cut from 27 sequences of very unequal length, in and around lesions, and a few from others."""

    def design(random):
        counts = np.ceil(random.lognormal([1.5, 0.5], 0.7, (27, 2))).astype(int).tolist() + [[2, 0]] * only_healthy
        return np.repeat([0, 1] * len(counts), np.ravel(counts)), np.repeat(np.arange(len(counts)), np.sum(counts, 1))

    return design


def simulated(design, studies=STUDIES):
    random = np.random.default_rng(0)
    for seed in range(studies):
        labels, patients = design(random)
        noise = random.normal(size=patients.max() + 1)[patients] + random.normal(size=len(patients))
        score = GAP * (labels - 0.5) + noise / np.sqrt(2)
        resampler = Resampler(Task("", ("0", "1"), labels, healthy=0), labels, patients, seed)
        yield resampler.estimates((score > 0).astype(int)[None], np.column_stack([-score, score])[None])


def coverage(estimates, truth):
    return np.mean([each.low <= truth <= each.high for each in estimates])


DESIGNS = {
    "15 + 15 patients": one_label_each(15, 15),
    "the paper's 65 + 19": one_label_each(65, 19),
    "one verdict a patient": one_label_each(40, 15, most=1),
    "a stratum of two": lesions_and_around(2),
    "a class of three": one_label_each(30, 3),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_resampled_intervals_cover_the_truth(design):
    found = list(simulated(DESIGNS[design]))
    covered = {name: coverage([each[name] for each in found], truth) for name, truth in TRUTH.items()}
    assert min(covered.values()) >= LEAST
    assert covered["balanced_accuracy"] <= MOST or design == "a class of three"


def test_a_thin_stratum_hardly_widens_an_interval():
    without, thin = (
        np.mean([[each.high - each.low for each in found.values()] for found in simulated(design, 40)], axis=0)
        for design in (lesions_and_around(0), lesions_and_around(2))
    )
    np.testing.assert_allclose(thin, without, rtol=0.1)


def test_a_thin_class_leaves_the_other_its_certainty():
    thin, full = (
        np.mean([found["specificity"].high - found["specificity"].low for found in simulated(design, 40)])
        for design in (one_label_each(30, 2), one_label_each(30, 30))
    )
    assert thin == pytest.approx(full, rel=0.1)


@pytest.mark.parametrize("count", [7, 29])
def test_ratios_over_clustered_frames_cover_the_truth(count):
    random, dice, alarms = np.random.default_rng(0), [], []
    for _ in range(4 * STUDIES):
        patients = np.repeat(np.arange(count), np.ceil(random.lognormal(2, 0.7, count)).astype(int))
        own = random.beta(6, 2, count)[patients]
        dice.append(clustered_ratio(random.beta(4 * own, 4 * (1 - own)), 1, patients))
        alarms.append(clustered_ratio(random.poisson(random.gamma(2, 0.6, count)[patients]), 1, patients, share=False))
    assert LEAST <= coverage(dice, 0.75) <= MOST
    assert LEAST <= coverage(alarms, 1.2) <= MOST


@pytest.mark.parametrize(("specificity", "prevalence"), [(0.8, 0.3), (0.97, 0.01)])
def test_predictive_values_cover_the_truth_even_where_no_false_call_was_seen(specificity, prevalence):
    random, sensitivity = np.random.default_rng(0), 0.85

    def seen(rate, count):
        found = random.binomial(count, rate) / count
        return Estimate(found, *binomial_interval(found, count))

    found = [predictive_values(seen(sensitivity, 20), seen(specificity, 40), prevalence) for _ in range(STUDIES)]
    cells = np.array([[sensitivity, 1 - sensitivity], [1 - specificity, specificity]]) * [
        [prevalence],
        [1 - prevalence],
    ]
    for name, truth in zip(("ppv", "npv"), cells.diagonal() / cells.sum(axis=0), strict=True):
        assert LEAST <= coverage([each[name] for each in found], truth) < 1
