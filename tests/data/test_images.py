import json
import os
import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from tests.data.samples import PICTURE, cut, dicom, error, python, save
from tests.textures import disc
from villi.data.images import read_image
from villi.data.pixels import as_pixels
from villi.errors import VilliError

DEEP = np.where(disc((40, 56), 12), 0x1200, 0x12FF).astype(np.uint16)
GREY = np.ascontiguousarray(PICTURE[..., 0])
UNDO = {  # stored pixels, from upright ones, for each EXIF orientation
    1: lambda image: image,
    2: np.fliplr,
    3: lambda image: np.rot90(image, 2),
    4: np.flipud,
    5: lambda image: image.swapaxes(0, 1),
    6: np.rot90,
    7: lambda image: np.rot90(image, 2).swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}


def rgb(grey):
    return np.dstack([grey] * 3)


@pytest.mark.parametrize("stored", [DEEP, np.dstack([DEEP, DEEP + 1, DEEP + 2])], ids=["grey", "rgb"])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "big-endian.tif"])
def test_all_16_bits_are_kept(tmp_path, name, stored):
    if name.endswith("png"):
        imagecodecs.imwrite(tmp_path / name, stored)
    else:
        tifffile.imwrite(tmp_path / name, stored, byteorder=">" if "big" in name else "<")
    image = read_image(tmp_path / name)
    assert image.dtype == np.uint16
    assert np.array_equal(image, stored if stored.ndim == 3 else rgb(stored))


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tiff", "a.ppm", "a.webp", "A.JPG"])
def test_each_format_gives_the_picture(tmp_path, name):
    image = read_image(str(save(tmp_path / name, lossless=True, **{"A.JPG": {"quality": 98}}.get(name, {}))))
    assert error(image, PICTURE) <= (3 if name == "A.JPG" else 0)
    assert image.flags.writeable


def test_the_content_tells_the_format_and_not_the_name(tmp_path):
    assert np.array_equal(read_image(save(tmp_path / "a.jpg", format="PNG")), PICTURE)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_a_palette_gives_its_colours(tmp_path, suffix):
    indexed = PIL.Image.fromarray(PICTURE).quantize(16)
    assert error(read_image(save(tmp_path / f"a.{suffix}", indexed)), np.array(indexed.convert("RGB"))) < 1


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_one_bit_images_are_black_and_white(tmp_path, suffix):
    assert np.array_equal(read_image(save(tmp_path / f"a.{suffix}", disc())), rgb(disc() * 255))


def test_a_16_bit_pgm_keeps_its_bits(tmp_path):
    assert np.array_equal(read_image(save(tmp_path / "a.pgm", DEEP)), rgb(DEEP))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_gives_the_colours_of_print(tmp_path, suffix):
    inks = PIL.Image.fromarray(np.dstack([255 - PICTURE, np.full_like(GREY, 51)]), "CMYK")
    image = read_image(save(tmp_path / f"a.{suffix}", inks, **({"quality": 98} if suffix == "jpg" else {})))
    assert error(image, (PICTURE * 0.8).round().astype(np.uint8)) < 1


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (PICTURE, {"tile": (16, 16), "compression": "lzw"}, PICTURE),
        (np.moveaxis(PICTURE, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, PICTURE),
        (PICTURE, {"photometric": "minisblack", "planarconfig": "contig"}, PICTURE),
        (PICTURE, {"compression": "jpeg", "compressionargs": {"level": 98}, "subsampling": (1, 1)}, PICTURE),
        (np.array(PIL.Image.fromarray(PICTURE).convert("YCbCr")), {"photometric": "ycbcr"}, PICTURE),
        (np.dstack([PICTURE, GREY]), {"photometric": "rgb", "extrasamples": ["unspecified"]}, PICTURE),
        (np.stack([PICTURE, 255 - PICTURE]), {"photometric": "rgb"}, PICTURE),
        (255 - GREY, {"photometric": "miniswhite"}, rgb(GREY)),
        (GREY.astype(np.uint16) * 16 + 8, {"bitspersample": 12}, rgb(GREY)),
        (GREY.astype(np.int32), {}, rgb(GREY)),
    ],
    ids=["tiled", "planar", "tagged grey", "jpeg", "ycbcr", "spare", "pages", "inverted", "12 bits", "int32"],
)
def test_tiff_gives_what_a_viewer_shows(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert error(read_image(tmp_path / "a.tif"), expected) < 1.5


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_transparent_pixels_are_masked_and_opaque_alpha_is_dropped(tmp_path, suffix):
    inside = disc((40, 56), 19)
    alpha = inside.astype(np.uint8) * 255
    image = read_image(save(tmp_path / f"a.{suffix}", np.dstack([PICTURE, alpha]), lossless=True))
    assert np.array_equal(image[..., 3], alpha)
    assert as_pixels(image).inside.sum() == inside.sum()
    opaque = save(tmp_path / f"b.{suffix}", np.dstack([PICTURE, alpha | 255]), lossless=True)
    assert np.array_equal(read_image(opaque), PICTURE)


@pytest.mark.parametrize("orientation", UNDO)
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_an_orientation_is_applied_once(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    options = {"quality": 98, "subsampling": 0} if suffix == "jpg" else {"lossless": True}
    path = save(tmp_path / f"a.{suffix}", UNDO[orientation](PICTURE), exif=exif, **options)
    assert error(read_image(path), PICTURE) < 1.5


@pytest.mark.parametrize("share", [0.01, 0.6, 0.95])
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "webp", "gif"])
def test_a_file_that_is_cut_off_is_named_with_the_cause(tmp_path, suffix, share):
    path = cut(save(tmp_path / f"a.{suffix}"), share)
    with pytest.raises(VilliError, match="cut off") as raised:
        read_image(path)
    assert str(raised.value).count(path.name) == 1


