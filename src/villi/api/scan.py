"""`scan`: lesions and biopsy targets on frames, and the timeline of a video."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from villi.api.models import Inputs, Saved, listed, model_key, numbered_inputs, opened
from villi.api.results import Result, write_report
from villi.api.scan_frames import ScanJob, scan_stills
from villi.api.scan_videos import scan_videos
from villi.cluster import on_cluster
from villi.data.dataset import DEFAULT_LAYOUT, Layout
from villi.data.masks import read_region
from villi.data.outputs import inputs_of, output_folder
from villi.errors import refuse
from villi.jobs import worker_count
from villi.report.scan import ScanReport

if TYPE_CHECKING:
    import pandas as pd


class Scan(Result[ScanReport]):
    """It shows itself in a terminal or a notebook."""

    @property
    def failures(self) -> Sequence[str]:
        return self.report.failures

    def to_frame(self) -> pd.DataFrame:
        """One row a lesion, with its target."""
        import pandas as pd

        rows = [{"path": each["path"], **target} for each in self.to_dict()["inputs"] for target in each["targets"]]
        return pd.DataFrame(rows, columns=["path", "frame", "seconds", "x", "y", "label", "probability", "area"])


def scan(
    model: Saved,
    inputs: Inputs,
    out: str | Path,
    *,
    overwrite: bool = False,
    ignore: str | Path | None = None,
    overlay_video: bool = False,
    anonymous: bool = False,
    layout: Layout = DEFAULT_LAYOUT,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Scan:
    """Scan frames, videos, and folders or tables of them. Write the maps and report.html to the folder `out`.

    `ignore` is a mask of what to leave out of every frame. An input that cannot be read is listed in `failures`,
    and the rest are finished. A scan that was stopped goes on where it was.
    """
    worker_count(jobs)
    fitted, left_out = opened(model, layout), None if ignore is None else read_region(ignore)
    _ = fitted.scanner  # a model that cannot scan says so now
    rows, files = listed(inputs, layout, fitted)
    rows = list({(row.path, row.start, row.end): replace(row, mask=None, box=None) for row in rows}.values())
    numbered = dict(enumerate(numbered_inputs(rows) if anonymous else rows, 1))
    files += inputs_of([], model, ignore)
    with output_folder(Path(out), "scan", files, overwrite) as output, on_cluster(scheduler):
        job = ScanJob(fitted, left_out, output.draft, output.journal, model_key(fitted, left_out), jobs, progress, {})
        done = scan_stills(job, {number: row for number, row in numbered.items() if not row.video})
        if videos := {number: row for number, row in numbered.items() if row.video}:
            done |= scan_videos(job, videos, overlay_video)
        failures = [job.failures[number] for number in sorted(job.failures)]
        if not done:
            refuse(failures)
        report = ScanReport(fitted, [done[number] for number in sorted(done)], failures)
        write_report(report, output.draft)
    return Scan(report)
