"""Learn textons: keep a bounded sample of each image's local features, and cluster those of each class."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.descriptors.method import TextonMethod
from villi.descriptors.sample import Sample

KEPT_POINTS = 40_000  # over all images
KEPT_PER_IMAGE = (4, 512)
CLUSTERED_PER_TEXTON = 200
MOST_ITERATIONS = 30
UNLABELLED_CLASSES = 4  # without labels, as many textons are learned as the paper's four classes give


def points_per_image(images: int) -> int:
    return int(np.clip(KEPT_POINTS // images, *KEPT_PER_IMAGE))


def sample_points(method: TextonMethod, sample: Sample, count: int, seed: int) -> Matrix:
    """`count` of the image's local features, drawn evenly and by its pixels alone; repeated if it has few."""
    random = np.random.default_rng([seed, *sample.pixels.digest])
    lots, points = [], []
    for block in method.checked_features(sample):
        drawn = random.random(len(block))
        chosen = np.flatnonzero(drawn <= np.partition(drawn, count)[count]) if len(block) > count else ...
        lots.append(drawn[chosen])
        points.append(np.array(block[chosen]))
    return np.concatenate(points)[np.resize(np.argsort(np.concatenate(lots)), count)]


def learn_textons(method: TextonMethod, points: Array, rows: Indices, labels: Indices | None, seed: int) -> Matrix:
    """Centres for the `rows` of images × points × dimensions, class by class in order of first appearance."""
    if labels is None:
        return _centres(points, rows, method.textons * UNLABELLED_CLASSES, seed)
    known = labels[rows]
    classes: Sequence[int] = list(dict.fromkeys(known.tolist()))
    return np.concatenate([_centres(points, rows[known == each], method.textons, seed) for each in classes])


def _centres(points: Array, rows: Indices, count: int, seed: int) -> Matrix:
    from sklearn.cluster import KMeans

    drawn = np.random.default_rng(seed).permutation(len(rows) * points.shape[1])
    image, point = np.divmod(drawn[: count * CLUSTERED_PER_TEXTON], points.shape[1])
    chosen = points[rows[image], point]
    _, distinct = np.unique(np.round(chosen @ np.linspace(1, 2, chosen.shape[1]), 4), return_index=True)
    if len(distinct) <= count:  # flat images
        return chosen[np.resize(distinct, count)]
    with _thread_pools().limit(limits=1, user_api="openmp"):  # with more, centres vary and a fork hangs
        return KMeans(count, n_init=1, max_iter=MOST_ITERATIONS, random_state=seed).fit(chosen).cluster_centers_


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
