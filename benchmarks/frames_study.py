"""The figures of docs/training.md: `python -m benchmarks.frames_study DATA_FOLDER [PART ...]`.

Constants of the maps were chosen on Kvasir-SEG 701–850, so that clinic is reported on 851–1000 alone.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

import villi
from benchmarks.markdown import table
from villi import synthetic
from villi.data.video import write_video

type Line = tuple[str, str, str]

DEFAULT = "ladder+dinov2"
CLIP_FRAMES, SICK_FRAMES = 16, 2
DEALS = 3
QUIET: dict[str, Any] = {"progress": False}


def rows(data: Path, name: str) -> pd.DataFrame:
    found = pd.read_csv(data / name / "labels.csv", dtype=str)
    return found.assign(**{key: f"{data / name}/" + found[key] for key in ("image", "mask") if key in found})


def shown(facts: dict[str, Any], name: str) -> str:
    return "{:.3f} ({:.3f}–{:.3f})".format(facts[name], *facts["interval"][name])


def maps(model: Any, frames: pd.DataFrame) -> dict[str, Any]:
    return villi.evaluate(frames, model=model, **QUIET).to_dict()["maps"]


def polyps(data: Path, _: Path) -> Iterator[Line]:
    kvasir = rows(data, "kvasir-seg")
    for method in DEFAULT, "ladder":
        model = villi.train(rows(data, "cvc-clinicdb"), method, **QUIET).model
        yield f"Dice, CVC-ClinicDB → Kvasir-SEG, `{method}`", shown(maps(model, kvasir[150:]), "dice"), "150 frames"
    model = villi.train(kvasir[:20], independent_images=True, **QUIET).model
    yield "Dice, from 20 Kvasir-SEG frames", shown(maps(model, kvasir[150:]), "dice"), "150 frames"


def healthy(data: Path, _: Path) -> Iterator[Line]:
    colon = rows(data, "healthy-colon")
    tested = colon.patient.isin(["seq2", "seq4", "seq6"])
    model = villi.train(pd.concat([rows(data, "cvc-clinicdb"), colon[~tested]]), **QUIET).model
    found = maps(model, pd.concat([rows(data, "kvasir-seg")[150:], colon[tested].drop(columns="patient")]))
    yield "The same with healthy frames in training: Dice", shown(found, "dice"), "150 frames"
    yield "… polyp frames with a target", shown(found, "lesions_with_a_target"), "150 frames"
    yield (
        "… healthy frames with a target",
        shown(found, "healthy_frames_with_a_target"),
        f"{tested.sum()} frames of 3 sequences",
    )


def barretts(data: Path, _: Path) -> Iterator[Line]:
    frames = rows(data, "barretts")
    model = villi.train(frames[:60], independent_images=True, **QUIET).model
    yield "Dice, Barrett's oesophagus, from the first 60 frames", shown(maps(model, frames[60:]), "dice"), "32 frames"


def larynx(data: Path, _: Path) -> Iterator[Line]:
    found = villi.evaluate(rows(data, "ce-nbi"), [DEFAULT, "ladder"], **QUIET).to_dict()["methods"]
    for name, (unit, key) in product([DEFAULT, "ladder"], [("frame", None), ("patient", "per_patient")]):
        figure = shown(found[name].get(key, found[name]), "balanced_accuracy")
        yield f"Balanced accuracy by {unit}, CE-NBI's 3 classes, `{name}`", figure, "44 patients"


def capsule(data: Path, scratch: Path) -> Iterator[Line]:
    """Each clip is dealt from the frames of one side's blocks, which take turns."""
    frames, random = rows(data, "capsule"), np.random.default_rng(0)
    side = frames.groupby("label").patient.transform(lambda blocks: blocks.factorize()[0] % 2)
    bleeding: dict[str, set[int]] = {}

    def clips(part: int, count: int) -> pd.DataFrame:
        own = frames[side == part]
        sick, well = own.image[own.label == "bleeding"].tolist(), own.image[own.label != "bleeding"].tolist()
        for number in range(count):
            picked = random.choice(well, CLIP_FRAMES, replace=False).astype(object)
            places = random.choice(CLIP_FRAMES, SICK_FRAMES * (number % 2), replace=False)
            picked[places] = random.choice(sick, len(places), replace=False)
            write_video(path := scratch / f"{part}-{number}.mp4", map(villi.read_image, picked), 2)
            bleeding[path.as_posix()] = set(places.tolist())
        return pd.DataFrame({"image": list(bleeding)[-count:], "label": ["healthy", "bleeding"] * (count // 2)})

    model, tested = villi.train(clips(0, 40), **QUIET).model, clips(1, 40)
    found = villi.evaluate(tested, model=model, **QUIET).to_dict()["methods"][DEFAULT]
    yield "AUC by patient, capsule clips with 2 bleeding frames in 16", shown(found, "auc"), "40 clips"
    first = [
        each["key_frames"][0]
        for each in villi.predict(model, tested.image[1::2].tolist(), **QUIET).to_dict()["patients"]
        if each["key_frames"]
    ]
    yield (
        "… first key frames that bleed",
        f"{sum(each['frame'] in bleeding[each['path']] for each in first) / 20:.2f}",
        "20 clips",
    )


def villous(_: Path, scratch: Path) -> Iterator[Line]:
    """Synthetic videos with a patch of total atrophy, labelled by patient only."""
    layout = villi.Layout(patient_pattern=r"^(P\d+)", patients=synthetic.write_clinic(scratch / "clinic"))
    new = {}
    for seed in range(20):
        frames = list(synthetic.clip(synthetic.GRADES[-1], frames=8, width=384, height=328, seed=seed))
        write_video(path := scratch / f"new-{seed}.mp4", (each.image for each in frames), 5)
        new[path.as_posix()] = [
            (frame.image, own.lesion) for frame, own in zip(villi.read_frames(path), frames, strict=True)
        ]
    for method in DEFAULT, "ladder":
        model, hits = villi.train(scratch / "clinic", method, layout=layout, **QUIET).model, []
        for patient in villi.predict(model, list(new), **QUIET).to_dict()["patients"]:
            image, lesion = new[patient["key_frames"][0]["path"]][patient["key_frames"][0]["frame"]]
            hits.append(any(lesion[each.y, each.x] for each in villi.heat_map(model, image).targets[:1]))
        yield (
            f"First key frames whose first target is in the lesion, synthetic, `{method}`",
            f"{np.mean(hits):.2f}",
            "20 videos",
        )


def stamped(data: Path, scratch: Path) -> Iterator[Line]:
    """Labels are dealt to the patients at random, several times. Then the frames of one class get a date."""
    frames, figures = rows(data, "ce-nbi")[::3], []
    dated = [str(scratch / f"{number}.png") for number in range(len(frames))]
    for source, path in zip(frames.image, dated, strict=True):
        font = cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA
        cv2.imwrite(path, cv2.putText(cv2.imread(source), "12/03/2021 10:42", (14, 30), *font))
    for seed in range(DEALS):
        dealt = np.random.default_rng(seed).permutation(frames.patient.nunique())[frames.patient.factorize()[0]] % 2
        labelled = frames.assign(label=np.array(["a", "b"])[dealt])
        for each in labelled, labelled.assign(image=np.where(dealt, dated, frames.image)):
            figures.append(villi.evaluate(each, **QUIET).to_dict()["methods"][DEFAULT]["balanced_accuracy"])
            print(seed, figures[-1], file=sys.stderr)
    plain, marked = np.reshape(figures, (-1, 2)).mean(axis=0)
    title = "Balanced accuracy on random labels, without and with a date on one class"
    yield title, f"{plain:.2f}, {marked:.2f}", f"{len(frames)} frames, {DEALS} deals"


def cost(data: Path, scratch: Path) -> Iterator[Line]:
    command = [sys.executable, "-m", "villi", "train", data / "cvc-clinicdb" / "labels.csv", "-o", scratch / "model"]
    for state in "an empty cache", "its grids kept":
        started = time.perf_counter()
        subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"VILLI_CACHE": str(scratch / "cache")}
        )
        seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        yield f"`train` on CVC-ClinicDB, with {state}", f"{seconds:.0f} s, {peak:.1f} GiB", "306 frames"


PARTS: list[Callable[[Path, Path], Iterator[Line]]] = [
    polyps,
    healthy,
    barretts,
    larynx,
    capsule,
    villous,
    stamped,
    cost,
]


def main(data: str, *names: str) -> None:
    lines = []
    for part in (each for each in PARTS if each.__name__ in names or not names):
        with tempfile.TemporaryDirectory() as scratch:
            for line in part(Path(data).absolute(), Path(scratch)):
                print(*line, file=sys.stderr)
                lines.append(line)
    print(table(["Figure", "Value (95% interval)", "Tested on"], lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
