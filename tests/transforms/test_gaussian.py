import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from villi.transforms.gaussian import gaussian_blur, laplacian, mirrored, separable_filter, small_filter


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3), (5, 16), (33, 70), (20, 149)])
@pytest.mark.parametrize("sigma", [0, 0.3, 1, 2.5, 11, 90])
def test_any_blur_of_any_size_agrees_with_scipy(shape, sigma):
    plane = noise(shape)
    np.testing.assert_allclose(gaussian_blur(plane, sigma), ndimage.gaussian_filter(plane, sigma), atol=2e-6)


@given(st.tuples(*[st.integers(1, 30)] * 4))
def test_filters_of_any_length_correlate_as_scipy_does(sizes):
    plane, down, across = noise(sizes[:2]), noise(sizes[2]), noise(sizes[3]) - 0.5
    expected = ndimage.correlate1d(ndimage.correlate1d(plane, down, 0), across, 1)
    np.testing.assert_allclose(separable_filter(plane, down, across), expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5, 7), (3, 2, 40, 2100)])
def test_each_plane_of_a_stack_is_filtered_alone(shape):
    planes, taps = noise(shape), noise((3, 3))
    expected = ndimage.correlate(planes, taps.reshape((1,) * (len(shape) - 2) + (3, 3)))
    np.testing.assert_allclose(small_filter(planes, taps), expected, atol=1e-5)
    np.testing.assert_allclose(gaussian_blur(planes, 2), ndimage.gaussian_filter(planes, 2, axes=(-2, -1)), atol=2e-6)


@pytest.mark.parametrize("margin", [0, 2, 11])
def test_mirroring_agrees_with_numpy_past_the_plane_s_size(margin):
    plane = noise((4, 7))
    np.testing.assert_array_equal(mirrored(plane, margin), np.pad(plane, margin, "symmetric"))


def test_the_laplacian_agrees_with_scipy():
    plane = noise((9, 14))
    np.testing.assert_allclose(laplacian(plane, 3), 3 * ndimage.laplace(plane), atol=1e-5)
