import numpy as np
import pytest
from scipy import ndimage

from villi.transforms.gaussian import cascade

SIGMAS = 0.7 * 2 ** (np.arange(8) / 2)  # each doubles the variance


def blurred(plane, sigmas=SIGMAS):
    planes = np.empty((len(sigmas) + 1, *plane.shape), np.float32)
    planes[0] = plane
    cascade(planes, sigmas)
    return planes[1:]


def test_a_blur_of_two_takes_every_second_point():
    impulse = np.zeros((15, 15))
    impulse[7, 7] = 2 * np.pi
    taps = np.zeros(15)
    taps[1::2] = np.exp(-0.5 * np.arange(-3, 4) ** 2)
    np.testing.assert_allclose(blurred(impulse, np.array([2.0]))[0], np.outer(taps, taps), atol=1e-3)


@pytest.mark.parametrize("shape", [(150, 133), (16, 40), (70, 16)])
def test_it_agrees_with_scipy_up_to_the_borders(shape):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), SIGMAS[0])
    for found, sigma in zip(blurred(plane), np.sqrt(np.cumsum(SIGMAS**2)), strict=True):
        expected = ndimage.gaussian_filter(plane, sigma)
        assert np.std(found - expected) < 0.02 * np.std(expected)


def test_a_flat_plane_stays_flat():
    np.testing.assert_allclose(blurred(np.full((20, 30), 0.3)), 0.3, rtol=1e-6)
