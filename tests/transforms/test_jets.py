import numpy as np
import pytest
from scipy import ndimage

from tests.textures import texture
from villi.transforms.jets import MARGIN, SIGMAS, bands, counted_points, gaussian_jets

ORDERS = [(0, 1), (1, 0), (0, 2), (1, 1), (2, 0)]  # x, y, xx, xy, yy, as orders down and across


def derivatives(plane):
    """Levels × ORDERS × the grid, by applying the filters plainly."""
    jets = gaussian_jets(np.ascontiguousarray(plane, np.float32))
    found = np.zeros((len(SIGMAS), len(ORDERS), *jets.planes.shape[1:]))
    for level, source, (down, across) in zip(jets.levels, jets.sources, jets.taps, strict=True):
        for index, (row, column) in enumerate(ORDERS):
            taps = np.outer(down[row], across[column])
            found[level, index] += ndimage.correlate(jets.planes[source].astype(float), taps)
    return found[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


@pytest.mark.parametrize("shape", [(120, 120), (121, 120), (120, 121)])
def test_a_quadric_gives_its_own_derivatives_on_a_centred_grid(shape):
    y, x = (np.indices(shape).T - (np.array(shape) - 1) / 2).T
    found = derivatives((3 * x * x + 2 * x * y - y * y + 40 * x) / 1000)[:7, :, 29:31, 29:31]
    y, x = 2 * np.indices((2, 2)) - 1  # the four middle points lie a pixel from the centre
    for sigma, jet in zip(SIGMAS, found, strict=False):
        np.testing.assert_allclose(1000 * jet[:2] / sigma, [6 * x + 2 * y + 40, 2 * x - 2 * y], atol=0.02)
        np.testing.assert_allclose(1000 * jet[2:].mean(axis=(1, 2)) / sigma**2, [6, 2, -2], atol=0.02)


def test_it_agrees_with_scipy():
    plane = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(301, 301)), 1)
    middle = np.s_[55:95, 55:95]
    for sigma, jet in zip(SIGMAS, derivatives(plane), strict=True):
        for order, found in zip(ORDERS, jet, strict=True):
            expected = sigma ** sum(order) * ndimage.gaussian_filter(plane, sigma, order, truncate=6)[1::2, 1::2]
            assert np.std(found[middle] - expected[middle]) < 0.12 * np.sqrt(np.mean(expected[middle] ** 2))


def test_a_band_is_a_scaled_laplacian():
    y, x = np.indices((61, 61), np.float32) - 30
    found = bands((x * x + y * y) / 4, 6)  # its Laplacian is 1
    np.testing.assert_allclose(found[1:, 30, 30], (SIGMAS[3:8] / 2) ** 2, rtol=0.12)


@pytest.mark.parametrize("shape", [(40, 40), (41, 38), (33, 47)])
def test_the_counted_points_turn_with_the_mask(shape):
    inside = texture(shape) > 170
    counted = counted_points(shape, inside)
    assert counted.shape == counted_points(shape, None).shape == (shape[0] // 2, shape[1] // 2)
    assert 0 < counted.mean() < 1
    turned = np.rot90(inside).copy()
    np.testing.assert_array_equal(counted_points(turned.shape, turned), np.rot90(counted))
