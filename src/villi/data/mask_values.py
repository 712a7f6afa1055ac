"""The values that were painted in a mask, without the blends that smoothing and JPEG add at their edges."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Indices
from villi.data.legends import as_colour
from villi.data.mask_files import Stored
from villi.errors import VilliError

SMALL_NUMBER = 32  # values up to this number classes; nobody paints in so dark a grey
FIRST_NUMBERS = 8  # a few classes have numbers up to this, however little they cover
TRACE = 0.05  # of the white area
SOLID_SHARE = 0.25  # of a painted value's pixels have only its like around them, as in a square of 4×4 px
FEWEST_BLENDS = 4  # that show noise or smoothing, rather than a thin line or two
NOISE = 1 / 8  # of the brightest value: JPEG moves a flat colour by less
BLACK, WHITE = "#000000", "#ffffff"


@dataclass(frozen=True)
class Value:
    number: int | None  # a grey level, or an index into the palette
    colour: str
    transparent: bool = False

    def __str__(self) -> str:
        return self.colour if self.number is None else str(self.number)


def painted(mask: Stored, named: Collection[str]) -> tuple[Indices, list[Value]]:
    """The values, and the place of each pixel's among them. Those that are `named` are never taken for blends."""
    if mask.palette is not None:
        places, numbers = _distinct(mask.samples[..., 0])
        if not _is_noisy(_blends(places, len(numbers))):
            return places, [
                Value(number, as_colour(colour[:3]), not colour[3])
                for number, colour in zip(numbers.tolist(), mask.palette[numbers].tolist(), strict=True)
            ]
    samples = _opaque(_whole(mask.samples if mask.palette is None else mask.palette[mask.samples[..., 0]]))
    if all(np.array_equal(samples[..., 0], other) for other in np.moveaxis(samples, 2, 0)[1:]):
        places, numbers = _distinct(samples[..., 0])
        points = numbers[:, None].astype(np.int64)
        if not mask.lossy and numbers[-1] <= SMALL_NUMBER:
            return places, list(map(_value, points))
    else:
        red, green, blue = np.moveaxis(samples >> 8 if samples.max() > 255 else samples, 2, 0).astype(np.int32)
        places, packed = _distinct(red << 16 | green << 8 | blue)
        points = packed[:, None] >> [16, 8, 0] & 255
    if len(points) > 2 or mask.lossy:
        points, nearest = np.unique(_unblended(places, points, named, mask.lossy), axis=0, return_inverse=True)
        places = nearest[places]
    return places, list(map(_value, points))


def _value(point: Array) -> Value:
    channels = point.tolist()
    return Value(None, as_colour(channels)) if len(channels) == 3 else Value(channels[0], as_colour(channels * 3))


def _whole(samples: Array) -> Array:
    """Floats are numbers, or levels of 8 bits, or else probabilities."""
    if samples.dtype.kind not in "buif" or not samples.size or not np.isfinite(samples).all():
        raise VilliError("the mask must hold booleans or finite numbers")
    if samples.dtype.kind != "f":
        return samples.view(np.uint8) if samples.dtype.kind == "b" else samples
    for white in (1, 255):
        levels = np.rint(scaled := samples * np.float32(white))
        if np.allclose(levels, scaled, rtol=1e-6, atol=0):
            return levels.astype(np.int64)
    return (samples > samples.max() / 2) * np.uint8(255)


def _opaque(samples: Array) -> Array:
    """Without alpha: what is transparent is black."""
    if samples.shape[2] not in (2, 4):
        return samples
    colour, opaque = samples[..., :-1], samples[..., -1:] > samples[..., -1].max() // 2
    if not opaque.all() and not (colour * opaque).any():
        return opaque * np.uint8(255)  # painted in black on a transparent layer
    return colour * opaque


def _distinct(plane: Array) -> tuple[Indices, Array]:
    """As `numpy.unique`, but a mask has far fewer runs to sort than pixels."""
    flat = plane.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    values, places = np.unique(flat[starts], return_inverse=True)
    return np.repeat(places, np.diff(starts, append=flat.size)).reshape(plane.shape), values


def _blends(places: Indices, count: int) -> Array:
    """Which values occur only in thin lines and specks."""
    solid = cv2.morphologyEx(places.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    return np.bincount(places[solid], minlength=count) < SOLID_SHARE * np.bincount(places.ravel())


def _is_noisy(blends: Array) -> bool:
    return blends.sum() >= max(FEWEST_BLENDS, len(blends) / 2)


def _is_smudged(levels: Array, areas: Array) -> bool:
    """Whether a mask in black and white keeps a trace of its frame's dark border, as CVC-ClinicDB's do."""
    dark = (levels > FIRST_NUMBERS) & (levels <= SMALL_NUMBER)
    return levels[~dark].tolist() == [0, 255] and areas[dark].sum() < TRACE * areas[-1]


def _unblended(places: Indices, points: Array, named: Collection[str], lossy: bool) -> Array:
    """Each grey level or colour, moved to the nearest that was painted. Under noise, those close together are one."""
    blends, grey = _blends(places, len(points)), points.shape[1] == 1
    areas = np.bincount(places.ravel())
    noisy = lossy or _is_noisy(blends) or (grey and _is_smudged(points[:, 0], areas))
    reach = NOISE * points.max() * np.sqrt(points.shape[1]) if noisy else 0
    commonest = np.argsort(-areas, kind="stable")
    brightness = points.sum(axis=1)
    ends = [brightness.argmin(), brightness.argmax()] if grey or (~blends).sum() < 2 else []
    found = points[[*commonest[~blends[commonest]], *ends]]
    if grey:
        known = [[int(value)] for value in [*named, "0", "255"] if value.isdecimal()]
    else:
        known = [list(bytes.fromhex(value[1:])) for value in [*named, BLACK, WHITE] if _is_colour(value)]
    near = [point for point in known if np.linalg.norm((found if reach else points) - point, axis=1).min() <= reach]
    moved, distance, anchors = points.copy(), np.full(len(points), np.inf), np.empty((0, points.shape[1]))
    for anchor in [*near, *found]:
        if np.linalg.norm(anchors - anchor, axis=1).min(initial=np.inf) > reach:
            anchors, away = np.vstack([anchors, anchor]), np.linalg.norm(points - anchor, axis=1)
            moved[away < distance], distance = anchor, np.minimum(away, distance)
    return moved


def _is_colour(value: str) -> bool:
    return len(value) == len(BLACK) and value[0] == "#" and not value[1:].strip("0123456789abcdef")
