"""Find pictures that were saved again or resized, by a fingerprint of a 32×32 thumbnail.

Each of its three parts tells a copy from one kind of look-alike:

- the phases of its low frequencies, which all weigh alike, so that a shared regular pattern counts for little;
- the signs of its faint detail, which leave out the flat areas and strong edges of a shared border or panel;
- its tone, which another view or lighting of the same surface changes, and saving does not.

The limits lie between what JPEG at quality 50 does to a patch, and the most alike views of CUReT and KTH-TIPS.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from villi.arrays import Array, Indices, Matrix

SIDE, TONE_SIDE = 32, 4
FLAT, EDGE = 0.03, 8  # grey levels of 255: faint detail lies between
FEWEST_SIGNS = 64  # in common, for their agreement to count in full
LEAST_PHASE = 0.75  # mean cosine of the phases' differences
MOST_DETAIL = 0.5  # 1 − the correlation of the signs
MOST_CHANGE = 0.25  # that, times the change of tone in grey levels
CROWD = 8  # so many look-alikes share a template, and a copy must be clearly nearer than they are
CROWD_SHARE, CROWD_MARGIN = 0.5, 0.02
ORDERS, ORDER_BITS, REACH = 32, 24, 4  # each fingerprint meets its next few in each of many orders

_WINDOW = np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2).astype(np.float32)
_DOWN, _ACROSS = np.meshgrid(np.fft.fftfreq(SIDE, 1 / SIDE), np.arange(SIDE // 2 + 1), indexing="ij")
_BAND = (np.hypot(_DOWN, _ACROSS) > 1.5) & (np.hypot(_DOWN, _ACROSS) <= SIDE / 4) & ((_ACROSS > 0) | (_DOWN > 0))
_UNIT = 127  # the length of each phase's vector
_SIGNS = ("<u8", SIDE**2 // 64)
PARTS = np.dtype(
    [("rises", *_SIGNS), ("faint", *_SIGNS), ("tone", "<f4", TONE_SIDE**2), ("phases", "i1", 2 * _BAND.sum())]
)


class Likeness(NamedTuple):
    copies: Indices  # pairs
    crowded: Array  # for each fingerprint, whether it has a crowd of look-alikes


def fingerprint(stored: Array) -> bytes:
    """Of H×W×1 or H×W×3 integers. Empty for a picture without detail."""
    grey = cv2.cvtColor(stored, cv2.COLOR_RGB2GRAY) if stored.shape[2] == 3 else stored[..., 0]
    small = cv2.resize(grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    small *= 255 / np.iinfo(stored.dtype).max
    detail = (small - cv2.blur(small, (3, 3))).ravel()
    strength = np.abs(detail)
    faint = (strength > FLAT) & (strength < max(EDGE, np.sort(strength)[strength.size // 2]))
    if np.count_nonzero(faint) < FEWEST_SIGNS:
        return b""
    angles = np.angle(np.fft.rfft2((small - small.mean()) * _WINDOW)[_BAND])
    phases = np.rint(_UNIT * np.concatenate([np.cos(angles), np.sin(angles)])).astype(np.int8)
    tone = cv2.resize(small, (TONE_SIDE, TONE_SIDE), interpolation=cv2.INTER_AREA).astype("<f4")
    return b"".join(part.tobytes() for part in (np.packbits(detail > 0), np.packbits(faint), tone, phases))


@lru_cache(maxsize=1)  # the checks of one data set ask several times
def likeness(fingerprints: tuple[bytes, ...]) -> Likeness:
    """Of distinct fingerprints. The time is linear in their number, but for sorting."""
    prints, count = np.frombuffer(b"".join(fingerprints), PARTS), len(fingerprints)
    phases = prints["phases"].astype(np.float32)
    found, distances = [np.empty((0, 2), np.intp)], [np.empty(0)]
    for ones, others in neighbours(phases):
        alike = np.vecdot(phases[ones], phases[others]) >= LEAST_PHASE * _UNIT**2 * _BAND.sum()
        found.append(np.sort(np.column_stack([ones[alike], others[alike]]), axis=1))
        distances.append(_detail_distance(*prints[found[-1].T]))
    pairs = np.concatenate(found)
    first = np.unique(pairs @ [count, 1], return_index=True)[1]
    pairs, distance = pairs[first], np.concatenate(distances)[first]
    crowd = _nth_nearest(pairs, distance, count, int(np.clip(count // 2, 2, CROWD)))
    near = (distance <= MOST_DETAIL) & (distance + CROWD_MARGIN <= CROWD_SHARE * crowd[pairs].min(axis=1))
    pairs, distance = pairs[near], distance[near]
    tone = np.sqrt(np.mean(np.subtract(*prints["tone"][pairs.T]) ** 2, axis=1))
    return Likeness(pairs[distance * tone <= MOST_CHANGE], np.isfinite(crowd))


def as_vectors(fingerprints: Sequence[bytes]) -> Matrix:
    """The phases and the signs side by side, with equal weight."""
    prints = np.frombuffer(b"".join(fingerprints), PARTS)
    rises, faint = (np.unpackbits(prints[part].copy().view(np.uint8), axis=1) for part in ("rises", "faint"))
    parts = [prints["phases"].astype(np.float32), (2 * rises.astype(np.float32) - 1) * faint]
    return np.hstack([part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])


def neighbours(vectors: Matrix) -> Iterator[tuple[Indices, Indices]]:
    """Batches of pairs, among which those at a small angle are all but sure to be (Charikar 2002)."""
    if len(vectors) < 2:
        return
    centred = vectors - vectors.mean(axis=0)
    for planes in np.split(directions(vectors.shape[1], ORDERS * ORDER_BITS), ORDERS, axis=1):
        order = np.argsort((centred @ planes > 0) @ (1 << np.arange(ORDER_BITS)), kind="stable")
        for step in range(1, REACH + 1):
            yield order[:-step], order[step:]


@cache
def directions(length: int, count: int) -> Matrix:
    """Columns of ±1 at random. Model files rest on them, so they come from a hash, which no release will change."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"villi").digest(length * count // 8), np.uint8))
    return 2 * bits.reshape(length, count).astype(np.float32) - 1


def _detail_distance(ones: Array, others: Array) -> Array:
    both = ones["faint"] & others["faint"]
    common, opposed = (
        np.bitwise_count(bits).sum(axis=1, dtype=int) for bits in (both, both & (ones["rises"] ^ others["rises"]))
    )
    return 1 - (common - 2 * opposed) / np.maximum(common, FEWEST_SIGNS)


def _nth_nearest(pairs: Indices, distance: Array, count: int, rank: int) -> Array:
    """Each item's distance to its look-alike of that rank, or infinity where it has fewer."""
    items, distances = pairs.ravel(), np.repeat(distance, 2)
    counts, ranked = np.bincount(items, minlength=count), distances[np.lexsort([distances, items])]
    nth = np.full(count, np.inf)
    nth[counts >= rank] = ranked[(np.cumsum(counts) - counts + rank - 1)[counts >= rank]]
    return nth
