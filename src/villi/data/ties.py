"""The sets of rows that have something in common, and so belong on one side of a split."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Indices
from villi.data.copies import likeness
from villi.data.dataset import Row
from villi.data.survey import Facts


def ties(rows: Sequence[Row], facts: Sequence[Facts]) -> dict[str, list[list[int]]]:
    return {
        "patient": sharing(row.patient for row in rows),
        "frame": sharing(row.frame for row in rows),
        "file": sharing(os.path.normpath(row.path) for row in rows),
    } | same_picture(facts)


def same_picture(facts: Sequence[Facts]) -> dict[str, list[list[int]]]:
    return {"pixels": sharing(fact.whole or fact.digest for fact in facts), "copy": resaved(facts)}


def resaved(facts: Sequence[Facts]) -> list[list[int]]:
    """The sets of rows whose pictures differ only as saving again or resizing makes them."""
    prints = tuple(sorted({fact.fingerprint for fact in facts} - {b""}))
    numbers = dict(zip(prints, connected(len(prints), likeness(prints).copies).tolist(), strict=True))
    sets = sharing(numbers.get(fact.fingerprint) for fact in facts)
    return [members for members in sets if len({facts[i].whole or facts[i].digest for i in members}) > 1]


def joined(count: int, kinds: Iterable[list[list[int]]]) -> Indices:
    return connected(count, [(members[0], other) for members in chain.from_iterable(kinds) for other in members[1:]])


def places_of(values: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    indices = defaultdict(list)
    for index, value in enumerate(values):
        if value is not None:
            indices[value].append(index)
    return dict(indices)


def sharing(values: Iterable[Hashable]) -> list[list[int]]:
    return [members for members in places_of(values).values() if len(members) > 1]


def connected(count: int, links: ArrayLike) -> Indices:
    """Number the sets of items that the linked pairs join, from 0 in order of first appearance."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ones, others = np.asarray(links, np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(ones)), (ones, others)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.intp)
