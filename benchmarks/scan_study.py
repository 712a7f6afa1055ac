"""The tables of docs/scanning.md: `python -m benchmarks.scan_study MODEL DATA_FOLDER [speed carrying]`.

The model should be one of polyps that has not seen Kvasir-SEG.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

import villi
from benchmarks.contests.dinov2 import FRAME, forms
from benchmarks.markdown import figure, table
from benchmarks.moving import RATE, SHOT, moving
from benchmarks.timing import best_times
from villi.arrays import Region
from villi.data.dataset import DEFAULT_LAYOUT, Row
from villi.data.reader import read_dataset
from villi.data.video import write_video
from villi.jobs import worker_count
from villi.scanning.following import INTERVAL, follow
from villi.scanning.maps import HeatMap

HD_SHOTS, UHD_SHOTS, DICE_SHOTS = 12, 2, 6
STILLS = (10, 50)
HUGE = (9_000, 7_000)  # pixels
THINNED = 4  # masks are compared at every fourth pixel
# A child starts with its parent's peak of memory, so the command gets a small parent.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def speed(model: Path, rows: Sequence[Row], work: Path) -> str:
    """Each is the whole command, from its start to its last file. The peer is taken to scale perfectly with cores."""
    write_video(work / "hd.mp4", (image for image, _ in moving(rows[:HD_SHOTS])), RATE)
    write_video(work / "4k.mp4", (image for image, _ in moving(rows[:UHD_SHOTS], 2160)), RATE)
    cv2.imwrite(work / "huge.jpg", cv2.resize(rows[0].picture()[..., ::-1], HUGE, interpolation=cv2.INTER_CUBIC))
    cases = {
        "Video, 1920×1080": ([work / "hd.mp4"], HD_SHOTS * SHOT),
        "Video, 3840×2160": ([work / "4k.mp4"], UHD_SHOTS * SHOT),
        **{f"{count} stills": ([row.path for row in rows[:count]], count) for count in STILLS},
        "A still of 63 megapixels": ([work / "huge.jpg"], 1),
    }
    _scan(model, [rows[0].path], work)  # which compiles the kernels
    lines = []
    for name, (inputs, count) in cases.items():
        seconds, cpu, peak = _scan(model, inputs, work)
        lines.append([name, count, *map(figure, (seconds, count / seconds, 1000 * cpu / count, peak))])
    name, entrant = next(iter(forms(FRAME).items()))
    pictures = [row.picture() for row in rows[:4]]
    each = best_times([entrant(pictures)])[0] / len(pictures)
    lines.append([name, "", "", figure(worker_count(None) / each), figure(1000 * each), ""])
    return table(["Input", "Frames", "Seconds", "Frames/s", "CPU ms a frame", "Peak MiB"], lines)


def carrying(path: Path, rows: Sequence[Row], work: Path) -> str:
    model, truths = villi.load(path), []

    def noted(image: np.ndarray, truth: Region) -> np.ndarray:
        truths.append(truth[THINNED // 2 :: THINNED, THINNED // 2 :: THINNED].copy())
        return image

    def outlined(found: HeatMap) -> Region:
        masks = (lesion.mask(truths[0].shape, (1 / THINNED,) * 2) for lesion in found.regions)
        return np.any([np.zeros_like(truths[0]), *masks], axis=0)

    write_video(work / "dice.mp4", (noted(*pair) for pair in moving(rows[:DICE_SHOTS])), RATE)
    lines = []
    for name, interval in ("Every frame", 0), ("Key frames", INTERVAL):
        maps = follow(model, villi.read_frames(work / "dice.mp4"), interval=interval)
        pairs = [(found.measured, _dice(outlined(found), truth)) for found, truth in zip(maps, truths, strict=True)]
        measured, dice = np.transpose(pairs)
        lines.append([name, f"{measured.sum():.0f} of {len(measured)}", f"{dice.mean():.3f}"])
    return table(["Measuring", "Frames measured", "Dice against the masks"], lines)


def _dice(first: Region, second: Region) -> float:
    return 2 * (first & second).sum() / total if (total := first.sum() + second.sum()) else 1.0


def _scan(model: Path, inputs: Sequence[Path], work: Path) -> tuple[float, float, float]:
    """Seconds by the clock and of CPU, and the peak memory in MiB."""
    command = [sys.executable, "-m", "villi", "scan", model, *inputs, "--out", tempfile.mkdtemp(dir=work)]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], stdout=subprocess.PIPE, check=True)
    cpu, peak = map(float, done.stdout.split())
    return time.perf_counter() - started, cpu, peak / 1024


def main(model: str, data: str, *parts: str) -> None:
    rows = read_dataset(Path(data, "kvasir-seg", "labels.csv"), DEFAULT_LAYOUT).rows
    reported = [row for row in rows if int(row.path.stem) > 850]
    with tempfile.TemporaryDirectory() as work:
        for part in speed, carrying:
            if not parts or part.__name__ in parts:
                print(part(Path(model), reported, Path(work)), end="\n\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
