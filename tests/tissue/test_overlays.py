import cv2
import numpy as np
import pytest

from tests.tissue.lettering import lettered
from villi.synthetic import clip
from villi.tissue import Cause, Overlays, text


@pytest.fixture(scope="module")
def film():
    return [each.image for each in clip(frames=20, width=384, height=320)]


def test_a_running_clock_and_a_name_that_pops_up_are_in_no_frame(film):
    overlays = Overlays()
    for number, image in enumerate(film):
        image, ink = lettered(image, f"14:07:{7 * number % 60:02}", size=16, at=(0.5, 0.8))
        if 7 <= number < 10:
            image, name = lettered(image, "DOE, JANE", size=16, at=(0.5, 0.5))
            ink = ink | name
        assert not overlays.blanked(image)[ink].any()
        assert overlays.tissue(image).foreign[ink].all()
    assert not overlays.tissue(image).foreign[140:180, 130:250].any()


def test_text_that_stays_is_not_shown_to_the_detector_again(film, monkeypatch):
    overlays, frames = Overlays(), [lettered(image, "DOE, JANE", size=16) for image in film]
    overlays.tissue(frames[0][0])
    monkeypatch.setattr(text, "detect", lambda picture: [])
    assert all(overlays.tissue(image).foreign[ink].all() for image, ink in frames[1:])


def test_a_symbol_is_foreign_once_the_scene_has_moved_past_it(film):
    moving, frozen = Overlays(), Overlays()
    for number, image in enumerate(film):
        after = moving.tissue(cv2.circle(image.copy(), (200, 220), 8, (0, 255, 0), 2))
        still = frozen.tissue(cv2.circle(film[0] - film[0] // 255 + number % 2, (200, 220), 8, (0, 255, 0), 2))
    assert after.causes[220, 208] == Cause.TEXT
    assert np.mean(after.causes == Cause.TEXT) < 0.02
    assert not (still.causes == Cause.TEXT).any()


def test_the_field_of_view_outlasts_darkness(film):
    overlays = Overlays()
    first = overlays.tissue(film[0])
    shaded = film[1].copy()
    shaded[:, :150] = 0
    assert overlays.tissue(shaded).box == first.box
    dark = overlays.tissue(np.zeros_like(shaded))
    assert dark.box == first.box
    assert not dark.usable.any()


def test_frames_may_change_size_and_share_a_buffer(film):
    ignore = np.zeros((160, 192), bool)
    ignore[:80] = True
    overlays, buffer = Overlays(ignore), film[0].copy()
    assert not overlays.blanked(buffer)[:160].any()
    buffer[:], ink = lettered(film[1], "DOE, JANE", size=16, at=(0.5, 0.7))
    assert not overlays.blanked(buffer)[ink].any()
    assert overlays.tissue(cv2.resize(film[2], (768, 640))).causes.shape == (640, 768)
