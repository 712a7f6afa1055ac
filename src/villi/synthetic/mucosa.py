"""The surface of duodenal mucosa, from tall villi to the flat mosaic of total atrophy.

Lengths are in villus widths, and `unit` is that width in pixels. Atrophy runs from 0 to 1.
"""

import cv2
import numpy as np
from numpy.random import Generator

from villi.arrays import Array, Plane

LAYERS = 5  # villi are painted in this many rounds, so that later ones lie across earlier ones
FINEST_UNIT = 9.0  # pixels; narrower villi are painted at this width and then shrunk
PIT_SPACING = 1.15
MOSAIC_SPACING = 5.5


def noise(rng: Generator, shape: tuple[int, ...], wavelength: float) -> Plane:
    """Smooth noise of about unit variance, whose bumps are about `wavelength` pixels apart."""
    step = max(wavelength / 2, 1.0)
    coarse = rng.standard_normal([int(side / step) + 3 for side in shape], np.float32)
    fine = cv2.resize(coarse, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
    return fine[: shape[0], : shape[1]]


def blur(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)


def ramp(values: Array, low: float, high: float) -> Array:
    """0 up to `low`, rising evenly to 1 at `high`."""
    return np.clip((values - low) / (high - low), 0, 1)


def relief(rng: Generator, atrophy: Plane, unit: float, sway: float) -> Plane:
    """The height of the surface about its mean. `sway` is how far the villi lean over, about 1."""
    height, width = atrophy.shape
    zoom = max(1.0, FINEST_UNIT / unit)
    atrophy, unit = cv2.resize(atrophy, None, fx=zoom, fy=zoom), unit * zoom
    shape = atrophy.shape
    surface = (
        (1 - ramp(atrophy, 0.1, 0.85)) * _villi(rng, atrophy, unit, sway)
        + 0.5 * (ramp(atrophy, 0.15, 0.55) - 0.85 * ramp(atrophy, 0.6, 0.95)) * _ridges(rng, shape, unit)
        - 0.55 * ramp(atrophy, 0.45, 0.9) * _pits(rng, shape, unit)
        - 0.8 * ramp(atrophy, 0.6, 1.0) * _grooves(rng, shape, unit)
    )
    columns, rows = (at + 0.16 * unit * noise(rng, shape, 3 * unit) for at in np.indices(shape, np.float32)[::-1])
    surface = cv2.remap(surface, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(surface, (width, height), interpolation=cv2.INTER_AREA)


def _villi(rng: Generator, atrophy: Plane, unit: float, sway: float) -> Plane:
    """Fingers that lean with the current, each with a pale rim and a core of capillaries."""
    roots = _scatter(rng, atrophy.shape, 1.12 * unit, jitter=0.3)
    at = roots[:, 1].astype(int), roots[:, 0].astype(int)
    current = rng.uniform(0, np.pi) + 0.6 * noise(rng, atrophy.shape, 16 * unit)[at]
    angle = current + rng.normal(0, 0.3, len(roots))
    length = unit * sway * (1.5 - 1.5 * atrophy[at]) * rng.uniform(0.3, 1.3, len(roots))
    reach = np.column_stack([np.cos(angle), np.sin(angle)]) * length[:, None] / 2
    strokes = np.stack([roots - reach, roots + reach], axis=1).astype(np.int32)
    canvas = np.full(atrophy.shape, 50, np.uint8)
    for depth, layer in enumerate(np.array_split(rng.permutation(strokes), LAYERS)):
        girth = unit * rng.uniform(0.85, 1.1)
        for share, level in ((1.12, 40), (0.85, 185), (0.35, 150)):
            cv2.polylines(canvas, layer, False, level + 12 * depth, max(1, round(share * girth)))
    return _centred(blur(canvas.astype(np.float32) / 128, 0.11 * unit))


def _ridges(rng: Generator, shape: tuple[int, ...], unit: float) -> Plane:
    """Blunted villi fuse into winding ridges: the zero lines of band-pass noise are their furrows."""
    waves = noise(rng, shape, 1.8 * unit)
    waves = blur(waves, 0.35 * unit) - blur(waves, 0.8 * unit)
    return _centred(np.tanh(1.6 * np.abs(waves) / waves.std()))


def _pits(rng: Generator, shape: tuple[int, ...], unit: float) -> Plane:
    """The mouths of the crypts, which show once the villi are gone."""
    distance = _distance_to(_scatter(rng, shape, PIT_SPACING * unit, jitter=0.24), shape)[0]
    return _centred(np.exp(-np.square(distance / (0.27 * unit))) * (1 + 0.3 * noise(rng, shape, 3 * unit)))


def _grooves(rng: Generator, shape: tuple[int, ...], unit: float) -> Plane:
    """The cracks of the mosaic: the borders between scattered centres, fading here and there."""
    tiles = _distance_to(_scatter(rng, shape, MOSAIC_SPACING * unit, jitter=0.3), shape)[1]
    borders = cv2.morphologyEx(tiles.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    grooves = blur(borders.astype(np.float32), 0.27 * unit) * (0.34 * unit)
    return _centred(grooves * ramp(noise(rng, shape, 8 * unit), -1.8, 0.8))


def _scatter(rng: Generator, shape: tuple[int, ...], spacing: float, jitter: float) -> Array:
    """N×2 points (x, y) that cover the plane evenly: a shaken honeycomb at any angle."""
    size = np.array(shape[::-1])
    steps = np.arange(-(reach := int(np.hypot(*size) / spacing) + 1), reach + 1)
    lattice = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * np.exp(1j * rng.uniform(0, np.pi))
    points = np.column_stack([lattice.real, lattice.imag]) + rng.random(2)
    points = (points + rng.normal(0, jitter, points.shape)) * spacing + size / 2
    return points[((points >= 0) & (points < size)).all(axis=1)]


def _distance_to(points: Array, shape: tuple[int, ...]) -> tuple[Plane, Array]:
    """For each pixel, the distance to the nearest point and that point's number."""
    others = np.ones(shape, np.uint8)
    others[points[:, 1].astype(int), points[:, 0].astype(int)] = 0
    distance, nearest = cv2.distanceTransformWithLabels(others, cv2.DIST_L2, 5)
    return np.minimum(distance, max(shape)), nearest


def _centred(plane: Array) -> Plane:
    """Without its mean, so that a grade does not show in the mean colour."""
    return plane - np.float32(plane.mean())
