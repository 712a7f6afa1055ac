"""scikit-learn's own checks. They bring tables of numbers, so each row is drawn as an image on its way in."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks

import villi
from villi.api import estimators

SPARSE = dict.fromkeys((f"check_estimator_sparse_{each}" for each in ("tag", "array", "matrix")), "images are dense")


def drawn(table):
    """The left and right halves of each image are as bright as its row's first and last numbers are large."""
    return [np.tile(expit(row[[0, -1]] / 4).repeat(16), (32, 1)) for row in np.asarray(table, float)]


@dataclass(frozen=True)
class Halves(villi.DirectMethod):
    name = "halves"

    def feature_names(self):
        return ["left", "right"]

    def measure(self, sample):
        return sample.grey[0, [0, -1]]


class TakesTables:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        tags.no_validation = True  # of the table, which the estimator never sees
        return tags


class Descriptor(TakesTables, estimators.Descriptor):
    pass


class TextureClassifier(TakesTables, estimators.TextureClassifier):
    pass


@pytest.mark.filterwarnings("ignore:a search or cross-validation keeps")
@parametrize_with_checks(
    [Descriptor("lbp", n_jobs=1), TextureClassifier(Halves(), n_jobs=1)],
    expected_failed_checks=lambda _: SPARSE,
)
def test_scikit_learn_s_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(estimators, "_images", drawn)
    check(estimator)
