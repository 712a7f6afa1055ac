import numpy as np
import pytest

from tests.gratings import weave
from villi.transforms.log_polar import log_polar


def polar(plane):
    return log_polar(plane[None].astype(np.float32))[0]


@pytest.mark.parametrize("shape", [(65, 65), (40, 91), (90, 33)])
def test_samples_lie_on_circles_round_the_centre(shape):
    side = min(shape)
    rows, columns = log_polar(np.indices(shape, np.float32), 2.0)
    places = columns - (shape[1] - 1) / 2 - 1j * (rows - (shape[0] - 1) / 2)
    expected = np.geomspace(2, (side - 1) / 2, side)[:, None] * np.exp(2j * np.pi * np.arange(side) / side)
    np.testing.assert_allclose(places, expected, atol=1e-3)


def test_a_turn_shifts_the_columns_and_a_zoom_the_rows():
    original = polar(weave(128))
    np.testing.assert_allclose(polar(weave(128, degrees=45)), np.roll(original, 16, axis=1), atol=0.03)
    np.testing.assert_allclose(polar(weave(128, zoom=63.5 ** (20 / 127)))[20:], original[:-20], atol=0.03)
