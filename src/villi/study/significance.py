"""Whether two methods differ: the paper's test by image, and one that takes the patient as its unit."""

import numpy as np
from scipy.special import bdtr, stdtr

from villi.arrays import Array, Indices, Matrix

LEVELS = (0.05, 0.01, 0.001)


def mcnemar(right: Array) -> Matrix:
    """Exact two-sided p-values between the rows of methods × images, as if images were independent."""
    only_first = (right.astype(np.float64) @ ~right.T).astype(np.intp)
    return np.minimum(1, 2 * bdtr(np.minimum(only_first, only_first.T), only_first + only_first.T, 0.5))


def patient_test(right: Matrix, labels: Indices, patients: Indices) -> Matrix:
    """p-values of paired t-tests on each patient's share of the balanced accuracy, from methods × images.

    Where the methods differ on only m patients, no p-value is under the 2 / 2^m of a sign test. A thin class
    on which they happen to agree shows no variance, so the standard error is at least the weight of one of its images.
    """
    patients = np.unique(patients, return_inverse=True)[1]
    weights = 1 / np.bincount(labels)[labels]
    shares = np.array([np.bincount(patients, row * weights) for row in right])
    count = shares.shape[1]
    values = np.ones((len(right), len(right)))
    for first, second in zip(*np.triu_indices(len(right), 1), strict=True):
        gaps = np.round(shares[first] - shares[second], 12)
        if count > 1 and gaps.any():
            t = abs(gaps.sum()) / max(gaps.std(ddof=1) * np.sqrt(count), weights.max())
            value = max(2 * stdtr(count - 1, -t), 0.5 ** (np.count_nonzero(gaps) - 1))
            values[first, second] = values[second, first] = value
    return values


def holm(values: Matrix) -> Matrix:
    """A symmetric matrix of p-values, corrected for the number of pairs."""
    pairs = np.triu_indices(len(values), 1)
    order = np.argsort(values[pairs])
    first, second = pairs[0][order], pairs[1][order]
    stepped = np.maximum.accumulate(values[first, second] * np.arange(len(order), 0, -1))
    corrected = np.ones_like(values)
    corrected[first, second] = corrected[second, first] = np.minimum(1, stepped)
    return corrected
