"""The figures of docs/tissue.md: `python -m benchmarks.tissue_study DATA_FOLDER`."""

import argparse
import tempfile
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

import villi
from benchmarks.ladder_sets import Set
from benchmarks.markdown import table
from benchmarks.timing import best_times
from villi import synthetic
from villi.arrays import Array, Image
from villi.data.video import decode_frames
from villi.tissue import Cause, exportable, find_tissue, is_frame

FRAMES = "cvc-clinicdb"
PATCHES = ("laryngeal", "kth-tips", "curet-scale")


@cache
def images(folder: Path) -> Array:
    return Set(folder)["image"]


def causes(data: Path) -> str:
    counts = sum(np.bincount(find_tissue(each).causes.ravel(), minlength=len(Cause)) for each in images(data / FRAMES))
    shares = counts / counts[: Cause.OUTSIDE].sum()
    rows = [[f"`{cause.name}`", f"{shares[cause]:.1%}"] for cause in Cause if cause < Cause.OUTSIDE]
    return table(["Cause", "Share of the field in CVC-ClinicDB"], rows)


def checks(data: Path) -> str:
    def blanked_share(image: Image) -> float:
        return 1 - exportable(image)[find_tissue(image).causes < Cause.OUTSIDE].mean()

    sets = {f"`{name}`": images(data / name) for name in (FRAMES, *PATCHES)}
    for video in sorted(data.glob("video/*.mp4")):
        with closing(decode_frames(video)) as frames:
            sets[f"`video/{video.name}`"] = [frame.image for frame in frames]
    rows = [
        [name, f"{len(own):,}", sum(map(is_frame, own)), f"{np.mean(list(map(blanked_share, own))):.2%}"]
        for name, own in sets.items()
    ]
    return table(["Set", "Images", "With a field of view", "Blanked, without added text"], rows)


def halves(data: Path) -> str:
    sizes, agreement = [], []
    for image in images(data / FRAMES):
        whole = find_tissue(image)
        half = find_tissue(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), whole=True)
        sizes.append(abs(2 * (half.field_size or 0) / whole.field_size - 1))
        agreement.append(np.mean(half.usable == whole.usable[::2, ::2]))
    rows = [
        ["Change in the field's relative size", f"{np.median(sizes):.1%}", f"{max(sizes):.1%}"],
        ["Pixels on which the masks agree", f"{np.median(agreement):.1%}", f"{min(agreement):.1%}"],
    ]
    return table(["CVC-ClinicDB at half size", "Median", "Worst"], rows)


def patches(data: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        labels, out = data / FRAMES / "labels.csv", Path(scratch) / "patches"
        cut = villi.patches(labels, out, size=64, outside="healthy", jobs=1, progress=False)
    rows = [[f"Patches, {label}", f"{count:,}"] for label, count in cut.counts.items()]
    for words in "too small", "in the way":
        rows.append([f'Lesions without a patch, "{words}"', sum(words in miss.reason for miss in cut.missed)])
    return table([f"From {cut.frames} frames", "Count"], [*rows, ["All that gave no patch", len(cut.missed)]])


def speed(data: Path) -> str:
    small = synthetic.frame(text=True).image
    frames = small, cv2.copyMakeBorder(cv2.resize(small, (1264, 1080)), 0, 0, 328, 328, cv2.BORDER_CONSTANT)
    times = best_times([partial(find_tissue, frame) for frame in frames], fewest=100)
    rows = [["{1}×{0}".format(*each.shape), f"{1000 * time:.1f}"] for each, time in zip(frames, times, strict=True)]
    return table(["`find_tissue`, a synthetic frame", "ms"], rows)


def main() -> None:
    sections = {each.__name__: each for each in (causes, checks, halves, patches, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tissue_study", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=sections, help="by default, everything")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    for name in options.only or sections:
        print(f"## {name}\n\n{sections[name](options.data)}\n", flush=True)


if __name__ == "__main__":
    main()
