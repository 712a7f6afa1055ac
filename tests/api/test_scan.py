import base64
import io
import json
import re
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import villi
from tests.data.samples import dicom
from tests.scanning.sweeps import dice, green_model, view
from tests.scenes import SIDE, saved, scene, spot
from tests.studies import read_table, villi_command, write_images, write_table
from villi.data.dataset import DEFAULT_LAYOUT
from villi.data.reader import read_dataset
from villi.data.video import read_frames, write_video
from villi.report.overlay import heat_layer, outlined


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("model"), "ladder", None)


@pytest.fixture(scope="module")
def clip(model):
    """Healthy, dark in frames 4 and 5, and with a lesion in frames 14 to 21."""
    frames = [scene(spot() & (14 <= index < 22), index) // (16 if index in (4, 5) else 1) for index in range(30)]
    write_video(model.with_name("clip.mp4"), frames, 10)
    return model.with_name("clip.mp4")


@pytest.fixture(scope="module")
def scanned(model, clip):
    return villi.scan(model, clip, clip.with_name("out"), overlay_video=True).to_dict()["inputs"][0]


def test_the_command_maps_frames_finishes_the_rest_and_exits_1(model, tmp_path):
    write_images(tmp_path / "data", [scene(spot()), scene()])
    (tmp_path / "data" / "2.png").write_bytes(b"cut")
    done = villi_command("scan", model, "data", "--out", "out", "--json", cwd=tmp_path)
    assert done.returncode == 1 and "2.png" in done.stderr
    ill, well = json.loads(done.stdout)["inputs"]
    assert (ill["path"], ill["frames"], well["targets"]) == ("data/0.png", 1, []) and ill["frames_per_second"] > 0
    first, found = ill["targets"][0], np.load(tmp_path / "out" / ill["map"])
    assert spot()[first["y"], first["x"]] and (first["frame"], first["label"]) == (0, "lesion")
    assert found["probabilities"].shape == (SIDE, SIDE, 2) and found["classes"].tolist() == ["healthy", "lesion"]
    whole = villi.heat_map(model, scene(spot()))
    for name in "suspicion", "probabilities":
        np.testing.assert_allclose(found[name], getattr(whole, name), atol=0.005)
    assert found["suspicion"][first["y"], first["x"]] == pytest.approx(first["probability"], abs=0.01)
    assert [each["predicted"] for each in villi.predict(model, tmp_path / "data").to_dict()["predictions"][:2]] == [
        "lesion",
        "healthy",
    ]
    row = read_table(tmp_path / "out" / "tables" / "inputs.csv")[0]
    assert float(row["Assessed, %"]) == pytest.approx(100 * ill["assessed"]) and ill["assessed"] > 0.9


def test_lesions_are_exported_as_masks_and_coco_that_villi_reads_back(model, tmp_path):
    table = write_images(tmp_path / "data", [scene(spot()), scene(), scene() // 16], patient=list("abc"))
    ill, *_ = villi.scan(model, table, tmp_path / "out").to_dict()["inputs"]
    (lesion,), truth = ill["lesions"], villi.heat_map(model, scene(spot())).lesions
    assert lesion["area"] == pytest.approx(truth.sum(), rel=0.05) and spot()[truth].all()
    assert cv2.pointPolygonTest(np.float32(lesion["outline"]), (lesion["x"], lesion["y"]), False) > 0
    first, second = read_dataset(tmp_path / "out" / "lesions" / "labels.csv", DEFAULT_LAYOUT).rows
    assert (first.label, first.patient, second.label) == ("lesion", "a", "healthy")
    np.testing.assert_array_equal(first.marked(truth.shape), truth)
    first, second = read_dataset(tmp_path / "out" / "lesions" / "coco.json", DEFAULT_LAYOUT).rows
    assert (first.label, second.label) == ("lesion", "healthy") and dice(first.marked(truth.shape), truth) > 0.97


@pytest.mark.parametrize("side", [64, SIDE, 700])
def test_tissue_keeps_its_colours_and_heat_is_clear_where_it_is_healthy(side):
    image, truth = view()
    found, picture = villi.heat_map(green_model(), image), cv2.resize(image, (side, side))
    lesion = cv2.resize(truth.astype(np.uint8), (side, side))
    near, changed = (
        cv2.dilate(lesion, np.ones((side // 16 + 30,) * 2)) > 0,
        (outlined(picture, found) != picture).any(axis=2),
    )
    assert changed[near].any() and not changed[~near].any()
    opacity = heat_layer(found, picture.shape)[..., 3]
    assert opacity[lesion > 0].mean() > 100 and not opacity[~near].any()
    assert found._repr_png_().startswith(b"\x89PNG")


def test_a_video_gives_a_timeline_segments_and_an_overlay(scanned, clip):
    (segment,) = scanned["segments"]
    assert 14 <= segment["first"] <= segment["key_frame"] <= segment["last"] <= 21
    assert segment["start"] == pytest.approx(segment["first"] / 10)
    assert scanned["targets"][0]["frame"] == segment["key_frame"]
    rows = read_table(clip.with_name("out") / scanned["timeline"])
    assert len(rows) == scanned["frames"] == 30 and [row["frame"] for row in rows if not row["score"]] == ["4", "5"]
    painted = list(read_frames(clip.with_name("out") / scanned["overlay_video"]))
    assert len(painted) == 30 and painted[-1].seconds == pytest.approx(2.9)
    assert (clip.with_name("out") / segment["overlay"]).exists()


def test_the_report_opens_with_pictures_and_a_click_shows_a_frame(scanned, clip, page):
    page.goto(clip.with_name("out").joinpath("report.html").as_uri())
    assert page.locator("h2").all_inner_texts()[::2] == ["Where to look", "Tables"]
    shown, chart = page.locator(".player figure:visible"), page.locator(".player svg")
    assert shown.inner_text().startswith(f"Frame {scanned['segments'][0]['key_frame']},")
    for frame, words in (18, "1: lesion"), (9, "No target"), (4, "Not assessed"):
        chart.click(position={"x": chart.bounding_box()["width"] * (frame + 0.5) / 30, "y": 20})
        assert shown.inner_text().startswith(f"Frame {frame},") and words in shown.inner_text()
    page.keyboard.press("ArrowLeft")
    assert shown.inner_text().startswith("Frame 3,") and not shown.locator(".heat").is_visible()
    page.get_by_label("Show heat").check()
    assert shown.locator(".heat").is_visible() and shown.locator(".heat").evaluate("each => each.naturalWidth")


def test_the_report_says_how_well_the_model_did_and_flags_unusual_frames(tmp_path, monkeypatch, keyless):
    model = replace(green_model(), performance={"maps": {"dice": 0.83, "interval": {"dice": [0.8, 0.86]}}})
    evidence = model.mapper.evidence
    monkeypatch.setattr(model.mapper, "evidence", lambda *given: replace(evidence(*given), unusual=True))
    found = villi.scan(model, write_images(tmp_path / "data", [view()[0]]), tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "Dice of 0.83 (95% interval 0.80 to 0.86)" in page and "Far from training</span>" in page
    assert found.to_dict()["inputs"][0]["unusual"]


def test_dicom_frames_are_scanned_and_no_field_of_the_header_is_copied(model, tmp_path):
    frames = np.stack([scene(), scene(spot())])
    dicom(tmp_path / "IM0001", frames, PatientName="Smith^Jane", PatientID="Smith42", FrameTime=500)
    (facts,) = villi.scan(model, tmp_path / "IM0001", tmp_path / "out").to_dict()["inputs"]
    assert (facts["frames"], facts["targets"][0]["frame"], facts["targets"][0]["seconds"]) == (2, 1, 0.5)
    assert not any(b"Smith" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file())


def test_a_cut_off_video_is_scanned_as_far_as_it_goes(model, clip, tmp_path):
    import av

    with av.open(clip) as source, av.open(tmp_path / "whole.mp4", "w", options={"movflags": "faststart"}) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.dts is not None):
            packet.stream = stream
            copy.mux(packet)
    content = (tmp_path / "whole.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: len(content) // 2])
    found = villi.scan(model, tmp_path / "cut.mp4", tmp_path / "out")
    (facts,) = found.to_dict()["inputs"]
    assert 5 < facts["frames"] < 30 and not facts["complete"] and "cut.mp4" in found.failures[0]


@pytest.fixture
def keyless(monkeypatch):
    """For a model that has no file."""
    monkeypatch.setattr("villi.api.scan.model_key", lambda *_: b"")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Three stretches of 0.8 s, once `short_stretches` is on."""
    path = tmp_path_factory.mktemp("sweep") / "sweep.mp4"
    write_video(path, (view(3 * index, lesion=10 <= index < 45)[0] for index in range(60)), 25)
    return path


@pytest.fixture
def short_stretches(monkeypatch, keyless):
    for module in "scanning.stretches", "api.scan_videos":
        monkeypatch.setattr(f"villi.{module}.STRETCH", 0.8)


def same(first, second):
    return all(path.read_bytes() == (second / path.name).read_bytes() for path in first.glob("001-*"))


def test_a_stopped_scan_goes_on_and_cores_that_share_a_video_change_nothing(sweep, tmp_path, short_stretches):
    def stop():
        if len(stopped.mapper.seen) == 9:
            raise KeyboardInterrupt

    stopped, resumed = green_model(before=stop), green_model()
    with pytest.raises(KeyboardInterrupt):
        villi.scan(stopped, sweep, tmp_path / "resumed", jobs=1)
    (facts,) = villi.scan(resumed, sweep, tmp_path / "resumed", jobs=1).to_dict()["inputs"]
    assert len(resumed.mapper.seen) == 4 and [(each["first"], each["last"]) for each in facts["segments"]] == [(10, 44)]
    villi.scan(green_model(), sweep, tmp_path / "shared", jobs=8)
    assert same(tmp_path / "resumed", tmp_path / "shared")


def test_the_overlay_video_outlines_the_lesion_in_carried_frames_too(sweep, tmp_path, short_stretches):
    villi.scan(green_model(), sweep, tmp_path, overlay_video=True)
    film = list(read_frames(tmp_path / "001-sweep-overlay.mp4"))
    cyan = [np.argwhere(frame.image[:SIDE, :, 2] > frame.image[:SIDE, :, 0] + 70.0) for frame in film]
    assert [index for index, places in enumerate(cyan) if len(places)] == list(range(10, 45))
    assert cyan[24].mean(axis=0) == pytest.approx((140, 190 - 3 * 24), abs=4)


def test_a_table_may_name_a_stretch_or_one_frame(sweep, tmp_path, keyless):
    rows = [{"image": sweep, "start": 1, "end": 2, "time": ""}, {"image": sweep, "start": "", "end": "", "time": 0.8}]
    stretch, frame = villi.scan(green_model(), write_table(tmp_path / "t.csv", rows), tmp_path / "out").to_dict()[
        "inputs"
    ]
    assert (stretch["frames"], stretch["segments"][0]["first"], frame["targets"][0]["frame"]) == (25, 25, 20)


def test_neither_memory_nor_the_report_grows_with_a_videos_length(tmp_path, monkeypatch, short_stretches):
    monkeypatch.setattr("villi.api.scan_videos.MOST_PREVIEWS", 4)
    model, peaks, sizes = green_model(before=lambda: model.mapper.seen.clear()), [], []
    for count in 10, 60, 260:
        write_video(tmp_path / "clip.mp4", [view()[0][96:160, 32:128]] * count)
        tracemalloc.start()
        villi.scan(model, tmp_path / "clip.mp4", tmp_path / "out", jobs=1, progress=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        sizes.append((tmp_path / "out" / "report.html").stat().st_size)
    assert peaks[2] - peaks[1] < 200 * 2500 and sizes[2] - sizes[1] < 30_000


def test_no_name_travels_with_an_anonymous_scan(model, tmp_path):
    frame = cv2.copyMakeBorder(scene(spot()), 0, 0, 120, 0, cv2.BORDER_CONSTANT)
    for corner in (4, 40), (190, 215):
        cv2.putText(frame, "JANE SMITH", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
    Image.fromarray(frame).save(tmp_path / "smith.png")
    write_video(tmp_path / "smith.mp4", [frame] * 3)
    inputs = [tmp_path / name for name in ("smith.png", "smith.mp4", "smith.avi")]
    villi.scan(model, inputs, out := tmp_path / "out", anonymous=True, overlay_video=True)
    for path in out.rglob("*.*"):
        assert "smith" not in path.name and (path.is_dir() or b"smith" not in path.read_bytes())
    previews = re.findall(r"image/jpeg;base64,([^\"]+)", (out / "report.html").read_text("utf-8"))
    pictures = [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in previews]
    pictures += [villi.read_image(path) for path in (*out.glob("*.png"), *out.glob("lesions/images/*"))]
    pictures += [each.image for each in read_frames(out / "002-input-2-overlay.mp4")]
    assert len(pictures) == 12
    for picture in pictures:
        assert picture[:SIDE][frame.min(axis=2) > 200].mean() < 8 and picture[150, 220].max() > 60


def test_without_a_healthy_class_there_are_maps_but_no_targets(model, tmp_path):
    table, unnamed = (write_images(tmp_path / "data", [scene(spot())]), replace(villi.load(model), healthy=None))
    found = villi.scan(unnamed, table, tmp_path / "out")
    assert found.to_frame().empty and "--healthy" in str(found) and (tmp_path / "out" / "001-0.png").exists()
    assert len(villi.scan(unnamed, table, tmp_path / "out", layout=villi.Layout(healthy="Healthy")).to_frame())


def test_a_video_without_a_healthy_class_gets_a_timeline_and_a_tinted_film(tmp_path, keyless):
    write_video(tmp_path / "clip.mp4", [view()[0]] * 2)
    found = villi.scan(
        replace(green_model(), healthy=None), tmp_path / "clip.mp4", tmp_path / "out", overlay_video=True
    )
    (facts,) = found.to_dict()["inputs"]
    assert (facts["segments"], facts["score"], facts["frames_not_assessed"]) == ([], None, 0)
    tinted = list(read_frames(tmp_path / "out" / facts["overlay_video"]))[1].image[:SIDE, :SIDE]
    assert tinted[view()[1]][:, 0].mean() > view()[0][view()[1]][:, 0].mean() + 40


def test_full_hd_frames_give_targets_in_their_own_pixels(model, tmp_path):
    frame = cv2.resize(scene(spot()), (1080, 1080), interpolation=cv2.INTER_CUBIC)
    table = write_images(tmp_path / "data", [cv2.copyMakeBorder(frame, 0, 0, 700, 140, cv2.BORDER_CONSTANT)])
    resized = replace(loaded := villi.load(model), mapper=replace(loaded.mapper, field_size=276.0))
    first = villi.scan(resized, table, tmp_path / "out").to_frame().iloc[0]
    assert spot()[first.y * SIDE // 1080, (first.x - 700) * SIDE // 1080]
