"""`demo`: generate a small synthetic study, and run the real pipeline on it."""

import shlex
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import PIL.Image

from villi import synthetic
from villi.api.evaluate import Evaluation, evaluate
from villi.api.results import write_report
from villi.api.scan import Scan, scan
from villi.api.train import train
from villi.data.dataset import Layout
from villi.data.outputs import output_folder
from villi.data.video import write_video
from villi.study.settings import Settings
from villi.tissue import field_size

METHODS = ("ladder", "fractal-mr8", "dtcwt", "lbp")
CLINIC = "clinic"
LESION = "Marsh 3c"


@dataclass(frozen=True, eq=False, repr=False)
class Demo:
    out: Path
    evaluation: Evaluation
    scan: Scan
    study: Evaluation  # of videos, by patient

    def to_dict(self) -> dict[str, Any]:
        return self.evaluation.to_dict() | {"inputs": self.scan.to_dict()["inputs"], "study": self.study.to_dict()}

    def __repr__(self) -> str:
        pages = {
            self.out / "study" / "report.html": "a study by patient, from videos and a sheet of biopsies",
            self.out / "scan" / "report.html": "lesions and biopsy targets in a frame and a clip",
            self.out / "report.html": "how well four methods do on patches",
        }
        lines = "".join(f"\n  {page}\n      {what}" for page, what in pages.items())
        app = shlex.join(["villi", "open", str(self.out / CLINIC)])
        closing = f"Open these in a browser:{lines}\n\nTo open the study in the app:\n  {app}"
        return f"{self.evaluation}\n\n{self.study}\n\n{closing}"


def demo(out: str | Path = "villi-demo", *, overwrite: bool = False, seed: int = 0, jobs: int | None = None) -> Demo:
    """Compare four methods on patches, scan a frame and a clip with the best, and study a clinic's videos."""
    Settings(seed=seed, jobs=jobs)
    # From within the draft, the reports name each file by the path that it will have in `out`.
    with output_folder(out, "demo", overwrite=overwrite) as output, chdir(output.draft):
        table = synthetic.write_study("data", seed=seed, jobs=jobs)
        evaluation = evaluate(table, METHODS, repeats=2, seeds=2, seed=seed, jobs=jobs)
        write_report(evaluation.report, output.draft)
        frame = synthetic.frame(LESION, text=True, seed=seed).image
        model = train(table, out="synthetic.villi", field_size=field_size(frame), seed=seed, jobs=jobs).model
        PIL.Image.fromarray(frame).save("synthetic-frame.png")
        write_video("synthetic-clip.mp4", (each.image for each in synthetic.clip(LESION, seed=seed)))
        scanned = scan(model, ["synthetic-frame.png", "synthetic-clip.mp4"], "scan", jobs=jobs)
        layout = Layout(patient_pattern=r"^(P\d+)", patients=synthetic.write_clinic(CLINIC, seed=seed, jobs=jobs))
        study = evaluate(CLINIC, "ladder", layout=layout, out="study", seed=seed, jobs=jobs)
    return Demo(Path(out), evaluation, scanned, study)
