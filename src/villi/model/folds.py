"""Deal whole groups of images, such as patients, into folds."""

import numpy as np

from villi.arrays import Array, Indices
from villi.data.ties import connected


def deal_folds(labels: Indices, groups: Indices, count: int, seed: int) -> Indices:
    """Each image's fold, 0…count−1, with each class's groups spread evenly over the folds.

    scikit-learn's StratifiedGroupKFold shuffles only groups of equal size, so its repeats would hardly differ.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    stratum = strata(labels, groups)
    order = np.lexsort((np.random.default_rng(seed).random(len(stratum)), stratum))
    return (np.argsort(order) % count)[groups]


def strata(labels: Indices, groups: Indices) -> Indices:
    """The class of each group, numbered by first appearance. Of several, the one that the fewest groups have."""
    labels, _ = by_first_appearance(labels)
    holds = np.zeros((groups.max() + 1, labels.max() + 1), bool)
    holds[groups, labels] = True
    return np.where(holds, holds.sum(axis=0), len(holds) + 1).argmin(axis=1)


def by_first_appearance(values: Array) -> tuple[Indices, Array]:
    """Number the values in the order in which they first occur, so that their names decide nothing."""
    distinct, first, numbers = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[numbers], distinct[order]


def join_groups(first: Indices, second: Indices) -> Indices:
    """The finest groups that keep both the first and the second groups whole."""
    links = np.column_stack([first, first.max() + 1 + second])
    return connected(links.max() + 1, links)[first]
