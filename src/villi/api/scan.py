"""`scan`: heat maps and biopsy targets on frames, and the timeline of a video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from villi.api.models import Inputs, Saved, listed, model_key, numbered_inputs, opened
from villi.api.results import Result, write_report
from villi.arrays import Image
from villi.cluster import on_cluster
from villi.data.collection import as_sources
from villi.data.dataset import DEFAULT_LAYOUT, Layout
from villi.data.outputs import inputs_of, output_folder
from villi.data.video import is_video
from villi.errors import located, refuse
from villi.jobs import worker_count
from villi.model.frames import ignored
from villi.report.looks import Look
from villi.report.overlay import overlay
from villi.report.scan import ScanReport
from villi.report.scan_run import ScanRun
from villi.report.thumbnails import png
from villi.scanning.maps import HeatMap, Scanner
from villi.tissue import blanked

if TYPE_CHECKING:
    import pandas as pd

MOST_PREVIEWS = 120  # of all videos' frames, in a report; with the stills, it keeps that under about 8 MB


class Scan(Result[ScanReport]):
    """It shows itself in a terminal or a notebook."""

    @property
    def failures(self) -> Sequence[str]:
        return self.report.failures

    def to_frame(self) -> pd.DataFrame:
        """One row a target."""
        import pandas as pd

        rows = [{"path": each["path"], **target} for each in self.to_dict()["inputs"] for target in each["targets"]]
        return pd.DataFrame(rows, columns=["path", "frame", "seconds", "x", "y", "label", "probability"])


@dataclass(frozen=True, eq=False, repr=False)
class ShownMap(HeatMap):
    """A map that a notebook shows on its frame."""

    frame: Image
    scanner: Scanner

    def _repr_png_(self) -> bytes:
        return png(overlay(blanked(self.frame, self.scanner.ignore), self, self.scanner.model.synthetic))


def heat_map(model: Saved, image: Any, *, ignore: Any = None, healthy: str | None = None) -> HeatMap:
    """The map and the targets of one frame, in memory. `image` and `ignore` are arrays or file names."""
    scanner = Scanner(opened(model, Layout(healthy=healthy)), ignored(ignore))
    (source,) = as_sources([image])
    with located(source):
        frame = source.read()
        found = scanner.heat_map(scanner.view(frame))
    return ShownMap(found.evidence, found.calibration, found.classes, found.healthy, frame, scanner)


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
    scanner, out = Scanner(opened(model, layout), ignored(ignore)), Path(out)
    rows, files = listed(inputs, layout)
    rows = list({row.path: replace(row, mask=None, box=None) for row in rows}.values())
    rows = numbered_inputs(rows) if anonymous else rows
    files += inputs_of([], model, ignore)
    videos = {number: row for number, row in enumerate(rows, 1) if is_video(row.path)}
    stills = {number: row for number, row in enumerate(rows, 1) if number not in videos}
    basis = model_key(scanner.model, scanner.ignore)
    with output_folder(out, "scan", files, overwrite) as output, on_cluster(scheduler):
        draft, journal = output.draft, output.journal
        work = ScanRun(Look(scanner), draft, journal, journal.finished(), basis, jobs, progress)
        done = work.stills(stills)
        for (number, row), scoring in zip(videos.items(), work.scorings([*videos.values()]), strict=True):
            done |= work.video(number, row, scoring, MOST_PREVIEWS // len(videos), overlay_video)
        if not done:
            refuse(work.failures)
        report = ScanReport(scanner.model, [done[number] for number in sorted(done)], work.failures)
        write_report(report, draft)
    return Scan(report)
