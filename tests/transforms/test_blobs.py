import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests.textures import texture
from villi.transforms.blobs import blob_statistics


def plain_statistics(binary):
    labels, count = ndimage.label(binary)
    total = 0
    for place in ndimage.value_indices(labels, ignore_value=0).values():
        points = np.transpose(place)
        total += np.linalg.norm(points - points.mean(axis=0), axis=1).max() * np.sqrt(len(points))
    return count, total / max(binary.sum(), 1)


def test_a_square_a_bar_and_two_pixels_that_meet_at_a_corner():
    plane = np.zeros((9, 12))
    plane[1:4, 1:4] = plane[6, 2:6] = plane[1, 8] = plane[2, 9] = 1
    ((counts, compactness),) = blob_statistics(plane[None], [0.5, 2], np.ones(plane.shape, bool))
    assert counts.tolist() == [[4, 1], [0, 1]]
    np.testing.assert_allclose(compactness[:, 0], [(9 * np.sqrt(2) / 3 + 4 * 1.5 / 2) / 15, 0])


@pytest.mark.parametrize("shape", [(64, 33), (65, 32)])
def test_every_pixel_of_a_checkerboard_is_a_blob(shape):
    ((counts, compactness),) = blob_statistics(np.indices(shape).sum(axis=0)[None] % 2, [0.5], np.ones(shape, bool))
    assert counts.sum() == shape[0] * shape[1]
    assert not compactness.any()


@given(
    height=st.sampled_from([1, 31, 63, 64, 65, 128, 130]),
    width=st.integers(2, 24),
    grain=st.sampled_from([0, 0.7, 3]),
    masked=st.booleans(),
    seed=st.integers(0, 99),
)
def test_blobs_agree_with_scipy(height, width, grain, masked, seed):
    plane, thresholds = texture((height, width), grain=grain, seed=seed), [90, 128, 140]
    inside = texture((height, width), seed=seed + 1) > (100 if masked else -1)
    expected = [[plain_statistics(side & inside) for side in (plane > t, plane <= t)] for t in thresholds]
    (found,) = blob_statistics(plane[None], thresholds, inside)
    np.testing.assert_allclose(np.stack(found, axis=-1), expected, atol=1e-9)
