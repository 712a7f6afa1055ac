from contextlib import closing

import cv2
import numpy as np
import pytest

from tests.textures import disc, texture
from tests.tissue.lettering import lettered
from villi.data.images import read_image
from villi.data.video import decode_frames
from villi.synthetic import study
from villi.tissue import Cause, field_size, find_tissue, is_frame
from villi.tissue.field import find_screen


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_an_octagon_is_found_with_its_diameter(made):
    rows, columns = np.nonzero(made.field)
    assert overlap(find_screen(made.image).scene(made.field.shape), made.field) > 0.98
    assert field_size(made.image) == pytest.approx(2 * np.hypot(rows - 264.5, columns - 309.5).max(), rel=0.02)


@pytest.mark.parametrize("side", [224, 336])
def test_a_round_field_that_touches_the_sides_is_found_despite_text_in_its_corners(made, side):
    inside = disc((side, side), 0.52 * side)
    image = made.image[180 : 180 + side, 100 : 100 + side] * inside[..., None]
    for at in (0.1, 0.03), (0.9, 0.03), (0.1, 0.97), (0.9, 0.97):
        image = lettered(image, "00:12:33", size=side // 28, at=at)[0]
    assert overlap(find_screen(image).scene(image.shape), inside) > 0.97
    assert field_size(image) == pytest.approx(1.04 * side, rel=0.03)


@pytest.mark.parametrize("colour", [(0, 0, 0), (40, 40, 40), (20, 30, 110), (190, 190, 190)])
def test_a_side_panel_with_text_and_a_second_picture_is_outside(made, colour):
    screen = np.full((540, 960, 3), colour, np.uint8)
    screen[5:535, 330:950] = made.image
    screen[350:520, 100:300] = cv2.resize(made.image, (200, 170))
    for line in range(4):
        screen = lettered(screen, "DOE, JANE 1961", size=18, at=(0.13, 0.05 + 0.07 * line))[0]
    inside = find_screen(screen).scene(screen.shape)
    assert not inside[:, :330].any()
    assert overlap(inside[5:535, 330:950], made.field) > 0.95


@pytest.mark.parametrize("place", [np.s_[370:, :200], np.s_[250:370, 380:540]])
def test_an_inset_is_left_out(made, place):
    image = made.image.copy()
    image[place] = 20, 110, 90
    assert (find_tissue(image).causes[place] == Cause.OUTSIDE).all()
    assert field_size(image) == pytest.approx(field_size(made.image), rel=0.02)


def test_a_stepped_box_takes_no_tissue_from_its_inner_corner(made):
    image = made.image.copy()
    image[330:, :150] = image[430:, :260] = 0
    outside = find_tissue(image).causes == Cause.OUTSIDE
    assert outside[~image.any(axis=2)].all()
    assert not outside[330:415, 165:260].any()


@pytest.mark.parametrize("place", [np.s_[200:236, 40:330], np.s_[:30], np.s_[180:, 330:]])
def test_a_banner_or_a_second_picture_is_left_out_of_a_full_screen_frame(made, place):
    image = cv2.resize(made.image[250:450, 200:500], (480, 300))
    image[place] = image[place][::-1, :, ::-1] // 2
    found = find_tissue(image)
    assert found.foreign[place].all()
    assert found.usable.mean() > 0.75


def test_a_dark_stretch_of_the_rim_hardly_changes_the_size(made):
    image = made.image.copy()
    image[:, :150] = 0
    assert field_size(image) == pytest.approx(field_size(made.image), rel=0.08)


def test_patches_are_not_frames_even_with_dark_corners():
    rows, columns = np.indices((128, 128))
    vignetted = texture((128, 128)) * np.exp(-((rows - 64) ** 2 + (columns - 64) ** 2) / 2500) / 255
    others = [vignetted, np.zeros((64, 64)), np.ones((300, 300)), texture((33, 400)), texture((600, 600))]
    assert not any(map(is_frame, [view.image for view in study(patients=8, views=2)] + others))


@pytest.mark.parametrize("name", ["laryngeal", "kth-tips", "curet-scale"])
def test_real_patches_are_not_frames(real_data, name):
    paths = sorted((real_data / name).rglob("*.png"))[::4]
    assert len(paths) > 100
    assert [path for path in paths if is_frame(read_image(path))] == []


def test_real_frames_have_a_steady_field(real_data, colon):
    assert all(335 < field_size(image) < 375 for image in colon)
    with closing(decode_frames(real_data / "video" / "vocal-folds.mp4")) as frames:
        sizes = [field_size(frame.image) for frame in frames]
    assert sizes == pytest.approx([395] * 47, rel=0.015)
