import cv2
import numpy as np
import pytest

from tests.textures import texture
from tests.tissue.lettering import lettered
from villi.errors import VilliError
from villi.synthetic import frame
from villi.tissue import Cause, Overlays, exportable, find_tissue

SPOT = np.s_[392:408, 442:458]  # plain healthy mucosa, around x=450 and y=400


def halved(image):
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("scale", ["near", "far"])
@pytest.mark.parametrize("seed", range(3))
def test_villi_and_flat_mucosa_are_both_usable(scale, seed):
    made = frame(scale=scale, seed=seed)
    usable = find_tissue(made.image).usable
    assert usable[made.lesion].mean() > 0.93
    assert usable[made.field].mean() > 0.9
    assert not usable[~made.field].any()


def test_mucosa_with_nothing_but_grain_and_shading_is_usable(made):
    shading = np.linspace(0.6, 1, 620)[:, None] * (210, 130, 110)
    grain = np.random.default_rng(0).normal(0, 3, (530, 620, 1))
    image = ((shading + grain) * made.field[..., None]).astype(np.uint8)
    assert find_tissue(image).usable[made.field].mean() > 0.93


def test_contrasty_villi_are_neither_glare_nor_text(made):
    smooth = cv2.GaussianBlur(made.image.astype(np.float32), (0, 0), 12)
    image = ((smooth + 2.5 * (made.image - smooth)) * made.field[..., None]).clip(0, 255).astype(np.uint8)
    assert find_tissue(image).usable[made.field].mean() > 0.9


@pytest.mark.parametrize(
    ("cause", "radius", "colour", "thickness"),
    [(Cause.GLARE, 30, (255, 255, 240), -1), (Cause.DARK, 30, (25, 8, 5), -1)],
)
def test_each_artefact_is_named(made, cause, radius, colour, thickness):
    assert find_tissue(made.image).usable[SPOT].all()
    image = cv2.circle(made.image.copy(), (450, 400), radius, colour, thickness)
    assert (find_tissue(image).causes[SPOT] == cause).all()


def test_soft_vessels_are_tissue():
    image = np.full((400, 512, 3), (200, 140, 120), np.uint8)
    cv2.line(image, (50, 50), (450, 330), (130, 60, 60), 15)
    assert find_tissue(cv2.GaussianBlur(image, (0, 0), 8)).usable.all()


@pytest.mark.parametrize("colour", [(8, 4, 4), (250, 245, 240), (128, 128, 128), (0, 0, 200)])
def test_a_dark_white_or_blank_frame_has_no_tissue(made, colour):
    image = (np.random.default_rng(0).normal(colour, 2, (530, 620, 3))).clip(0, 255).astype(np.uint8)
    for frame_ in image, image * made.field[..., None], lettered(image, "NO SIGNAL", size=20)[0]:
        assert not find_tissue(frame_).usable.any()


def test_glare_and_shadow_belong_to_the_scene_and_text_does_not():
    made = frame(text=True)
    found = find_tissue(cv2.circle(made.image.copy(), (450, 400), 30, (255, 255, 255), -1))
    assert found.foreign[made.text | ~made.field].all()
    assert not found.foreign[np.isin(found.causes, [Cause.DARK, Cause.GLARE])].any()
    assert np.allclose(found.box, cv2.boundingRect(made.field.view(np.uint8)), atol=4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
        lambda image: image[..., [2, 0, 1]],  # as green as a narrow-band image
        lambda image: cv2.resize(image, (1240, 1060)),
        halved,
    ],
)
def test_hue_and_size_hardly_matter(made, convert):
    usable = cv2.resize(find_tissue(convert(made.image)).usable.view(np.uint8), (620, 530))
    assert np.mean(usable == find_tissue(made.image).usable) > 0.97


def test_the_number_type_does_not_matter(made):
    opaque = np.dstack([made.image, np.full((530, 620), 255, np.uint8)])
    for image in made.image * np.uint16(257), made.image / 255, opaque, np.asfortranarray(made.image):
        assert np.array_equal(find_tissue(image).causes, find_tissue(made.image).causes)


def test_real_frames_keep_most_of_their_field_at_either_size(colon):
    whole = np.array([find_tissue(image).causes for image in colon])
    half = np.array([find_tissue(halved(image)).usable for image in colon])
    assert 0.9 < np.mean(whole[whole != Cause.OUTSIDE] == Cause.NONE) < 0.99
    assert np.mean(half == (whole[:, ::2, ::2] == Cause.NONE)) > 0.96


def test_a_patch_is_all_tissue_unless_it_is_said_to_be_a_frame():
    dark = texture((100, 90)) // 8
    assert find_tissue(dark).usable.all()
    assert find_tissue(dark).field_size is None
    assert not find_tissue(dark, whole=True).usable.any()


def test_ignored_and_transparent_pixels_are_left_out(made):
    ignore = np.zeros((265, 310), np.uint8)
    ignore[150:, 200:] = 255
    expected = np.kron(ignore, np.ones((2, 2), np.uint8))
    for tissue in find_tissue(made.image, ignore), find_tissue(np.dstack([made.image, ~expected])):
        assert np.array_equal(tissue.causes == Cause.IGNORED, expected > 0)


def test_bad_input_is_refused(made):
    with pytest.raises(VilliError, match="same proportions"):
        find_tissue(made.image, np.ones((100, 300), bool))
    with pytest.raises(VilliError, match="expected H×W"):
        find_tissue(made.image.transpose(2, 0, 1))
    with pytest.raises(VilliError, match="floats from"):
        find_tissue(made.image.astype(float))


@pytest.mark.parametrize("shape", [(32, 32), (33, 400), (6000, 32), (257, 40)])
def test_noise_of_any_shape_gives_masks_of_that_shape(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for mask in find_tissue(image, whole=True).usable, exportable(image), Overlays().tissue(image).usable:
        assert mask.shape == shape
        assert mask.mean() > 0.8