def test_what_is_no_image_is_named_with_the_cause(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("not found")
    (tmp_path / "film.mp4").write_bytes(b"\0\0\0\x18ftyp")
    (tmp_path / "folder.png").mkdir()
    causes = {"empty.png": "empty", "text.png": "not an image", "film.mp4": "video", "folder.png": "folder"}
    for name, cause in (causes | {"absent.png": "no such file"}).items():
        with pytest.raises(VilliError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.png")
    with pytest.raises(VilliError, match="not a file"):
        read_image(tmp_path / "a.png")


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def interlaced_png(path, image):
    """Adam7, which no library at hand writes: seven passes, each with a corner and two steps."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [b"\0" + row.tobytes() for y, x, down, across in passes for row in image[y::down, x::across]]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, 2, 0, 0, 1))
    data = chunk(b"IDAT", zlib.compress(b"".join(rows)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + data + chunk(b"IEND", b""))
    return path


def test_an_interlaced_png_gives_the_picture(tmp_path):
    assert np.array_equal(read_image(interlaced_png(tmp_path / "a.png", PICTURE)), PICTURE)


def test_reading_a_png_imports_no_other_decoder(tmp_path):
    code = "import sys; from villi.data.images import read_image; read_image(sys.argv[1]); print(*sys.modules)"
    loaded = python(code, save(tmp_path / "a.png")).stdout.split()
    assert "imagecodecs" in loaded
    assert not {"PIL", "tifffile", "pydicom", "av", "pandas", "numba"} & set(loaded)


def test_the_png_suite_gives_its_known_pixels(real_data):
    folder = real_data / "formats" / "png"
    for name, values in json.loads((folder / "expected_rgba.json").read_text()).items():
        for path in (folder / name, folder / name.replace("basn", "basi")):
            image = read_image(path)
            expected = np.reshape(values, (32, 32, 4))
            assert np.array_equal(image, expected[..., : image.shape[2]]), path.name
            assert image.shape[2] == 4 or (expected[..., 3] == np.iinfo(image.dtype).max).all()
    keyed = [read_image(path)[..., 3] for path in folder.glob("tb*.png")]
    assert len(keyed) == 9
    assert all(alpha[0, 0] == 0 < alpha[16, 16] for alpha in keyed)


@pytest.mark.parametrize(
    ("reference", "others", "tolerance"),
    [("exif/Portrait_1.jpg", "Portrait_*", 3), ("tiff/shapes_uncompressed.tif", "shapes_*", 5)],
)
def test_public_samples_of_one_picture_agree(real_data, reference, others, tolerance):
    path = real_data / "formats" / reference
    expected = np.array(PIL.Image.open(path))
    errors = [error(read_image(other)[::4], expected[::4]) for other in path.parent.glob(others)]
    assert len(errors) >= 4
    assert max(errors) < tolerance


def test_a_dicom_preamble_that_is_a_tiff_header_is_still_dicom(tmp_path):
    path = dicom(tmp_path / "a.dcm")
    path.write_bytes(b"II*\0" + path.read_bytes()[4:])
    assert np.array_equal(read_image(path), PICTURE)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("exif", [bytes(16), b"II*\0", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01"])
def test_malformed_exif_is_passed_over(tmp_path, suffix, exif):
    path = save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + exif, quality=98, lossless=True, dpi=(72, 72))
    assert error(read_image(path), PICTURE) < 3
