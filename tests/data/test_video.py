import gc
import socket
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests.data.samples import clip, cut, error, video
from villi.data.video import frame_count, is_video, read_frames, write_video
from villi.errors import VilliError

KINDS = [
    ("a.mp4", "libx264"),
    ("A.MOV", "libx264"),
    ("a.mkv", "libx264"),
    ("a.ts", "libx264"),
    ("a.avi", "mpeg4"),
    ("h264.avi", "libx264"),
    ("a.mpg", "mpeg2video"),
    ("a.wmv", "wmv2"),
]
RED = np.full((48, 64, 3), (200, 60, 50), np.uint8)


def worst(frames, images):
    return max(error(frame.image, image) for frame, image in zip(frames, images, strict=True))


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_each_container_gives_every_frame_in_time(tmp_path, name, codec):
    path = video(tmp_path / name, clip(), codec)
    frames = list(read_frames(path))
    assert is_video(path)
    assert frame_count(path) in (12, None)
    assert worst(frames, clip()) < 5
    assert [frame.index for frame in frames] == list(range(12))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(12) / 25)


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_a_rotation_tag_is_applied(tmp_path, degrees, mirrored):
    path = video(tmp_path / "a.mp4", clip(), prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    shown = [np.rot90(image, degrees // 90)[:, :: -1 if mirrored else 1] for image in clip()]
    assert worst(read_frames(path), shown) < 5


@pytest.mark.parametrize("flags", ["", "+ildct"], ids=["progressive", "interlaced"])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU709", 1), ("ITU601", 6)])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
def test_the_tagged_matrix_and_range_give_the_colours(tmp_path, matrix, tag, levels, flags):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, levels

    path = video(tmp_path / "a.mp4", [RED] * 3, matrix=matrix, prepare=prepare, flags=flags or "-ildct")
    assert (
        max(np.abs(frame.image.astype(int) - RED).max() for frame in read_frames(path)) <= 6
    )  # the other matrix is 13 off


def test_ten_bits_are_not_cut_to_eight(tmp_path):
    frames = list(read_frames(video(tmp_path / "a.mkv", clip(), "ffv1", pixels="yuv444p10le")))
    assert frames[0].image.dtype == np.uint16
    assert worst(frames, clip()) < 1.5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_frame_rate_gives_the_true_times(tmp_path, name):
    times = [0, 20, 40, 500, 540, 1700]
    frames = read_frames(video(tmp_path / name, clip(6), times=times))
    assert [1000 * frame.seconds for frame in frames] == pytest.approx(times)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mpg", "mpeg2video")])
def test_interlaced_frames_show_no_comb(tmp_path, name, codec):
    fields = clip(24)[::2]
    woven = [np.where(np.arange(48)[:, None, None] % 2, fields[i + 1], fields[i]) for i in range(0, 12, 2)]
    frames = list(read_frames(video(tmp_path / name, woven, codec, flags="+ildct+ilme")))

    def comb(image):
        return np.abs(np.diff(image.mean(axis=2), 2, axis=0)).mean()

    assert max(comb(frame.image) for frame in frames) < comb(woven[0]) / 4
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(6) / 25)


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_video_that_is_cut_off_gives_whole_frames_and_then_the_cause(tmp_path, name, codec, share):
    images = [np.random.default_rng(seed).integers(256, size=(96, 128, 3), dtype=np.uint8) for seed in range(12)]
    path = video(tmp_path / name, images, codec, **({"movflags": "faststart"} if name == "a.mp4" else {}))
    whole, found = list(read_frames(path)), []
    with pytest.raises(VilliError, match=f"{name}: .*cut off"):
        found.extend(read_frames(cut(path, share)))
    assert found or name == "A.MOV"  # its index, at the end, is lost
    assert all(any(np.array_equal(ours.image, frame.image) for frame in whole) for ours in found)


def test_time_runs_on_where_two_recordings_were_joined(tmp_path):
    path = video(tmp_path / "a.mpg", clip(), "mpeg2video")
    path.write_bytes(2 * path.read_bytes())
    assert [frame.seconds for frame in read_frames(path)] == pytest.approx(np.arange(24) / 25)


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts"])
@pytest.mark.parametrize("padding", [b"", bytes(1000), b"\xff" * 333], ids=["none", "zeros", "ones"])
@pytest.mark.parametrize("later", [0, 480], ids=["restarted", "continued"])
def test_joined_and_padded_transport_streams_are_whole(tmp_path, name, padding, later):
    first = video(tmp_path / name, clip()).read_bytes()
    second = video(tmp_path / name, clip(), times=list(range(later, later + 480, 40))).read_bytes()
    (tmp_path / name).write_bytes(first + padding + second + padding)
    frames = list(read_frames(tmp_path / name))
    assert worst(frames, 2 * clip()) < 5
    assert np.diff([frame.seconds for frame in frames]).min() > 0


def test_a_joined_part_under_another_track_number_is_reported(tmp_path):
    parts = [video(tmp_path / "a.ts", clip(), mpegts_start_pid=track).read_bytes() for track in ("256", "300")]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    with pytest.raises(VilliError, match="joined to the video after 12 frames"):
        list(read_frames(tmp_path / "a.ts"))


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_no_frame_of_two_joined_files_is_dropped_in_silence(tmp_path, name, codec):
    path = video(tmp_path / name, clip(), codec)
    path.write_bytes(2 * path.read_bytes())
    try:
        assert len(list(read_frames(path))) == 24
    except VilliError as error:
        assert "joined" in str(error)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(("aspect", "shape"), [(Fraction(3, 2), (48, 96)), (Fraction(3, 4), (64, 64))])
def test_pixels_are_made_square(tmp_path, name, aspect, shape):
    path = video(tmp_path / name, clip(2), prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", aspect))
    frame = next(read_frames(path))
    assert error(frame.image, cv2.resize(clip(2)[0], shape[::-1])) < 5
    assert frame.thumbnail(shape[1] // 2).shape[:2] == (shape[0] // 2, shape[1] // 2)


@pytest.mark.parametrize("flags", ["-ildct", "+ildct"], ids=["progressive", "interlaced"])
@pytest.mark.parametrize(("shape", "matrix"), [((720, 960), "ITU709"), ((576, 720), "ITU601")])
def test_untagged_colours_go_by_the_size(tmp_path, shape, matrix, flags):
    image = np.full((*shape, 3), RED[0, 0])
    frame = next(read_frames(video(tmp_path / "a.mp4", [image], matrix=matrix, flags=flags, preset="ultrafast")))
    assert np.abs(np.array([frame.image[9, 9], frame.thumbnail(32)[9, 9]], int) - RED[0, 0]).max() <= 6


def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        picture, sound = container.add_stream("libx264", 25), container.add_stream("aac", 8000)
        picture.codec_context.height, picture.codec_context.width = RED.shape[:2]
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        for stream, frame in [(picture, av.VideoFrame.from_ndarray(RED)), (sound, silence)]:
            container.mux(stream.encode(frame) + stream.encode())
    assert len(list(read_frames(tmp_path / "a.mkv"))) == 1


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video(tmp_path / "other.ts", clip())
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    with pytest.raises(VilliError, match="not MP4"):
        next(read_frames("a.mp4"))
    with pytest.raises(VilliError, match="no such file"):
        next(read_frames("concat:other.ts"))


def test_neither_a_name_nor_a_playlist_reaches_a_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "a.m3u8"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        for path in (address, playlist):
            assert frame_count(path) is None
            with pytest.raises(VilliError):
                next(read_frames(path))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_frames_are_not_kept(tmp_path):
    write_video(tmp_path / "a.mp4", [RED] * 200)
    gc.collect()
    gc.disable()
    try:
        for frame in read_frames(tmp_path / "a.mp4"):
            if frame.index == 199:
                alive = sum(isinstance(thing, av.VideoFrame) for thing in gc.get_objects())
    finally:
        gc.enable()
    assert alive < 10


def test_a_written_video_reads_back_at_an_even_size(tmp_path):
    images = [image[:47, :63] for image in clip()]
    write_video(tmp_path / "a.partial", iter(images), 30000 / 1001)
    frames = list(read_frames(tmp_path / "a.partial"))
    assert frames[0].image.shape == (48, 64, 3)
    assert max(error(frame.image[:47, :63], image) for frame, image in zip(frames, images, strict=True)) < 6
    assert frames[-1].seconds == pytest.approx(11 * 1001 / 30000)


def test_a_real_laryngoscopy_is_read_to_its_end(real_data):
    path = real_data / "video" / "vocal-folds.mp4"
    assert [frame.image.shape for frame in read_frames(path)] == [(448, 448, 3)] * 47
    assert frame_count(path) == 47
