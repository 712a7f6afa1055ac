"""How quickly the app answers, and how well it learns from a few strokes.

python -m benchmarks.app_study [labeller] [opening] [live] [--develop]

It needs kvasir-seg under VILLI_DATA, DINOv2's weights and Chromium. Every part drives a real `villi open`.
"""

import argparse
import os
import shutil
import time
from contextlib import closing
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.labeller import Labeller, wait_for
from tests.app.served import Served, chromium, write_camera
from villi import read_image, synthetic
from villi.data.video import write_video

KVASIR = Path(os.environ.get("VILLI_DATA", "../shared/data")) / "kvasir-seg"
STROKES = 60
RATE = 25
WATCHED_SECONDS = 14
IN_VIEW = 0.02  # of the field: a lesion that covers this much has come into view

# Notes when each picture is shown, and each frame sent and answered. A frame's number is the grey of its corner.
PROBE = """
window.log = { pictures: [], answers: [] };
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
    const frame = typeof message === "string" ? JSON.parse(message).seconds * 25 : (message[5] - 8) / 2.4;
    const sent = performance.now();
    this.addEventListener("message", ({ data }) => {
        const { outlines, stale } = JSON.parse(data);
        log.answers.push([sent, performance.now(), Math.round(frame), stale ? -1 : outlines.length]);
    }, { once: true });
    send.call(this, message);
};
const transfer = ImageBitmapRenderingContext.prototype.transferFromImageBitmap;
ImageBitmapRenderingContext.prototype.transferFromImageBitmap = function (picture) {
    log.pictures.push([performance.now(), log.pictures.length]);
    transfer.call(this, picture);
};
const camera = document.querySelector("#camera");
const shown = (now, { presentedFrames }) => {
    log.pictures.push([now, presentedFrames]);
    camera.requestVideoFrameCallback(shown);
};
camera.requestVideoFrameCallback(shown);
"""


