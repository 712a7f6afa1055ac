"""The figures of docs/tissue.md: `python -m benchmarks.tissue_study DATA_FOLDER`."""

import argparse
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import villi
from benchmarks.markdown import table
from tests.tissue.lettering import trials
from villi.arrays import Array, Image, Region
from villi.data.dataset import Row
from villi.data.reader import read_dataset
from villi.tissue import Cause, Overlays, blanked, exportable, find_tissue, ocr
from villi.tissue.planes import resized

DATE_OR_NAME = re.compile(r"\d\d[/:.-]\d\d|\d{4}|[A-Za-z]{4}")
WINDOW = 64


def rows_of(data: Path, name: str) -> list[Row]:
    """Of Kvasir-SEG, only the frames that nothing was developed on."""
    rows = read_dataset(data / name / "labels.csv").rows
    return [row for row in rows if name != "kvasir-seg" or int(row.path.stem) > 850]


def words(picture: Image) -> list[str]:
    """What looks like a date, a time or a name to the recogniser, in a copy of 1,280 px that it has not seen before."""
    large = resized(picture, 1280 / max(picture.shape))
    return [text for line in ocr.detect(large) if DATE_OR_NAME.search(text := ocr.read(large, line))]


def lesions(data: Path) -> str:
    found = []
    for name in "cvc-clinicdb", "barretts", "kvasir-seg":
        pairs = ((row.picture(), row) for row in rows_of(data, name))
        lost = [1 - exportable(image)[row.marked(image.shape[:2])].mean() for image, row in pairs]
        found.append([f"`{name}`", len(lost), sum(share > 0.05 for share in lost)])
    return table(["Set", "Frames", "Lose over 5% of the lesion"], found)


def legible(data: Path) -> str:
    found = []
    for name in "kvasir-seg", "healthy-colon":
        counts = np.array([[bool(words(p)) for p in (i, blanked(i))] for i in map(Row.picture, rows_of(data, name))])
        found.append([f"`{name}`", len(counts), *counts.sum(axis=0)])
    return table(["Set", "Frames", "Legible text before", "After"], found)


def ink(data: Path) -> str:
    """Burned into the even sequences of CVC-ClinicDB."""
    frames = [row.picture() for row in rows_of(data, "cvc-clinicdb") if int(str(row.patient)[-1]) % 2 == 0]
    shares = [share for *_, share in trials(frames, rounds=3)]
    return table(["Lines", "Ink blanked"], [[len(shares), f"{np.mean(shares):.1%}"]])


def rules(data: Path) -> str:
    """Balanced accuracy of `ladder` on held-out patients, with and without what each rule leaves out."""
    ladder, found = villi.descriptor("ladder", n_jobs=1), []
    choices = {"Nothing": [], "`DARK`": [Cause.DARK], "`GLARE`": [Cause.GLARE]}
    for name in "ce-nbi", "cvc-clinicdb":
        samples = [(*part, row.patient) for row in rows_of(data, name) for part in _parts(row)]
        images, causes, labels, patients = zip(*samples, strict=True)
        found.append([f"`{name}`"])
        for left_out in choices.values():
            masked = [villi.with_mask(i, _kept(c, left_out)) for i, c in zip(images, causes, strict=True)]
            folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
            learner = make_pipeline(StandardScaler(), RidgeClassifier(1000, class_weight="balanced"))
            features = ladder.transform(masked)
            predicted = cross_val_predict(learner, features, labels, groups=patients, cv=folds)
            found[-1].append(f"{balanced_accuracy_score(labels, predicted):.1%}")
    return table(["Left out", *choices], found)


def _parts(row: Row) -> Iterator[tuple[Image, Array, str | None]]:
    """The whole frame; or, with a mask, its windows that are mostly lesion or have none."""
    image = row.picture()
    causes = find_tissue(image).causes
    if row.mask is None:
        yield image, causes, row.label
        return
    marked = row.marked(causes.shape)
    for y, x in WINDOW * np.argwhere(np.ones(np.array(causes.shape) // WINDOW)):
        window = np.s_[y : y + WINDOW, x : x + WINDOW]
        if causes[window].max() < Cause.TEXT and not 0 < marked[window].mean() < 0.5:
            yield image[window], causes[window], row.label if marked[window].any() else "healthy"


def _kept(causes: Array, left_out: Sequence[Cause]) -> Region:
    scene = causes < Cause.TEXT
    kept = scene & ~np.isin(causes, left_out)
    return kept if kept.mean() > 0.1 else scene


def speed(data: Path) -> str:
    def mean(task: Callable[[Image], object], images: Sequence[Image]) -> str:
        task(images[-1])
        start = time.process_time()
        for image in images:
            task(image)
        return f"{1000 * (time.process_time() - start) / len(images):.0f}"

    found = []
    for name in "cvc-clinicdb", "kvasir-seg":
        images = [row.picture() for row in rows_of(data, name)[::5]]
        found += [[f"`{task.__name__}`, `{name}`", mean(task, images)] for task in (find_tissue, blanked)]
    for video in sorted(data.glob("video/*.mp4")):
        frames = [frame.image for frame in villi.read_frames(video)]
        found.append([f"`Overlays.tissue`, `{video.name}`", mean(Overlays().tissue, frames)])
    return table(["A frame", "ms"], found)


def main() -> None:
    sections = {each.__name__: each for each in (lesions, legible, ink, rules, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tissue_study", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", nargs="+", choices=sections, help="by default, everything")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    for name in options.only or sections:
        print(f"## {name}\n\n{sections[name](options.data)}\n", flush=True)


if __name__ == "__main__":
    main()
