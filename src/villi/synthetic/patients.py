"""A study of synthetic patients, each seen in near and far patches."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image as Pillow

from villi.arrays import Array, Image
from villi.data.outputs import write_csv
from villi.data.pixels import check_size
from villi.data.reader import SYNTHETIC_MARK, TABLE
from villi.errors import VilliError
from villi.jobs import run
from villi.synthetic import camera
from villi.synthetic.mucosa import noise, relief

ATROPHY = {"Marsh 0": 0.06, "Marsh 3a": 0.36, "Marsh 3b": 0.64, "Marsh 3c": 0.92}
GRADES = tuple(ATROPHY)
VILLUS_PIXELS = {"near": 10.0, "far": 6.0}
PATIENT_SPREAD = 0.06  # of atrophy within a grade; with VIEW_SPREAD, it makes neighbouring grades overlap
VIEW_SPREAD = 0.05
NOTICE = "villi generated these images. They show no patient, and results on them say nothing about patients.\n"


@dataclass(frozen=True)
class Patient:
    """What all views of one patient share. Only `atrophy` depends on the grade."""

    atrophy: float
    colour: Array
    girth: float  # of the villi, relative to the usual
    sway: float
    contrast: float
    grain: float

    @classmethod
    def draw(cls, rng: Generator, grade: str) -> Patient:
        if grade not in ATROPHY:
            raise VilliError(f"there is no synthetic grade {grade!r}; choose from {', '.join(GRADES)}")
        red, green, blue = rng.normal((0.82, 0.63, 0.82), (0.03, 0.04, 0.07))
        return cls(
            atrophy=rng.normal(ATROPHY[grade], PATIENT_SPREAD),
            colour=np.array([red, red * green, red * green * blue]),
            girth=rng.uniform(0.88, 1.14),
            sway=rng.uniform(0.7, 1.3),
            contrast=rng.uniform(0.75, 1.2),
            grain=rng.uniform(0.012, 0.028),
        )


@dataclass(frozen=True)
class View:
    """One patch of a study."""

    image: Image  # size×size×3, uint8
    label: str
    patient: str
    scale: str


def patch(rng: Generator, patient: Patient, scale: str, size: int) -> Image:
    """One view of a patient's mucosa."""
    shape = size, size
    unit = VILLUS_PIXELS[scale] * patient.girth * rng.uniform(0.92, 1.08)
    atrophy = rng.normal(patient.atrophy, VIEW_SPREAD) + VIEW_SPREAD * noise(rng, shape, 20 * unit)
    surface = relief(rng, atrophy.clip(0, 1), unit, patient.sway)
    picture = camera.tint(rng, surface, unit, patient.colour, patient.contrast * rng.uniform(0.85, 1.15))
    picture = camera.wet(rng, picture, surface, unit, bubbles=rng.poisson(2) if rng.random() < 0.15 else 0)
    light = np.exp(rng.normal(-0.05, 0.08) + 0.11 * noise(rng, shape, 32 * unit))
    return camera.expose(rng, picture, light, defocus=rng.uniform(0.5, 1.2), grain=patient.grain)


def study(*, patients: int = 24, views: int = 8, size: int = 128, seed: int = 0, jobs: int | None = None) -> list[View]:
    """`views` patches of each patient, near and far in turn. The patients take the four grades in turn."""
    check_size(size, size)
    if min(patients, views) < 1 or seed < 0:
        raise VilliError("a synthetic study needs at least one patient and one view, and a seed of 0 or more")

    def examine(number: int) -> list[View]:
        rng, grade = np.random.default_rng([seed, number]), GRADES[number % len(GRADES)]
        patient = Patient.draw(rng, grade)
        scales = [tuple(VILLUS_PIXELS)[view % 2] for view in range(views)]
        return [View(patch(rng, patient, s, size), grade, f"synthetic-{number + 1:02}", s) for s in scales]

    return [view for seen in run(examine, range(patients), jobs=jobs, title="Generating") for view in seen]


def write_study(
    folder: str | PathLike[str],
    *,
    patients: int = 24,
    views: int = 8,
    size: int = 128,
    seed: int = 0,
    jobs: int | None = None,
) -> Path:
    """Write a study as PNG files with `labels.csv` and `SYNTHETIC.txt`. Returns the table's path."""
    folder = Path(folder)
    table, notice = folder / TABLE, folder / SYNTHETIC_MARK
    if table.exists() and not notice.exists():
        raise VilliError(f"{table} belongs to a study that is not synthetic; choose another folder")
    seen = study(patients=patients, views=views, size=size, seed=seed, jobs=jobs)
    folder.mkdir(parents=True, exist_ok=True)
    notice.write_text(NOTICE, encoding="utf-8")
    rows = []
    for number, view in enumerate(seen):
        name = f"{view.patient}_{number % views + 1:02}.png"
        Pillow.fromarray(view.image).save(folder / name, compress_level=1)
        rows.append([name, view.label, view.patient, view.scale, "yes"])
    write_csv(table, ["image", "label", "patient", "scale", "synthetic"], rows)
    return table
