import io

import numpy as np
import PIL.Image
import pytest

from tests.textures import disc, texture
from villi.data.masks import read_region, with_mask
from villi.data.pixels import as_pixels
from villi.errors import VilliError

GREY = texture()


def test_one_picture_has_one_digest_however_it_is_stored():
    forms = [GREY, np.dstack([GREY] * 3), np.dstack([GREY, GREY, GREY, GREY | 255])]
    stored = [each for form in forms for each in (form, form * np.uint16(257), form / 255, np.float32(form / 255))]
    assert len({as_pixels(image).digest for image in stored}) == 1
    assert as_pixels(GREY.T).digest != as_pixels(GREY).digest


def test_flat_floats_stay_flat_at_their_level():
    for level in range(256):
        assert (as_pixels(np.full((32, 32), level / 255)).levels == 257 * level).all()


def test_a_view_equals_its_copy_and_is_never_changed():
    image = with_mask(texture((128, 128, 3)), disc((128, 128), 60))
    image.flags.writeable = False
    view = image.swapaxes(0, 1)[::2, ::-2]
    assert as_pixels(view).digest == as_pixels(view.copy()).digest


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.where(disc(), np.nan, 0.5), "NaN; expected floats in 0..1"),
        (np.linspace(0, 255, 4096).reshape(64, 64), "floats from 0 to 255; expected floats in 0..1"),
        (np.zeros((3, 64, 64)), r"shape \(3, 64, 64\); expected H×W.*channels last"),
        (GREY.astype(np.int64), "int64 values; expected uint8"),
        (GREY[:31], "64×31 px; each side must be at least 32"),
        (np.broadcast_to(np.uint8(0), (8001, 8000)), "64 megapixels"),
    ],
)
def test_a_bad_array_says_what_was_found_and_expected(image, message):
    with pytest.raises(VilliError, match=message):
        as_pixels(image)


def test_a_region_is_the_same_however_it_is_stored():
    inside = disc()
    white = inside.astype(np.uint8) * 255
    PIL.Image.fromarray(white).save(jpeg := io.BytesIO(), "JPEG", quality=60)
    ringing = np.array(PIL.Image.open(jpeg))
    assert ringing[~inside].any()
    for mask in (inside, inside.astype(int), inside.astype(float), white, np.dstack([white] * 3), ringing):
        assert np.array_equal(read_region(mask), inside)


def test_what_lies_outside_is_forgotten_and_a_full_mask_is_none():
    dark, bright = (with_mask(np.where(disc(), GREY, np.uint8(level)), disc()) for level in (0, 255))
    assert as_pixels(dark).digest == as_pixels(bright).digest
    assert as_pixels(with_mask(GREY, np.ones((64, 64), bool))).digest == as_pixels(GREY).digest
