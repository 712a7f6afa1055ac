import numpy as np
import pytest
from scipy import ndimage

from tests.shapes import gaussian_blob
from villi.transforms.scale_space import blob_response, laplacian_maxima, peaks, second_moments

NOISE = np.random.default_rng(0).random((3, 37, 50), np.float32)


@pytest.mark.parametrize("sigma", [1.5, 2.0, 3.0])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_gaussian_blob_peaks_at_its_own_scale_with_half_its_height(sigma, sign):
    sigmas = 1.04 ** np.arange(35)
    found = laplacian_maxima(sign * gaussian_blob(sigma, sigma), sigmas, 0.2)
    [(scale, _, centres, responses)] = found
    assert scale == pytest.approx(sigma, rel=0.05)
    assert centres.tolist() == [32 * 65 + 32]
    assert responses == pytest.approx([0.5], rel=0.06)


def test_peaks_agree_with_scipy():
    expected = (NOISE[1] == ndimage.maximum_filter(NOISE, 3)[1]) & (NOISE[1] > 0.95)
    expected[[0, -1]] = expected[:, [0, -1]] = False
    assert expected.sum() > 20
    np.testing.assert_array_equal(peaks(*NOISE, 0.95), np.flatnonzero(expected))


def test_the_response_and_the_moments_agree_with_scipy():
    plane = NOISE[0]
    np.testing.assert_allclose(blob_response(plane, 2), 4 * np.abs(ndimage.laplace(plane)), atol=1e-5)
    down, across = (ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis) for axis in (0, 1))
    products = np.stack([across * across, across * down, down * down])
    expected = ndimage.gaussian_filter(products, 2.5, truncate=3, axes=(1, 2))
    np.testing.assert_allclose(second_moments(plane, 2.5), expected, atol=1e-6)
