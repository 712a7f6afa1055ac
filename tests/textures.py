"""Small seeded images for tests."""

import numpy as np
from scipy import ndimage

from villi.data.masks import with_mask
from villi.data.pixels import as_pixels
from villi.descriptors.sample import Sample


def texture(shape=(64, 64), *, grain=1.5, seed=0):
    """Smooth uint8 noise with blobs about `grain` pixels in radius. Give a third side of 3 for colour."""
    noise = np.random.default_rng(seed).normal(size=shape)
    smooth = ndimage.gaussian_filter(noise, grain, axes=(0, 1))
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def disc(shape=(64, 64), radius=24):
    rows, columns = np.indices(shape[:2])
    return np.hypot(rows - (shape[0] - 1) / 2, columns - (shape[1] - 1) / 2) < radius


def sample(image, mask=None):
    return Sample(as_pixels(with_mask(image, mask)))
