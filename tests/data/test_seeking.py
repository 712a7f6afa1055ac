import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from tests.data.samples import clip, cut, dicom, error, video
from villi.data.pixels import as_levels
from villi.data.video import Frame, VideoReader, decode_frames, duration, frame_at, read_frames
from villi.errors import VilliError

IMAGES = clip(50)
UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([20, 40, 60], 49)]).tolist()
OPEN_GROUPS = {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}


def joined(path, codec):
    path.write_bytes(2 * video(path, IMAGES[:25], codec, g="8").read_bytes())
    return path


def trimmed(path):
    """An edit list hides the first three frames."""
    return video(path, clip(53), g="8", times=list(range(-120, 2000, 40)))


def in_dicom(path):
    data = video(path.with_suffix(".ts"), IMAGES, g="8").read_bytes()
    return dicom(path, IMAGES[0], syntax=uid.MPEG4HP41F, frames=[data], fragments=3, NumberOfFrames=50)


MAKERS = {
    "a.mp4": lambda path: video(path, IMAGES, g="8"),
    "open.mp4": lambda path: video(path, IMAGES, g="10", **OPEN_GROUPS),
    "uneven.mp4": lambda path: video(path, IMAGES, g="8", times=UNEVEN),
    "trimmed.mp4": trimmed,
    "fragments.mp4": lambda path: video(path, IMAGES, g="8", movflags="frag_keyframe+empty_moov"),
    "interlaced.mp4": lambda path: video(path, IMAGES, g="8", flags="+ildct"),
    "uneven.mkv": lambda path: video(path, IMAGES, g="8", times=UNEVEN),
    "open.mkv": lambda path: video(path, IMAGES, g="10", **OPEN_GROUPS),
    "a.avi": lambda path: video(path, IMAGES, "mpeg4", g="8"),
    "b.avi": lambda path: video(path, IMAGES, "mpeg4", g="8", bf="2"),
    "h264.avi": lambda path: video(path, IMAGES, g="8"),
    "a.wmv": lambda path: video(path, IMAGES, "wmv2", g="8"),
    "open.ts": lambda path: video(path, IMAGES, "mpeg2video", g="9", bf="2"),
    "a.m2ts": lambda path: video(path, IMAGES, g="8"),
    "joined.ts": lambda path: joined(path, "libx264"),
    "joined.mpg": lambda path: joined(path, "mpeg2video"),
    "b.mpg": lambda path: video(path, IMAGES, "mpeg2video", g="9", bf="2"),
    "a.h264": lambda path: video(path, IMAGES, g="8"),
    "raw.dcm": lambda path: dicom(path, np.stack(IMAGES), FrameTimeVector=np.diff([0, *UNEVEN]).tolist()),
    "jpeg.dcm": lambda path: dicom(
        path, np.stack(IMAGES), syntax=uid.JPEGBaseline8Bit, frames=list(map(imagecodecs.jpeg8_encode, IMAGES))
    ),
    "h264.dcm": in_dicom,
}


def facts(frames):
    return [(frame.index, frame.seconds, hash(frame.image.tobytes())) for frame in frames]


@pytest.fixture(params=MAKERS)
def path(request, tmp_path):
    return MAKERS[request.param](tmp_path / request.param)


def test_a_stretch_is_that_part_of_a_whole_pass(path):
    whole = list(read_frames(path))
    assert len(whole) == 50
    for first, last in [(0, 3), (7, 9), (8, 20), (10, 11), (17, 30), (27, 33), (41, 49)]:
        assert facts(decode_frames(path, whole[first].seconds, whole[last].seconds)) == facts(whole[first:last])
    assert facts(read_frames(path, whole[45].seconds - 0.001)) == facts(whole[45:])
    assert list(read_frames(path, 100)) == []


def test_scrubbing_gives_the_frame_on_the_screen(path):
    whole = list(read_frames(path))
    with VideoReader(path) as reader:
        for index in (30, 31, 31, 2, 49, 16, 8, 0, 44, 26):
            for late in (0, 0.01):
                assert facts([reader.frame_at(whole[index].seconds + late)]) == facts([whole[index]])
            assert facts([reader.frame(49 - index)]) == facts([whole[49 - index]])
        assert reader.frame_at(100).index == 49
        assert reader.frame_at(-1).index == 0
        near = reader.frame_at(whole[47].seconds, exact=False)
    assert near.seconds == whole[near.index].seconds
    assert (0 if path.suffix == ".mpg" else 35) <= near.index <= 47  # a program stream places only some frames


def test_the_header_gives_the_length_and_rate(tmp_path):
    for name in ("a.mp4", "open.mkv", "a.avi", "jpeg.dcm"):
        with VideoReader(MAKERS[name](tmp_path / name)) as reader:
            assert (reader.rate, reader.duration, duration(tmp_path / name)) == pytest.approx((25, 2, 2))
    assert duration(tmp_path / "none.mp4") is None


def test_a_cut_after_the_start_of_a_stretch_is_reported(tmp_path):
    path = cut(video(tmp_path / "a.mp4", IMAGES, g="8", movflags="faststart"), 0.8)
    assert frame_at(path, 0.8).index == 20
    for start in (0.8, 1.9):
        with pytest.raises(VilliError, match="cut off"):
            list(read_frames(path, start))


def test_pixels_are_converted_once_and_only_when_asked_for(tmp_path, monkeypatch):
    from villi.data.pictures import VideoPicture

    calls, convert = [], VideoPicture.image
    monkeypatch.setattr(VideoPicture, "image", lambda picture: calls.append(1) or convert(picture))
    frames = list(read_frames(video(tmp_path / "a.mp4", IMAGES[:6])))
    assert frames[0].thumbnail(16).shape == (12, 16, 3)
    assert not calls
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda frame: frame.image, [frame for frame in frames for _ in range(4)]))
    assert len(calls) == 6
    assert max(map(error, images[::4], IMAGES[:6], strict=True)) < 5
    assert facts(pickle.loads(pickle.dumps(frames))) == facts(frames)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj422p", "yuv420p10le", "gray"])
def test_a_thumbnail_is_the_image_shrunk(tmp_path, grey, pixels):
    path = video(
        tmp_path / "a.mp4", clip(1, (96, 128)), pixels=pixels, prepare=lambda stream: stream.set_display_rotation(90)
    )
    frame = frame_at(path, 0)
    small = cv2.resize(frame.image, (48, 64), interpolation=cv2.INTER_AREA)
    small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if grey else small
    for same in (frame, Frame(0, 0, frame.image), Frame(0, 0, as_levels(frame.image))):
        assert error(same.thumbnail(64, grey=grey), small) < 4
        assert same.thumbnail(500, grey=grey).shape[:2] == (128, 96)
