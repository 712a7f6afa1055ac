"""Fit the kind of head that the labels can teach."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from villi.arrays import Matrix
from villi.model.classifier import even_weights
from villi.model.descent import fit_network
from villi.model.examples import Example, Fitting
from villi.model.head import Head
from villi.model.linear_head import PLACES, LinearHead, places

__all__ = ["AnyHead", "Example", "Fitting", "fit_head", "teach_a_network"]

FEWEST_MARKED = 8  # frames with a disease marked, that teach more than that disease's bags do
MOST_FRAMES = 3000  # that a linear head learns from; they take 700 MB

type AnyHead = Head | LinearHead


def fit_head(examples: Sequence[Example], layer: int, fitting: Fitting, start: AnyHead | None = None) -> AnyHead:
    """On one method's `layer` of the grids. Classes weigh equally, and so do the groups within a class.

    A network learns only from cells whose class is known, since a bag's disease would spread over its whole frames.
    `start` is an earlier head for a network to go on from.
    """
    if teach_a_network(examples, fitting.healthy) if fitting.network is None else fitting.network:
        known = [each for each in examples if each.truth is not None or fitting.healthy in (None, each.label)]
        return fit_network(known, layer, fitting, start if isinstance(start, Head) else None)
    bags = [
        (*bag, each.group)
        for each, variant in _sampled(examples, fitting.seed)
        for bag in _bags(each, variant, layer, fitting)
    ]
    points, labels, groups = zip(*bags, strict=True)
    return LinearHead.fit(
        points, np.array(labels), even_weights(np.array(labels), np.array(groups)), fitting.classes, fitting.healthy
    )


def teach_a_network(examples: Sequence[Example], healthy: int | None) -> bool:
    """Whether frames are marked, and often enough for every disease that also has bags."""
    marked = Counter(each.label for each in examples if each.truth is not None)
    unplaced = {each.label for each in examples if each.truth is None} - {healthy}
    return bool(marked) and (healthy is None or all(marked[label] >= FEWEST_MARKED for label in unplaced))


def _sampled(examples: Sequence[Example], seed: int) -> list[tuple[Example, int]]:
    """Each example with each number of its variants. Past what memory should hold, a fair sample of those."""
    every = [(each, variant) for each in examples for variant in range(min(map(len, each.frames)))]
    labels, groups = np.array([(each.label, each.group) for each, _ in every]).T
    order = np.argsort(np.random.default_rng(seed).exponential(size=len(every)) / even_weights(labels, groups))
    frames = np.cumsum([len(every[place][0].frames) for place in order])
    return [every[place] for place in np.sort(order[: max(2, int(np.searchsorted(frames, MOST_FRAMES, "right")))])]


def _bags(example: Example, variant: int, layer: int, fitting: Fitting) -> Iterator[tuple[Matrix, int]]:
    """Places × features, and their label. A marked frame is a bag for each class, of the places with most of it."""
    found: dict[int, list[Matrix]] = {}
    for grid in (frame[variant] for frame in example.frames):
        shares = example.target(grid, (PLACES, PLACES, fitting.classes)).reshape(PLACES**2, -1)
        for label in np.flatnonzero(shares.any(axis=0)).tolist():
            found.setdefault(label, []).append(
                places(grid.layers[layer], shares[:, label] > shares[:, label].max() / 2)
            )
    return ((np.vstack(own), label) for label, own in found.items())
