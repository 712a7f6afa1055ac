"""A clinic's own files: one short video a patient, and a sheet of their biopsy results."""

from os import PathLike
from pathlib import Path

from villi.data.outputs import write_csv
from villi.data.reader import SYNTHETIC_MARK
from villi.data.video import write_video
from villi.jobs import run
from villi.synthetic.frames import clip
from villi.synthetic.patients import GRADES, NOTICE

SHEET = "biopsies.csv"
RATE = 5  # frames a second, since the camera moves far between them


def write_clinic(
    folder: str | PathLike[str], *, patients: int = 16, frames: int = 8, seed: int = 0, jobs: int | None = None
) -> Path:
    """Write P01.mp4, P02.mp4 and so on. Every second patient has one patch of atrophy. Returns the sheet's path."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / SYNTHETIC_MARK).write_text(NOTICE, encoding="utf-8")

    def film(number: int) -> tuple[str, str]:
        patient, grade = f"P{number + 1:02}", GRADES[-(number % 2)]
        shown = clip(grade, frames=frames, width=384, height=328, seed=1000 * (seed + 1) + number)
        write_video(folder / f"{patient}.mp4", (each.image for each in shown), RATE)
        return patient, grade

    write_csv(folder / SHEET, ["patient", "label"], run(film, range(patients), jobs=jobs, title="Filming"))
    return folder / SHEET
