import imagecodecs
import numpy as np
import PIL.Image
import pydicom
import pytest
from pydicom import uid

from tests.data.samples import PICTURE, clip, cut, dicom, error, video
from villi.data.files import is_image
from villi.data.images import read_image
from villi.data.video import frame_count, is_video, read_frames
from villi.errors import VilliError

GREY = np.ascontiguousarray(PICTURE[..., 0])
TWELVE = np.rint(GREY * (4095 / 255)).astype(np.uint16)
YBR = np.array(PIL.Image.fromarray(PICTURE).convert("YCbCr"))
SHOWN_GREY = np.dstack([GREY] * 3)
AS_STORED = {"colorspace": "RGB", "outcolorspace": "RGB"}


def jpeg(image, **options):
    return imagecodecs.jpeg8_encode(image, 98, subsampling="444", **options)


def without_first_segment(data):
    """Drops the JFIF or Adobe marker and numbers the components, so that nothing says what they are."""
    data = data[:2] + data[4 + int.from_bytes(data[4:6]) :]
    return data.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3").replace(b"\3R\0G\0B", b"\3\1\0\2\0\3")


def with_adobe_marker(data):
    return data[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\1" + without_first_segment(data)[2:]


@pytest.mark.parametrize(
    ("stored", "colours", "tags", "expected"),
    [
        (PICTURE, "RGB", {}, PICTURE),
        (PICTURE, "RGB", {"PlanarConfiguration": 1, "PixelData": np.moveaxis(PICTURE, 2, 0).tobytes()}, PICTURE),
        (PICTURE, "RGB", {"syntax": uid.ImplicitVRLittleEndian}, PICTURE),
        (PICTURE, "RGB", {"syntax": uid.RLELossless}, PICTURE),
        (YBR, "YBR_FULL", {}, PICTURE),
        (YBR, "YBR_FULL", {"syntax": uid.RLELossless}, PICTURE),
        (255 - GREY, "MONOCHROME1", {}, SHOWN_GREY),
        (TWELVE, "MONOCHROME2", {"BitsStored": 12}, SHOWN_GREY),
        (4095 - TWELVE, "MONOCHROME1", {"BitsStored": 12}, SHOWN_GREY),
        (TWELVE, "MONOCHROME2", {"BitsStored": 12, "PixelData": (TWELVE | 0x8000).tobytes()}, SHOWN_GREY),
        (TWELVE.astype(np.int16) - 2048, "MONOCHROME2", {"BitsStored": 12}, SHOWN_GREY),
        (
            GREY.astype(np.uint16) + 1000,
            "MONOCHROME2",
            {"RescaleSlope": 2, "RescaleIntercept": -2000, "WindowCenter": [255, 9], "WindowWidth": [511, 9]},
            SHOWN_GREY,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_stored_pixels_give_what_a_viewer_shows(tmp_path, stored, colours, tags, expected):
    assert error(read_image(dicom(tmp_path / "IM0001", stored, colours, **tags)), expected) < 1.5


@pytest.mark.parametrize(
    ("stored", "colours", "syntax", "data"),
    [
        (PICTURE, "YBR_FULL", uid.JPEGBaseline8Bit, jpeg(PICTURE)),
        (PICTURE, "YBR_FULL", uid.JPEGBaseline8Bit, with_adobe_marker(jpeg(PICTURE))),
        (PICTURE, "YBR_FULL", uid.JPEGBaseline8Bit, without_first_segment(jpeg(PICTURE))),
        (PICTURE, "RGB", uid.JPEGBaseline8Bit, jpeg(PICTURE)),
        (PICTURE, "RGB", uid.JPEGBaseline8Bit, without_first_segment(jpeg(PICTURE, **AS_STORED))),
        (PICTURE, "RGB", uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(PICTURE, lossless=True, **AS_STORED)),
        (PICTURE, "YBR_FULL", uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(YBR, lossless=True, **AS_STORED)),
        (PICTURE, "RGB", uid.JPEGLSLossless, imagecodecs.jpegls_encode(PICTURE)),
        (PICTURE, "YBR_RCT", uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode(PICTURE, codecformat="j2k")),
        (PICTURE, "RGB", uid.JPEG2000, imagecodecs.jpeg2k_encode(PICTURE, codecformat="jp2")),
        (TWELVE, "MONOCHROME2", uid.JPEGExtended12Bit, imagecodecs.jpeg8_encode(TWELVE, 98, bitspersample=12)),
        (TWELVE, "MONOCHROME2", uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode(TWELVE, bitspersample=12)),
    ],
    ids=lambda value: getattr(value, "keyword", value) if isinstance(value, str) else "",
)
def test_compressed_colours_are_converted_once(tmp_path, stored, colours, syntax, data):
    grey = stored.ndim == 2
    tags = {"PhotometricInterpretation": colours, "BitsStored": 12 if grey else 8}
    path = dicom(tmp_path / "a.dcm", stored, colours if grey else "RGB", syntax=syntax, frames=[data], **tags)
    assert error(read_image(path), SHOWN_GREY if grey else PICTURE) < 1.5


@pytest.mark.parametrize("step", [257, 1])
def test_a_palette_gives_its_colours(tmp_path, step):
    palette = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)
    tags = {}
    for colour, entries in zip(("Red", "Green", "Blue"), palette.T, strict=True):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = (entries.astype("<u2") * step).tobytes()
    assert error(read_image(dicom(tmp_path / "a.dcm", GREY, "PALETTE COLOR", **tags)), palette[GREY]) < 1e-9


@pytest.mark.parametrize(
    ("tags", "seconds"),
    [
        ({"FrameTime": 100}, [0, 0.1, 0.2]),
        ({"FrameTimeVector": [0, 40, 200]}, [0, 0.04, 0.24]),
        ({"CineRate": 50}, [0, 0.02, 0.04]),
        ({"syntax": uid.JPEGBaseline8Bit, "frames": list(map(jpeg, clip(3))), "fragments": 2}, [0, 0.04, 0.08]),
    ],
)
def test_many_frames_are_a_video_whose_first_is_the_still(tmp_path, tags, seconds):
    path = dicom(tmp_path / "IM0001", np.stack(clip(3)), **tags)
    frames = list(read_frames(path))
    assert (is_video(path), frame_count(path)) == (True, 3)
    assert [frame.seconds for frame in frames] == pytest.approx(seconds)
    assert max(error(frame.image, image) for frame, image in zip(frames, clip(3), strict=True)) < 1.5
    assert np.array_equal(read_image(path), frames[0].image)


@pytest.mark.filterwarnings("ignore:Expected explicit VR")
def test_compressed_pixels_that_lack_their_type_are_found(tmp_path):
    path = dicom(tmp_path / "a.dcm", syntax=uid.JPEGBaseline8Bit, frames=[jpeg(PICTURE)])
    pydicom.dcmread(path).save_as(path, implicit_vr=True, little_endian=True, force_encoding=True)
    assert error(read_image(path), PICTURE) < 1.5


@pytest.mark.parametrize("meta", [True, False], ids=["meta", "bare"])
@pytest.mark.parametrize("implicit", [True, False], ids=["implicit", "explicit"])
def test_a_file_without_its_preamble_is_found_and_read(tmp_path, meta, implicit):
    syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    path = dicom(tmp_path / "IM1", np.stack(clip(2)), syntax=syntax)
    data = path.read_bytes()
    path.write_bytes(data[132 if meta else 144 + int.from_bytes(data[140:144], "little") :])
    assert is_image(path) and is_video(path)
    assert np.array_equal([frame.image for frame in read_frames(path)], clip(2))


def test_a_deflated_file_is_read_up_to_a_limit(tmp_path, monkeypatch):
    path = dicom(tmp_path / "a.dcm", np.stack(clip(3)), syntax=uid.DeflatedExplicitVRLittleEndian)
    assert np.array_equal([frame.image for frame in read_frames(path)], clip(3))
    with pytest.raises(VilliError, match="cut off"):
        list(read_frames(cut(path)))
    monkeypatch.setattr("villi.data.dicom.MOST_INFLATED", 1000)
    with pytest.raises(VilliError, match="limit"):
        read_image(path)


@pytest.mark.parametrize("stated", [None, 1, 3])
@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"syntax": uid.RLELossless},
        {"syntax": uid.JPEGBaseline8Bit, "frames": list(map(jpeg, clip(4))), "fragments": 2},
        {"syntax": uid.JPEG2000, "frames": list(map(imagecodecs.jpeg2k_encode, clip(4)))},
    ],
)
def test_frames_that_the_header_does_not_count_are_read_too(tmp_path, tags, stated):
    path = dicom(tmp_path / "a.dcm", np.stack(clip(4)), NumberOfFrames=stated, **tags)
    assert is_video(path)
    assert max(error(frame.image, image) for frame, image in zip(read_frames(path), clip(4), strict=True)) < 1.5


