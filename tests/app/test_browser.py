"""The app in Chromium, as a user drives it."""

import json
import re
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import villi
from tests.app.conftest import SIZE
from tests.app.served import CHROMIUM, chromium, write_camera
from villi import synthetic
from villi.app.pictures import Place

expect.set_options(timeout=90_000)


@pytest.fixture
def tab(require):
    """Opens tabs. The test fails if one has a script error, or asks for anything but villi."""
    require(CHROMIUM, "needs Chromium on the PATH")
    faults, windows = [], []

    def open_tab(served, camera=None):
        windows[:] = windows or [stack.enter_context(chromium(camera))]
        page = windows[0].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: re.match(r"http://127\.0\.0\.1:|data:", request.url) or faults.append(request.url),
        )
        page.goto(served.address)
        expect(page.locator("#view-note")).to_be_hidden()
        return page

    with ExitStack() as stack:
        yield open_tab
    assert not faults


def on_screen(page, x, y):
    """Where these fractions of the picture are."""
    return page.evaluate(
        """async ([x, y]) => {
            const { box, canvas } = await import("/static/viewer.js");
            const [at, corner] = [box(), canvas.getBoundingClientRect()];
            return [corner.x + at.x + x * at.width, corner.y + at.y + y * at.height];
        }""",
        [float(x), float(y)],
    )


def drag(page, *points):
    page.mouse.move(*on_screen(page, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(page, *point), steps=2)
    page.mouse.up()


def show(page, name):
    page.get_by_title(name, exact=True).click()
    expect(page.locator("#picture-name")).to_have_text(name)


def saved(page):
    expect(page.locator("#saved")).to_have_text("All saved")


def test_labelling_survives_a_reload_a_second_tab_and_a_killed_server(app, folder, serve, tab, opened):
    served = serve(folder)
    page = tab(served)
    page.get_by_label("Add a class").fill("<b>x</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#chosen-class")).to_have_text("<b>x</b>")
    page.mouse.move(*on_screen(page, 0.5, 0.5))
    page.mouse.wheel(0, -100)
    drag(page, (0.3, 0.3), (0.7, 0.3))
    drag(page, (0.3, 0.4), (0.7, 0.4))
    page.keyboard.press("Control+z")
    page.keyboard.press("e")
    drag(page, (0.5, 0.25), (0.5, 0.35))
    saved(page)

    other = tab(served)
    other.keyboard.press("p")
    other.keyboard.press("1")
    for corner in [(0.3, 0.5), (0.7, 0.5), (0.5, 0.65)]:
        other.mouse.click(*on_screen(other, *corner))
    other.keyboard.press("Enter")
    page.bring_to_front()
    expect(page.locator("#here")).to_contain_text("<b>x</b>, healthy")

    served.process.kill()
    expect(page.locator("#banner")).to_contain_text("not running")
    page.keyboard.press("b")
    drag(page, (0.3, 0.75), (0.7, 0.75))
    expect(page.locator("#saved")).to_have_text("1 not saved yet")
    page.close()
    page = tab(serve(folder, served.port))
    expect(page.locator("#here")).to_contain_text("healthy")
    page.wait_for_function("() => !localStorage.length")
    page.reload()
    saved(page)

    regions = opened(folder).workspace.painted(Place("P1_a.png"))
    x, y = (np.array([(0.4, 0.3), (0.5, 0.3), (0.4, 0.4), (0.5, 0.55), (0.4, 0.75)]) * (320, 280)).astype(int).T
    assert regions["<b>x</b>"][y, x].tolist() == [True, False, False, False, True]
    assert regions["healthy"][y, x].tolist() == [False, False, False, True, False]


def test_a_video_is_scrubbed_played_and_labelled_and_a_bad_file_says_why(app, folder, serve, tab):
    (folder / "P2_cut.png").write_bytes((folder / "P2_a.png").read_bytes()[:300])
    served = serve(folder)
    page = tab(served)
    show(page, "P2_cut.png")
    expect(page.locator("#view-note")).to_contain_text("cut off")
    show(page, "P1_clip.mp4")
    expect(page.locator("#clock")).to_contain_text("frame 0")
    page.locator("#scrub").fill("25")
    for key in ["s", "Shift+ArrowRight", "ArrowRight", "s"]:
        page.keyboard.press(key)
    page.get_by_role("button", name="Patient", exact=True).click()
    expect(page.locator("#here")).to_contain_text("patient · first")
    stretch, patient = served.api("labels")["labels"]
    assert (stretch["first"], stretch["last"], patient["patient"]) == (1, pytest.approx(2.04), "P1")
    page.keyboard.press("Space")
    expect(page.locator("#clock")).to_contain_text("frame 99")


