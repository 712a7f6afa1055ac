"""Notice that a model is tested on images that it learned from, by a sketch that its file may hold.

A picture leaves 64 bytes of hashes, in an order that tells nothing. They hold no name, label or patient, and far too
little to rebuild the picture. Only someone who has a picture already can ask whether it is among them.
"""

import hashlib
from collections.abc import Sequence
from itertools import batched

import numpy as np

from villi.arrays import Array
from villi.data.copies import as_vectors, directions, likeness, neighbours
from villi.data.survey import Facts

EXACT_BYTES, NEAR_BITS = 8, 448  # a hash of the pixels, and the sides of random planes on which the fingerprint lies
MOST_FLIPPED = 72  # of those bits, in a copy; between two views of KTH-TIPS or CUReT, 97 or more are
BATCH = 4096


def sketch(facts: Sequence[Facts]) -> Array:
    """One row of 16 int32 for each distinct picture or video."""
    return np.unique(_hashes(facts).view("<i4"), axis=0)


def shared(sketch: Array, facts: Sequence[Facts]) -> int:
    """How many of these rows show a picture of the sketch, or a close copy of one."""
    theirs, ours = np.ascontiguousarray(sketch, "<i4").view(np.uint8), _hashes(facts)
    if not theirs.size:
        return 0
    every = np.vstack([ours, theirs])
    exact, near = every[:, :EXACT_BYTES].copy().view(np.uint64)[:, 0], every[:, EXACT_BYTES:]
    found = np.isin(exact[: len(ours)], exact[len(ours) :])
    distinct, places = np.unique(near, axis=0, return_inverse=True)
    known, copied = np.isin(np.arange(len(distinct)), places[len(ours) :]), np.zeros(len(distinct), np.bool_)
    known &= distinct.any(axis=1)
    for ones, others in neighbours(np.unpackbits(distinct, axis=1).astype(np.float32)):
        close = np.bitwise_count(distinct[ones] ^ distinct[others]).sum(axis=1) <= MOST_FLIPPED
        copied[ones[close & known[others]]] = copied[others[close & known[ones]]] = True
    return int(np.count_nonzero(found | (known | copied)[places[: len(ours)]]))


def _hashes(facts: Sequence[Facts]) -> Array:
    """A picture that is one of a crowd of look-alikes, or has no detail, goes by its pixels alone."""
    prints = tuple(sorted({fact.fingerprint for fact in facts} - {b""}))
    distinctive = [each for each, crowded in zip(prints, likeness(prints).crowded, strict=True) if not crowded]
    near: dict[bytes, bytes] = {}
    for batch in batched(distinctive, BATCH, strict=False):
        vectors = as_vectors(batch)
        sides = np.packbits(vectors @ directions(vectors.shape[1], NEAR_BITS) > 0, axis=1)
        near.update(zip(batch, map(bytes, sides), strict=True))
    rows = (
        hashlib.shake_128(fact.whole or fact.digest).digest(EXACT_BYTES)
        + near.get(fact.fingerprint, bytes(NEAR_BITS // 8))
        for fact in facts
    )
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(facts), EXACT_BYTES + NEAR_BITS // 8)
