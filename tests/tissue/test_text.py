import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.scenes import scene
from tests.textures import texture
from tests.tissue.lettering import lettered, trials
from villi.data.images import read_image
from villi.synthetic import frame, study
from villi.tissue import Cause, blanked, exportable, find_tissue, ocr


@pytest.fixture(scope="module")
def mucosa(made):
    """A small frame with no border."""
    return cv2.GaussianBlur(made.image[250:450, 200:500], (0, 0), 1)


def test_a_caption_is_neither_assessed_nor_exported():
    made = frame(text=True)
    assert find_tissue(made.image).foreign[made.text].all()
    picture = blanked(made.image)
    assert not picture[made.text].any()
    assert np.mean((picture == made.image)[made.field]) > 0.93


def test_text_of_any_font_size_and_colour_is_blanked(mucosa):
    shares = [
        share
        for colour, size in (("white", 12), ("lime", 30), ("black", 16))
        for *_, share in trials([mucosa], [size], [colour])
    ]
    assert np.mean(shares) > 0.99


def test_text_is_blanked_on_real_frames(colon):
    assert np.mean([share for *_, share in trials(colon, (10, 20), ["white"])]) > 0.99


def test_highlights_on_real_frames_are_not_text(colon):
    assert np.mean([find_tissue(image).causes == Cause.TEXT for image in colon]) < 0.002


@pytest.mark.parametrize("number", [735, 789])
def test_a_date_on_pale_or_mottled_tissue_is_blanked(real_data, number):
    picture = blanked(read_image(real_data / "kvasir-seg" / "frames" / f"{number}.jpg"))
    assert not picture[147:163, 8:110].any()


def test_upright_text_is_blanked(mucosa):
    image, ink = map(np.rot90, lettered(mucosa, "DOE, JANE 1961", size=18))
    assert not blanked(image)[ink].any()


@pytest.mark.parametrize("convert", [lambda a: a * np.uint16(257), lambda a: a * np.uint16(16), lambda a: a / 255])
def test_text_goes_at_any_bit_depth(mucosa, convert):
    image, ink = lettered(mucosa, "12/03/1961")
    shown = exportable(convert(image))
    assert not shown[ink].any()
    assert shown.mean() > 0.9


def test_large_letters_are_found_in_a_full_hd_frame_with_no_border(mucosa):
    image, ink = lettered(cv2.resize(mucosa, (1920, 1080)), "DOE, JANE", size=64)
    assert not blanked(image)[ink].any()
    assert find_tissue(image).foreign[ink].all()


def test_a_patch_that_is_full_of_text_is_blanked(mucosa):
    image, inks = mucosa[:128, :128], []
    for line in range(7):
        image, ink = lettered(image, "DOE JANE 1961", size=15, at=(0.5, 0.08 + 0.14 * line))
        inks.append(ink)
    assert not blanked(image)[np.any(inks, axis=0)].any()


def test_the_ignored_area_and_the_backdrop_are_black(made):
    ignore = np.zeros(made.field.shape, bool)
    ignore[200:260, 100:300] = True
    picture = blanked(np.maximum(made.image, 12), ignore)
    assert not picture[ignore | ~cv2.dilate(made.field.view(np.uint8), np.ones((7, 7))).view(bool)].any()


def test_measuring_a_patch_never_runs_a_network(monkeypatch):
    monkeypatch.delattr(ocr, "_run")
    assert find_tissue(lettered(texture((128, 128)), "DOE, JANE")[0]).usable.all()


def test_importing_loads_no_network_library():
    code = "import sys, villi.tissue; assert not {'onnxruntime', 'rapidocr'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_synthetic_patches_stay_whole():
    assert all(exportable(view.image).all() for view in study(patients=8, views=2))


@pytest.mark.parametrize("name", ["laryngeal", "kth-tips", "curet-scale"])
def test_real_patches_stay_recognisable(real_data, name):
    kept = [exportable(read_image(path)).mean() for path in sorted((real_data / name).rglob("*.png"))[::30]]
    assert np.mean(kept) > 0.99


def test_white_letters_on_a_coarse_bright_texture_are_blanked():
    picture, ink = scene(), np.zeros(scene().shape[:2], np.uint8)
    for canvas in picture, ink:
        cv2.putText(canvas, "NO PATIENT", (70, 215), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3, 1, cv2.LINE_AA)
    assert not exportable(picture)[ink > 127].any()
