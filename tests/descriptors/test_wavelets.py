"""The whole wavelet family."""

from importlib.util import find_spec
from itertools import product

import cv2
import numpy as np
import pytest
from scipy import fft

from benchmarks import dtcwt_package
from tests.gratings import checkerboard, grating, weave
from tests.textures import disc, sample, texture
from villi.descriptors import wavelets
from villi.descriptors.registry import create
from villi.descriptors.slide_matching import slide
from villi.errors import VilliError

LENGTHS = {
    "dtcwt": 216,
    "d3tcwt": 432,
    "dtcwt-dct": 216,
    "d3tcwt-dct": 432,
    "dtcwt-dft": 144,
    "d3tcwt-dft": 252,
    "d3tcwt-dct-local": 432,
    "d3tcwt-dft-local": 252,
    "cyclic-shift": 216,
    "dominant-scale": 216,
    "dominant-scale-steerable": 216,
    "slide-matching": 66,
    "slide-matching-oriented": 396,
    "slide-matching-gabor": 66,
    "log-polar": 216,
    "log-polar-packets": 384,
}
POLAR = ["log-polar", "log-polar-packets"]
COLOUR = texture((70, 90, 3))


def features(name, image, mask=None, **parameters):
    return create(name, **parameters).measure(sample(image, mask))


def distances(name, images):
    distance = create(name).distance
    warped = distance.warp(np.array([features(name, image) for image in images]))
    return np.sqrt(distance.between(warped, warped))


def change(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("name", "length"), LENGTHS.items())
def test_lengths(name, length):
    assert features(name, COLOUR).shape == (length,)


@pytest.mark.parametrize("name", LENGTHS)
def test_each_parameter_works_at_its_limits(name):
    for key, option in create(name).options().items():
        for limit in option.within:
            method = create(name, **{key: limit})
            found = method.measure(sample(texture((32, 33))))
            assert found.shape == (len(method.feature_names()),)
            assert np.isfinite(method.distance.warp(found[None])).all()


def test_dtcwt_agrees_with_the_dtcwt_package(require):
    require(find_spec("dtcwt"), "needs the dtcwt package: uv sync --group peers")
    images = [texture((*shape, 3), grain=0.8) for shape in [(128, 128), (101, 98), (33, 400), (75, 51), (32, 32)]]
    expected = dtcwt_package.measure(images)
    np.testing.assert_allclose([features("dtcwt", image) for image in images], expected, rtol=1e-5, atol=1e-5)


def test_names_say_which_subband_answers():
    image = np.full((128, 128, 3), 0.5)
    image[..., 1] = grating((128, 128), 11, 105)[0]
    assert create("dtcwt").feature_names()[features("dtcwt", image).argmax()] == "green_level3_105deg_mean"


def test_the_added_levels_are_those_of_the_image_half_an_octave_smaller():
    both = features("d3tcwt", COLOUR).reshape(3, 6, 2, -1)
    smaller = cv2.resize(COLOUR / 255, (64, 49))
    np.testing.assert_array_equal(both[:, :, 0].ravel(), features("dtcwt", COLOUR))
    np.testing.assert_allclose(both[:, :, 1].ravel(), features("dtcwt", smaller), atol=1e-4)


def test_one_transform_serves_all_that_can_share_it(monkeypatch):
    sizes, transform = [], wavelets.subband_magnitudes
    monkeypatch.setattr(
        wavelets, "subband_magnitudes", lambda *given: sizes.append(given[0].shape) or transform(*given)
    )
    shared = sample(COLOUR)
    together = [create(name).measure(shared) for name in LENGTHS]
    assert sorted(sizes) == [(3, 49, 64), (3, 70, 90)]
    for name, found in zip(LENGTHS, together, strict=True):
        np.testing.assert_array_equal(found, features(name, COLOUR))


@pytest.mark.parametrize("name", [name for name in LENGTHS if name != "log-polar-packets"])
def test_features_ignore_brightness_and_follow_contrast(name):
    levels = COLOUR * np.uint16(100)
    assert change(features(name, 2 * levels + 5000) / 2, features(name, levels)) < 1e-3


@pytest.mark.parametrize("name", [name for name in LENGTHS if name not in POLAR])
def test_only_the_inside_of_a_mask_is_pooled(name):
    """The filled hole is smooth, and would dilute the statistics."""
    image, ring = texture((256, 256), grain=0.7), ~disc((256, 256), 90)
    options = create(name).options()
    shallow = {"levels": 2} if "levels" in options else {}
    whole, masked = (features(name, image, mask, **shallow) for mask in (None, ring))
    diluted = create(name, **shallow).measure(sample(sample(image, ring).levels))
    assert change(masked, whole) < 0.75 * change(diluted, whole)


@pytest.mark.parametrize("name", POLAR)
def test_a_mask_follows_the_image_into_polar_coordinates(name):
    image, ring = texture((256, 256), grain=0.7), ~disc((256, 256), 90)
    masked, diluted = features(name, image, ring), features(name, sample(image, ring).levels)
    assert np.median((masked / diluted)[:36:2]) > 3