@pytest.mark.parametrize(
    ("function", "curve"),
    [
        ("", lambda grey: (grey - 127.5) / 59 + 0.5),
        ("LINEAR_EXACT", lambda grey: (grey - 128) / 60 + 0.5),
        ("SIGMOID", lambda grey: 1 / (1 + np.exp(-4 * (grey - 128) / 60))),
    ],
)
def test_the_window_follows_its_function(tmp_path, function, curve):
    path = dicom(tmp_path / "a.dcm", GREY, "MONOCHROME2", WindowCenter=128, WindowWidth=60, VOILUTFunction=function)
    assert read_image(path)[..., 0] / 65535 == pytest.approx(curve(GREY.astype(float)).clip(0, 1), abs=1e-4)


def test_a_table_in_place_of_a_window_is_applied(tmp_path):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [256, 0, 16])
    table.add_new("LUTData", "US", list(range(65535, -1, -257)))
    assert (
        error(read_image(dicom(tmp_path / "a.dcm", GREY, "MONOCHROME2", VOILUTSequence=[table])), 255 - SHOWN_GREY)
        < 0.01
    )


def test_one_frame_is_no_video(tmp_path):
    assert not is_video(dicom(tmp_path / "a.dcm"))


@pytest.mark.parametrize(("suffix", "gap"), [("mp4", 0.04), ("ts", 0.04), ("h264", 0.1)])
def test_h264_inside_is_streamed_across_fragments(tmp_path, suffix, gap):
    images = clip()
    data = video(tmp_path / f"a.{suffix}", images).read_bytes()
    tags = {"NumberOfFrames": len(images), "FrameTime": 1000 * gap}
    path = dicom(tmp_path / "a.dcm", images[0], syntax=uid.MPEG4HP41F, frames=[data], fragments=3, **tags)
    frames = list(read_frames(path))
    assert max(error(frame.image, image) for frame, image in zip(frames, images, strict=True)) < 5
    assert [frame.seconds for frame in frames] == pytest.approx(gap * np.arange(len(images)))
    assert np.array_equal(read_image(path), frames[0].image)
    with pytest.raises(VilliError, match="cut off"):
        list(read_frames(cut(path, 0.9)))


