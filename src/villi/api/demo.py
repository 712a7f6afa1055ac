"""`demo`: generate a small synthetic study, and run the real pipeline on it."""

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
from villi.data.outputs import output_folder
from villi.data.video import write_video
from villi.study.settings import Settings
from villi.tissue import field_size

METHODS = ("ladder", "fractal-mr8", "dtcwt", "lbp")
LESION = "Marsh 3c"


@dataclass(frozen=True, eq=False, repr=False)
class Demo:
    out: Path
    evaluation: Evaluation
    scan: Scan

    def to_dict(self) -> dict[str, Any]:
        return self.evaluation.to_dict() | {"inputs": self.scan.to_dict()["inputs"]}

    def __repr__(self) -> str:
        return (
            f"{self.evaluation}\n\n{self.scan}\n\nOpen these in a browser:\n"
            f"  {self.out / 'report.html'}       how well each method does\n"
            f"  {self.out / 'scan' / 'report.html'}  heat maps of a frame and a clip"
        )


def demo(out: str | Path = "villi-demo", *, overwrite: bool = False, seed: int = 0, jobs: int | None = None) -> Demo:
    """Compare four methods, train a model, and scan a frame and a clip of new patients with it."""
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
    return Demo(Path(out), evaluation, scanned)