@pytest.mark.parametrize("parent", ["dtcwt", "d3tcwt"])
def test_global_transforms_run_across_the_levels(parent):
    curves = features(parent, COLOUR).reshape(3, 6, -1, 12) / 2.0 ** np.arange(6)[:, None, None]
    curves = curves.reshape(3, -1, 12)
    cosine, fourier = fft.dct(curves, axis=1, norm="ortho"), np.abs(fft.rfft(curves, axis=1, norm="ortho"))
    np.testing.assert_allclose(features(f"{parent}-dct", COLOUR), cosine.ravel(), atol=1e-7)
    np.testing.assert_allclose(features(f"{parent}-dft", COLOUR), fourier.ravel(), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "parent"), [("dtcwt-dct", "dtcwt"), ("d3tcwt-dct", "d3tcwt"), ("d3tcwt-dct-local", "d3tcwt-dct")]
)
def test_cosine_methods_rank_neighbours_unlike_their_parents(name, parent):
    images = [texture(grain=grain, seed=seed) for grain in (1, 1.3, 2) for seed in range(3)]
    assert (distances(name, images).argsort() != distances(parent, images).argsort()).any()


def test_local_methods_follow_their_formulas():
    image = texture((200, 130))  # more than one block
    bands = [level[0] / 2 ** (index // 2) for index, level in enumerate(create("d3tcwt").pyramid(sample(image)))]
    local = np.array([[cv2.resize(band, (65, 100)).ravel() for band in level] for level in bands], float)
    for name, transform in ("d3tcwt-dct-local", fft.dct), ("d3tcwt-dft-local", fft.rfft):
        magnitudes = np.abs(transform(local, axis=0, norm="ortho"))
        expected = np.stack([magnitudes.mean(axis=2), magnitudes.std(axis=2)], axis=2)
        np.testing.assert_allclose(features(name, image), np.tile(expected.ravel(), 3), rtol=1e-4)

    mask = np.exp(-0.5 * (np.fft.fftfreq(12, 1 / 12) / 3) ** 2)
    firsts = np.argmax([np.roll(mask, level) @ (local**2).sum(axis=1) for level in range(12)], axis=0)
    shifted = np.take_along_axis(local, (np.arange(12)[:, None, None] + firsts) % 12, axis=0)
    rayleigh = np.sqrt((shifted**2).mean(axis=2) / 2)
    np.testing.assert_allclose(features("cyclic-shift", image), np.tile(rayleigh.ravel(), 3), rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "zoom"), [("dtcwt-dft", 2), *product(["d3tcwt-dft", "d3tcwt-dft-local", "cyclic-shift"], [np.sqrt(2), 2])]
)
def test_a_zoom_hardly_moves_the_methods_that_ignore_cyclic_shifts(name, zoom):
    far, near = weave(256), weave(round(256 * zoom), zoom)
    assert change(features("d3tcwt", near), features("d3tcwt", far)) > 0.5
    assert change(features(name, near), features(name, far)) < 0.1


@pytest.mark.parametrize("name", ["dominant-scale", "dominant-scale-steerable"])
def test_a_doubled_checkerboard_keeps_its_order_of_levels_at_twice_the_gain(name):
    small, large = features(name, checkerboard(192, 6)), features(name, checkerboard(384, 12))
    assert small.reshape(3, 6, 6, 2)[0, :, :, 0].sum(axis=1).argmax() == 0
    assert change(large / 2, small) < 0.15


def test_sliding_worked_on_paper():
    rising = np.tile(np.arange(11.0), 3)[None]
    references = np.concatenate([rising + step for step in (-3, -2, -1, 0, 0.5, 1, 2, 4)])
    assert slide(rising, references).tolist() == [[12, 0, 0, 0, 3, 0, 0, 48]]


@pytest.mark.parametrize("name", ["slide-matching", "slide-matching-oriented", "slide-matching-gabor"])
@pytest.mark.parametrize("zoom", [np.sqrt(2), 2])
def test_slide_matching_finds_the_zoom(name, zoom):
    far, near = weave(256), weave(round(256 * zoom), zoom)
    query, reference = (create(name).distance.warp(features(name, image)[None]) for image in (near, far))
    unslid = np.linalg.norm((query - reference).reshape(3, 11, -1)[:, 2:9:2])
    assert distances(name, [near, far])[0, 1] < 0.3 * unslid


def test_slide_matching_has_no_levels_to_set():
    with pytest.raises(VilliError, match="no parameter 'levels'"):
        create("slide-matching", levels=4)


@pytest.mark.parametrize("name", ["slide-matching", "slide-matching-gabor"])
def test_summed_orientations_ignore_a_quarter_turn(name):
    image = grating((128, 128), 9, 20)[0]
    assert change(features(name, np.rot90(image)), features(name, image)) < 0.02


@pytest.mark.parametrize(("name", "limit"), [("log-polar", 0.3), ("log-polar-packets", 1e-3)])
def test_log_polar_methods_hardly_notice_a_turn(name, limit):
    stripes = grating((128, 128), 9, 20)[0] / 2 + weave(128) / 2
    images = [stripes, np.rot90(stripes)]
    assert distances(name, images)[0, 1] < limit * distances("dtcwt", images)[0, 1]


@pytest.mark.parametrize("name", POLAR)
def test_log_polar_methods_hardly_notice_a_zoom_that_keeps_the_texture_in_view(name):
    radius = np.hypot(*np.indices((256, 256)) - 127.5)
    images = [
        0.5 + (weave(256, zoom) - 0.5) * np.exp(-((np.log(radius / (30 * zoom)) / 0.4) ** 2)) for zoom in (1, 1.5)
    ]
    assert distances(name, images)[0, 1] < 0.2 * distances("dtcwt", images)[0, 1]
