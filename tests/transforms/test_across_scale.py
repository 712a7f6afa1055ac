import cv2
import numpy as np
import pytest
from scipy import fft

from villi.transforms.across_scale import (
    cosine_transform,
    fourier_magnitudes,
    local_vectors,
    peak_levels,
    shifted_energy,
)


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("levels", [1, 5, 6, 12])
def test_the_transforms_agree_with_scipy(levels):
    curves = noise(3, levels, 37)
    np.testing.assert_allclose(cosine_transform(curves), fft.dct(curves, axis=1, norm="ortho"), atol=1e-6)
    expected = np.abs(fft.rfft(curves, axis=1, norm="ortho"))
    np.testing.assert_allclose(fourier_magnitudes(curves), expected, atol=1e-6)


def test_fourier_magnitudes_ignore_a_cyclic_shift():
    curves = noise(12, 9)
    np.testing.assert_allclose(fourier_magnitudes(np.roll(curves, 5, 0)), fourier_magnitudes(curves), atol=1e-6)


@pytest.mark.parametrize(
    "shapes", [[(101, 90), (71, 64), (13, 12), (2, 1), (1, 1)], [(3, 5000), (2, 77)], [(900, 7), (450, 4)]]
)
def test_local_vectors_agree_with_resizing_each_subband(shapes):
    pyramid, gains = [noise(3, 2, *shape) for shape in shapes], np.arange(1.0, len(shapes) + 1)
    expected = np.array([[[cv2.resize(band, shapes[0][::-1]) for band in own] for own in level] for level in pyramid])
    found = np.zeros_like(expected)
    for plane, rows, block in local_vectors(pyramid, gains):
        found[:, plane, :, rows] = block
    np.testing.assert_allclose(found, expected / gains.reshape(-1, 1, 1, 1, 1), atol=1e-4)


def test_a_peak_worked_on_paper():
    block = np.sqrt(np.float32([[3, 0], [3, 0], [0, 0], [4, 0], [0, 0], [3, 0]]))[:, None]
    assert peak_levels(block, np.float32([1, 0, 0, 0, 0, 0])).tolist() == [3, 0]
    assert peak_levels(block, np.float32([1, 0.5, 0, 0, 0, 0.5])).tolist() == [0, 0]


def test_shifted_energy_agrees_with_turning_each_place():
    block, mask = noise(12, 6, 301), noise(12)
    energy = np.square(block).sum(axis=1)
    firsts = np.argmax([np.roll(mask, level) @ energy for level in range(12)], axis=0)
    np.testing.assert_array_equal(peak_levels(block, mask), firsts)
    expected = sum(np.roll(block[..., place] ** 2, -first, axis=0) for place, first in enumerate(firsts))
    np.testing.assert_allclose(shifted_energy(block, firsts), expected, rtol=1e-5)