def labeller(scratch: Path, develop: bool) -> None:
    """Two strokes on each of 30 frames. The Dice is of the settled draft's outlines, on frames that it never had."""
    offered, tested = (range(701, 801), range(801, 851)) if develop else (range(701, 851), range(851, 1001))
    masks = {
        f"{number}.jpg": read_image(KVASIR / f"masks/{number}.png")[..., 0] > 127 for number in [*offered, *tested]
    }
    for order in ("proposed", "random"):
        (folder := scratch / order).mkdir()
        for number in offered:
            shutil.copyfile(KVASIR / f"frames/{number}.jpg", folder / f"{number}.jpg")
        random = np.random.default_rng(0)
        shuffled = iter(random.permutation(offered))
        with closing(Served(folder)) as served:
            user = Labeller(served, folder, random)
            wait_for(served, lambda status: status["encoded"] == len(offered))
            for _ in range(STROKES // 2):
                name = served.api("proposal")["name"] if order == "proposed" else f"{next(shuffled)}.jpg"
                user.correct(name, masks[name])
            # The tested frames come only now. Saving the setup makes the app read its folder again.
            for number in tested:
                shutil.copyfile(KVASIR / f"frames/{number}.jpg", folder / f"{number}.jpg")
            served.api("setup", {"pattern": None})
            wait_for(served, lambda status: status["state"] == "ready")
            found = {f"{number}.jpg": user.outlined(f"{number}.jpg", masks[f"{number}.jpg"].shape) for number in tested}
            dice = [2 * (own & masks[name]).sum() / (own.sum() + masks[name].sum()) for name, own in found.items()]
            error = np.std(dice) / len(dice) ** 0.5
            print(f"Dice after {STROKES} strokes, in {order} order: {np.mean(dice):.3f} ± {error:.3f}", flush=True)
            if order == "random":
                frames = wait_for(served, lambda status: status["encoded"] == status["pictures"])["encoded"]
                user.waits.clear()
                for name in list(found)[:5]:
                    user.correct(name, masks[name])
                print(f"From a stroke to its map, with {frames} frames encoded: {spread(user.waits)}", flush=True)


def opening(scratch: Path) -> None:
    """From starting the command to the picture on the page; then from a key to the next picture, while it encodes."""
    (stills := scratch / "stills").mkdir()
    frames = [path.read_bytes() for path in sorted(KVASIR.glob("frames/*"))]
    for number in range(5000):
        (stills / f"P{number // 20:03}_{number % 20}.jpg").write_bytes(frames[number % len(frames)])
    (film := scratch / "film").mkdir()
    write_video(scratch / "second.mp4", (full_hd(frame.image) for frame in synthetic.clip(frames=RATE)))
    repeat(scratch / "second.mp4", film / "hour.mp4", 3600)
    os.environ["VILLI_CACHE"] = str(scratch / "cache")  # an empty one, so that there is encoding to do
    with chromium() as window:
        for what, folder, key in [
            ("5,000 images", stills, "ArrowDown"),
            ("an hour of full HD", film, "Shift+ArrowRight"),
        ]:
            page, started = window.new_page(), time.perf_counter()
            with closing(Served(folder)) as served:
                page.goto(served.address, wait_until="commit")
                page.wait_for_function("() => document.querySelector('#picture-name')?.textContent")
                first, waits = time.perf_counter() - started, []
                page.click("#setup-later")
                wait_for(served, lambda status: status["encoded"])
                for _ in range(8):
                    time.sleep(1.2)  # encoding pauses for a second after each picture
                    before, started = page.evaluate("sessionStorage.place"), time.perf_counter()
                    page.keyboard.press(key)
                    page.wait_for_function("before => sessionStorage.place !== before", arg=before)
                    waits.append(time.perf_counter() - started)
                page.close()
            print(f"First picture of {what}: {first:.2f} s; the next, while encoding: {spread(waits)}", flush=True)


def live(scratch: Path) -> None:
    """On a synthetic clip in full HD, with a draft that has learned from other synthetic patients."""
    (folder := scratch / "live").mkdir()
    stills = {f"P{seed}.png": synthetic.frame(seed=seed) for seed in range(1, 5)}
    for name, frame in stills.items():
        cv2.imwrite(folder / name, frame.image[..., ::-1])
    clip = list(synthetic.clip(frames=100, seed=9))
    onset = next(index for index, frame in enumerate(clip) if frame.lesion.sum() > IN_VIEW * frame.field.sum())
    images = [full_hd(frame.image, corner=round(8 + 2.4 * index)) for index, frame in enumerate(clip)]
    write_video(scratch / "pass.mp4", images)
    repeat(scratch / "pass.mp4", folder / "clip.mp4", 10)
    with closing(Served(folder)) as served, chromium(write_camera(scratch / "camera.y4m", images)) as window:
        user = Labeller(served, folder, np.random.default_rng(0))
        for name, frame in stills.items():
            user.correct(name, frame.lesion)
        wait_for(served, lambda status: status["state"] == "ready")
        for source, place in [("a camera", 0), ("a file", 1)]:
            page = window.new_page()
            page.goto(f"{served.address}#live")
            page.evaluate(f"() => {{ {PROBE} }}")
            page.select_option("#live-source", index=place)
            page.click("#live-start")
            page.wait_for_function("() => log.answers.length > 20")
            page.evaluate("log.answers.length = 0")
            started = page.evaluate("performance.now()")
            time.sleep(WATCHED_SECONDS)
            log = page.evaluate("log")
            page.close()
            times, counts = np.array([row for row in log["pictures"] if row[0] > started]).T
            rate, moves = 1000 * np.ptp(counts) / np.ptp(times), sum(row[3] >= 0 for row in log["answers"])
            print(
                f"Live from {source}: {rate:.1f} pictures and {moves / WATCHED_SECONDS:.1f} outlines a second; "
                f"a new lesion is outlined after {spread(delays(log['answers'], onset, len(clip)))}",
                flush=True,
            )


def delays(answers: list[list[float]], onset: int, length: int) -> list[float]:
    """For each pass of the clip, from when the lesion came into view to the first answer that has an outline."""
    found, came = [], None
    for before, (sent, answered, frame, outlines) in pairwise(answers):
        if before[2] % length < onset <= frame % length:
            came = sent - 1000 * (frame % length - onset) / RATE
        if came is not None and outlines > 0:
            found.append((answered - came) / 1000)
            came = None
    return found


def spread(seconds: list[float]) -> str:
    return f"{np.median(seconds):.2f} s (at most {max(seconds):.2f})" if seconds else "never"


def full_hd(image: np.ndarray, corner: int = 0) -> np.ndarray:
    picture = np.zeros((1080, 1920, 3), np.uint8)
    picture[:, 328:1592], picture[:16, :16] = cv2.resize(image, (1264, 1080), interpolation=cv2.INTER_CUBIC), corner
    return picture


def repeat(video: Path, longer: Path, times: int) -> None:
    """Without encoding it again."""
    with av.open(video) as source, av.open(longer, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(one), one.pts, one.dts, one.is_keyframe) for one in source.demux(video=0) if one.size]
        unit = source.streams.video[0].time_base
        length = int(Fraction(len(packets), RATE) / unit)
        for turn in range(times):
            for content, pts, dts, is_keyframe in packets:
                packet = av.Packet(content)
                packet.pts, packet.dts, packet.is_keyframe = pts + turn * length, dts + turn * length, is_keyframe
                packet.time_base, packet.stream = unit, stream
                target.mux(packet)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["labeller", "live", "opening"])
    parser.add_argument("--develop", action="store_true", help="paint on frames 701-800, and test on 801-850")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        if "labeller" in (parts := options.parts or ["labeller", "live", "opening"]):
            labeller(Path(temporary), options.develop)
        if "live" in parts:
            live(Path(temporary))
        if "opening" in parts:
            opening(Path(temporary))