def test_a_file_without_pixels_says_what_it_is(tmp_path):
    path = dicom(tmp_path / "a.dcm", PixelData=None, SOPClassUID=uid.BasicTextSRStorage)
    with pytest.raises(VilliError, match=r"a\.dcm: .*no pixels.*Text SR"):
        read_image(path)


@pytest.mark.parametrize(
    "tags", [{}, {"syntax": uid.RLELossless}, {"syntax": uid.JPEGBaseline8Bit, "frames": list(map(jpeg, clip(4)))}]
)
def test_a_file_that_is_cut_off_gives_its_whole_frames_and_then_the_cause(tmp_path, tags):
    frames = read_frames(cut(dicom(tmp_path / "a.dcm", np.stack(clip(4)), **tags), 0.7))
    assert error(next(frames).image, clip(4)[0]) < 1.5
    with pytest.raises(VilliError, match="cut off"):
        list(frames)


def test_the_public_samples_show_their_known_bars(real_data):
    strong = [(255, 0, 0), (255, 128, 128), (0, 255, 0), (128, 255, 128), (0, 0, 255), (128, 128, 255)]
    bars = np.array([*strong, *[(level,) * 3 for level in (0, 64, 192, 255)]], np.uint8)
    paths = [path for path in (real_data / "formats" / "dicom").glob("*.dcm") if "odd" not in path.name]
    assert len(paths) == 8
    for path in paths:
        assert error(read_image(path)[5::10, 50], bars) < 2, path.name
    _, second = read_frames(paths[0].with_name("SC_rgb_2frame.dcm"))
    assert np.array_equal(second.image[5::10, 50], 255 - bars)
    assert read_image(paths[0].with_name("SC_rgb_small_odd.dcm"))[:, 1].tolist() == [
        [166, 141, 52],
        [63, 87, 176],
        [158, 158, 158],
    ]