def paint_truth(page, number):
    """One stroke in the lesion of that patient's still, if it has one, and one in healthy tissue."""
    frame = synthetic.frame("Marsh 3c" if number % 2 else "Marsh 0", seed=number, **SIZE)
    lit = frame.field & (frame.image[..., 0] > 110)
    for key, region in [("2", frame.lesion), ("1", lit & ~frame.lesion)]:
        if region.any():
            depth = cv2.distanceTransform(cv2.medianBlur(region.view(np.uint8), 15), cv2.DIST_L2, 3)
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            reach = 0.6 * depth.max()
            page.keyboard.press(key)
            drag(page, ((x - reach) / 320, y / 280), ((x + reach) / 320, y / 280), (x / 320, (y + reach) / 280))


def test_a_whole_study_from_the_folder_to_a_live_camera(folder, serve, tab, tmp_path):
    camera = write_camera(
        tmp_path / "camera.y4m", (one.image for one in synthetic.clip(frames=75, text=True, seed=1, **SIZE))
    )
    served = serve(folder)
    page = tab(served, camera)
    expect(page.locator("#preview-summary")).to_have_text("7 files of 6 patients; 7 have a label.")
    page.get_by_role("button", name="Check every file").click()
    expect(page.locator("#findings")).to_contain_text("few patients")
    page.get_by_label("Your name").fill("Tester")
    page.get_by_role("button", name="Use these").click()
    expect(page.locator("#setup")).to_be_hidden()

    for number in (2, 1, 3, 5):
        show(page, f"P{number}_a.png")
        paint_truth(page, number)
    expect(page.locator("#accuracy")).to_contain_text("4 patients")
    expect(page.locator("#verdict")).to_contain_text("Marsh 3c")
    page.keyboard.press("a")
    expect(page.locator("#here")).to_contain_text("from the model's outline · Tester")
    page.keyboard.press("n")
    expect(page.locator("#picture-name")).to_have_text(re.compile("P1_clip|P[46]_a"))

    page.get_by_role("link", name="Use").click()
    page.get_by_role("button", name="Run the study").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#job-title")).to_have_text("Cancelled")
    page.get_by_role("button", name="Save the model").click()
    expect(page.locator("#cancel")).to_be_visible()
    same = villi.train(folder / "villi-labels/labels.csv", "ladder").model
    expect(page.locator("#cancel")).to_be_hidden()
    assert page.locator("#job-title").inner_text() == "The model is saved", page.locator("#job-output").inner_text()
    image, (model,) = villi.read_image(folder / "P5_a.png"), folder.glob("villi-labels/models/model-*")
    assert np.array_equal(villi.heat_map(model, image).suspicion, villi.heat_map(same, image).suspicion, equal_nan=True)

    page.get_by_label("What to scan").select_option("file")
    page.get_by_role("button", name="Scan").click()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open the report").click()
    expect(popup.value.locator("body")).to_contain_text(re.compile("P1_clip|P[46]_a"))
    popup.value.close()

    page.get_by_role("link", name="Live").click()
    page.get_by_label("Patient", exact=True).fill("P9")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#live-state")).to_contain_text("Marsh 3c")
    page.keyboard.press("k")
    expect(page.locator("#toast")).to_contain_text("Kept as")
    ((name, patient),) = json.loads((folder / "villi-labels/study.json").read_text())["kept"].items()
    kept, caption = villi.read_image(folder / "villi-labels" / name), synthetic.frame(text=True, **SIZE).text
    assert patient == "P9" and kept.mean() > 40 and kept[caption].mean() < 20
    page.get_by_role("button", name="Stop").click()
    page.get_by_label("Source").select_option("file P1_clip.mp4")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#live-state")).to_contain_text("Marsh 3c")
    expect(page.locator("#live-note")).to_contain_text("The video has ended")
