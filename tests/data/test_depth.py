import imagecodecs
import numpy as np
import pytest

from tests.data.samples import PICTURE, dicom, error, save
from villi.data.images import decode_image, read_image, shared_bits
from villi.data.video import read_frames


def held(bits, image=PICTURE):
    return np.rint(image * ((2**bits - 1) / 255)).astype(np.uint16)


def write(path, stored):
    if path.suffix == ".dcm":
        return dicom(path, stored)
    if path.suffix == ".ppm":
        path.write_bytes(b"P6 %d %d 65535\n" % stored.shape[1::-1] + stored.astype(">u2").tobytes())
    else:
        imagecodecs.imwrite(path, stored)
    return path


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif", "ppm", "dcm"])
def test_fewer_bits_held_in_16_give_the_picture(tmp_path, suffix, bits):
    assert error(read_image(write(tmp_path / f"a.{suffix}", held(bits))), PICTURE) < 0.1


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_alpha_has_a_depth_of_its_own(tmp_path, opaque):
    stored = np.dstack([held(12), np.full(PICTURE.shape[:2], opaque, np.uint16)])
    assert error(read_image(write(tmp_path / "a.png", stored)), PICTURE) < 0.1


def test_a_dark_picture_that_was_widened_from_8_bits_stays_dark(tmp_path):
    stored = held(16, PICTURE // 20)
    assert np.array_equal(read_image(write(tmp_path / "a.png", stored)), stored)


@pytest.mark.parametrize("bits", [12, 16])
def test_dark_patches_of_a_set_get_the_gain_of_its_bright_ones(tmp_path, bits):
    shares = [0.003, 0.012, 0.05, 0.99]
    paths = [write(tmp_path / f"{share}.tif", held(bits, PICTURE * share)) for share in shares]
    assert shared_bits([*paths, save(tmp_path / "8.png"), tmp_path / "missing.png"]) == bits
    for share, path in zip(shares, paths, strict=True):
        assert decode_image(path, bits) / 257 == pytest.approx(PICTURE * share, abs=0.04)


def test_clipped_highlights_show_another_camera_in_the_set(tmp_path):
    picture = PICTURE.copy()
    picture[:4, :4] = 255
    assert error(decode_image(write(tmp_path / "a.png", held(10, picture)), 16), picture) < 0.1


def test_the_frames_of_a_dicom_file_get_one_gain(tmp_path):
    pictures = np.stack([PICTURE // 8, PICTURE, PICTURE // 32])
    frames = read_frames(dicom(tmp_path / "a.dcm", held(12, pictures)))
    assert max(error(frame.image, picture) for frame, picture in zip(frames, pictures, strict=True)) < 0.1
