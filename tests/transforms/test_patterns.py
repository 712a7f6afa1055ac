import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import local_binary_pattern

from tests.textures import sample, texture
from villi.transforms.patterns import (
    margin,
    pattern_codes,
    uniform_bins,
    uniform_count,
    uniform_histogram,
    uniform_names,
)


def plain_rises(grey, radius, neighbours):
    """Each neighbour minus its centre, from the formula."""
    edge = margin(radius)
    rows, columns = np.indices(grey.shape)[:, edge:-edge, edge:-edge]
    angles = 2 * np.pi * np.arange(neighbours)[:, None, None] / neighbours
    points = [rows - radius * np.sin(angles), columns + radius * np.cos(angles)]
    return ndimage.map_coordinates(grey.astype(float), points, order=1, mode="nearest") - grey[rows, columns]


def test_a_code_worked_on_paper():
    grey = np.array([[0, 9, 0], [0, 5, 5], [0, 0, 0]], np.uint16)
    assert pattern_codes(grey, neighbours=4).tolist() == [[0b0011]]
    assert pattern_codes(grey, neighbours=4, threshold=4).tolist() == [[0b0010]]
    assert pattern_codes(grey, neighbours=4, threshold=5, below=True).tolist() == [[0b1100]]


@pytest.mark.parametrize(("radius", "neighbours"), [(1, 8), (1.5, 12), (2, 16), (3, 24)])
def test_codes_agree_with_scikit_image_away_from_ties(radius, neighbours):
    image = texture((101, 98))
    grey, edge = sample(image).grey_levels, margin(radius)
    clear = np.abs(plain_rises(grey, radius, neighbours)).min(axis=0) > 2
    theirs = local_binary_pattern(image, neighbours, radius)[edge:-edge, edge:-edge]
    assert clear.mean() > 0.7
    np.testing.assert_array_equal(pattern_codes(grey, radius=radius, neighbours=neighbours)[clear], theirs[clear])


@given(
    shape=st.tuples(st.integers(32, 70), st.integers(32, 70)),
    radius=st.floats(0.5, 15),
    neighbours=st.integers(2, 32),
    threshold=st.integers(0, 30000),
    below=st.booleans(),
)
def test_bits_follow_the_formula_over_the_full_range(shape, radius, neighbours, threshold, below):
    grey = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    excess = plain_rises(grey, radius, neighbours) * (-1 if below else 1) - threshold
    codes = pattern_codes(grey, radius=radius, neighbours=neighbours, threshold=threshold, below=below)
    bits = (codes >> np.arange(neighbours)[:, None, None]) & 1
    clear = np.abs(excess) > 8
    np.testing.assert_array_equal(bits[clear], excess[clear] > 0)


def test_flat_floats_tie_at_every_level():
    for level in range(256):
        assert (pattern_codes(sample(np.full((32, 32), level / 255)).grey_levels) == 255).all()


@pytest.mark.parametrize("neighbours", [2, 8, 32])
def test_each_run_of_bits_has_its_named_bin(neighbours):
    full = 2**neighbours - 1
    runs = {
        f"run{length}_from{start}": sum(1 << (start + i) % neighbours for i in range(length))
        for length in range(1, neighbours)
        for start in range(neighbours)
    }
    codes = {"none": 0, **runs, "all": full}
    names = uniform_names(neighbours)
    assert [names[i] for i in uniform_bins(np.array([*codes.values()], np.uint32), neighbours)] == [*codes]
    assert len(names) == uniform_count(neighbours)


def test_198_of_the_256_codes_are_not_uniform():
    shares = uniform_histogram(np.arange(256, dtype=np.uint32).reshape(16, 16), 8)
    assert (shares * 256).tolist() == [1] * 58 + [198]


def test_a_quarter_turn_moves_the_bits_by_two():
    grey = sample(texture((40, 51))).grey_levels
    codes = np.rot90(pattern_codes(grey))
    np.testing.assert_array_equal(pattern_codes(np.rot90(grey).copy()), (codes << 2 | codes >> 6) & 255)
