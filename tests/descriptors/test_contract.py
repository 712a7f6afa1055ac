"""What every registered method must do, whatever it measures."""

import numpy as np
import pytest

from tests.textures import disc, sample, texture
from villi.data.pixels import as_pixels
from villi.descriptors.extractor import Extractor, extract_all
from villi.descriptors.method import DirectMethod
from villi.descriptors.registry import create, method_names, parse_recipe

pytestmark = pytest.mark.filterwarnings("error")

GREY = texture()
COLOUR = texture((64, 64, 3))


@pytest.fixture(params=method_names("all"))
def method(request):
    return create(request.param)


def features(method, image, mask=None):
    """What the method makes of one image, before anything is learned."""
    if isinstance(method, DirectMethod):
        return method.measure(sample(image, mask))
    points = np.concatenate([np.array(block) for block in method.local_features(sample(image, mask))])
    assert points.dtype == np.float32
    assert len(points)
    return np.concatenate([points.mean(axis=0), points.std(axis=0)])


def test_it_describes_itself(method):
    assert method.family != "custom"
    assert method.source
    assert method.__doc__.splitlines()[0].endswith(".")
    assert parse_recipe(str(method)) == (method,)


def test_each_feature_has_its_own_name(method):
    if isinstance(method, DirectMethod):
        names = method.feature_names()
        assert len(set(names)) == len(names)
        assert features(method, COLOUR).shape == (len(names),)


def test_storage_does_not_matter(method):
    expected = features(method, GREY)
    rgb = np.dstack([GREY] * 3)
    opaque = np.dstack([rgb, np.full_like(GREY, 255)])
    for stored in GREY * np.uint16(257), GREY / 255, (GREY / 255).astype(np.float32), rgb, opaque:
        np.testing.assert_array_equal(features(method, stored), expected)


def test_views_equal_their_copies_and_stay_unchanged(method):
    large = texture((80, 128, 3)) * np.uint16(257)
    large.flags.writeable = False
    for view in large, large.transpose(1, 0, 2), large[::-1, ::2], large[..., 0]:
        np.testing.assert_array_equal(features(method, view), features(method, view.copy()))


@pytest.mark.parametrize("level", [0, 77, 254])
def test_flat_images_give_finite_features(method, level):
    flat = np.full((48, 48), level, np.uint8)
    raised = flat.copy()
    raised[20, 21] += 1
    for image in flat, raised:
        found = features(method, image)
        assert np.isfinite(found).all()
        if not isinstance(method, DirectMethod):  # its distance compares shares of textons, here mostly zeros
            textons = np.random.default_rng(0).random((5, len(found) // 2), np.float32)
            found = Extractor(method, [textons])(sample(image))
            assert found.sum() == pytest.approx(1)
        assert np.isfinite(method.distance.linearise(method.distance.warp(found[None]))).all()


@pytest.mark.parametrize("shape", [(101, 98, 3), (33, 400), (400, 33), (32, 32)])
def test_any_size_gives_the_same_length(method, shape):
    found = features(method, texture(shape))
    assert found.shape == features(method, GREY).shape
    assert np.isfinite(found).all()


@pytest.mark.parametrize("shape", [(64, 64, 3), (45, 71, 3), (34, 33)])
def test_an_image_gives_the_same_features_alone_and_among_others(method, shape):
    if isinstance(method, DirectMethod):
        images = [texture(shape, grain=1 + seed, seed=seed) // (1 + seed) for seed in range(3)]
        images.insert(1, np.full(shape, (200, 90, 80)[: len(shape) * 2 - 3], np.uint8))
        together = extract_all([Extractor(method)], map(as_pixels, images))
        for image, (found,) in zip(images, together, strict=True):
            np.testing.assert_array_equal(found, features(method, image).astype(np.float32))


def test_pixels_outside_the_mask_do_not_matter(method):
    inside = disc()
    dark, bright = (np.where(inside[..., None], COLOUR, np.uint8(level)) for level in (0, 255))
    np.testing.assert_array_equal(features(method, dark, inside), features(method, bright, inside))


def test_a_full_mask_equals_none(method):
    np.testing.assert_array_equal(features(method, COLOUR, np.ones((64, 64), bool)), features(method, COLOUR))


def test_small_and_scattered_masks_give_finite_features(method):
    corners = np.zeros((96, 96), bool)
    corners[:9, :9] = corners[-9:, -9:] = True
    for inside in disc((96, 96), 7), corners:
        assert np.isfinite(features(method, texture((96, 96, 3)), inside)).all()


def test_different_textures_differ(method):
    assert not np.allclose(features(method, GREY), features(method, texture(grain=4, seed=1)))


def test_it_draws_what_it_sees(method):
    panels = method.explain(sample(COLOUR))
    assert 0 < len(panels) <= 48
    for panel in panels:
        assert panel.picture.ndim == 2 or panel.picture.shape[2] == 3
        assert np.isfinite(panel.picture).all()
