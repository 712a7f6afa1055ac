"""Map and draw the single frames of a scan: its stills, and the key frames of its videos."""

import heapq
import io
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.data.dataset import Row
from villi.data.video import VideoReader
from villi.errors import VilliError
from villi.jobs import run
from villi.jobs.progress import with_progress
from villi.journal import Journal
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.report.scan import MOST_PICTURES
from villi.report.scan_files import frame_files
from villi.report.scanned import MappedFrame, Scanned
from villi.scanning.maps import HeatMap, map_frame
from villi.scanning.stretches import PREVIEW_SIDE, evidence_arrays, evidence_from, packed
from villi.tissue import exportable
from villi.tissue.field import find_screen
from villi.tissue.planes import as_rgb, resized


@dataclass(frozen=True, eq=False)
class ScanJob:
    """Only the thread that holds it touches the journal and the output folder."""

    model: Fitted
    ignore: Region | None
    draft: Path
    journal: Journal
    basis: bytes  # of the journal's keys
    jobs: int | None
    progress: bool
    failures: dict[int, str]  # by the number of the input

    def saved(self, drawn: Drawn) -> MappedFrame:
        for name, content in drawn.files.values():
            (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
            (self.draft / name).write_bytes(content)
        return replace(drawn.frame, files={kind: name for kind, (name, _) in drawn.files.items()})


@dataclass(frozen=True, eq=False)
class Drawing:
    """A frame to draw, and what is known of it already."""

    row: Row
    stem: str  # of its files, if it gets any
    evidence: Evidence | None = None
    kept: bytes = b""  # by a run that was stopped


@dataclass(frozen=True, eq=False)
class Drawn:
    frame: MappedFrame
    files: Mapping[str, tuple[str, bytes]]
    kept: bytes  # the slow parts, for the journal: the evidence, and what may be exported
    seconds: float
    text: Array  # on a small copy of the frame, true where it may be


def scan_stills(job: ScanJob, rows: Mapping[int, Row]) -> dict[int, Scanned]:
    """Each gets its files, but only the most suspicious keep their picture for the report."""
    keys, earlier = {number: row.key(job.basis) for number, row in rows.items()}, job.journal.finished()
    drawings = (
        Drawing(row, stem_of(number, row), kept=job.journal.recall(keys[number]) if keys[number] in earlier else b"")
        for number, row in rows.items()
    )
    done: dict[int, Scanned] = {}
    pictured: list[tuple[float, int]] = []
    for (number, row), drawn in zip(rows.items(), draw(job, drawings, len(rows), "Scanning the stills"), strict=True):
        if isinstance(drawn, VilliError):
            job.failures[number] = f"{row}: {drawn}"
            continue
        job.journal.record(keys[number], drawn.kept)
        done[number] = Scanned(row.name, row.patient, drawn.seconds, [job.saved(drawn)])
        heapq.heappush(pictured, (np.nan_to_num(drawn.frame.score, nan=-1), -number))
        if len(pictured) > MOST_PICTURES:
            least = -heapq.heappop(pictured)[1]
            done[least] = replace(done[least], mapped=[replace(done[least].mapped[0], preview=None)])
    return done


def draw(job: ScanJob, drawings: Iterator[Drawing], count: int, title: str) -> Iterator[Drawn | VilliError]:
    drawn = run(partial(_drawn, job.model, job.ignore), drawings, jobs=job.jobs, portable=True)
    return with_progress(drawn, title, count) if job.progress and count else drawn


def stem_of(number: int, row: Row) -> str:
    """Numbered, since inputs from different folders may share a name."""
    return f"{number:03}-" + re.sub(r"[^\w-]+", "-", Path(row.name).stem)[:50]


def _drawn(model: Fitted, ignore: Region | None, drawing: Drawing) -> Drawn | VilliError:
    started, row = time.perf_counter(), drawing.row
    try:
        if row.start is None:
            index, seconds, image = 0, 0.0, row.picture()
        else:
            with VideoReader(row.path) as reader:
                index, seconds, image = (frame := reader.frame_at(row.start)).index, frame.seconds, frame.image
        if kept := drawing.kept:
            arrays = np.load(io.BytesIO(kept))
            found = HeatMap(evidence_from(arrays), model)
            shown = np.unpackbits(arrays["shown"], axis=1, count=image.shape[1])
        else:
            found = HeatMap(drawing.evidence, model) if drawing.evidence else map_frame(model, image, ignore)
            shown = exportable(image, ignore).view(np.uint8)
            kept = packed(evidence_arrays(found.evidence) | {"shown": np.packbits(shown, axis=1)})
    except VilliError as error:
        return error.detached()
    picture = cv2.bitwise_and(image := as_rgb(image)[0], image, mask=shown)
    hidden = resized(255 - 255 * shown, min(1, PREVIEW_SIDE / max(shown.shape))) > 0
    text = hidden & find_screen(image).scene(hidden.shape)
    del image, shown
    files = frame_files(picture, found, drawing.stem) if drawing.stem else {}
    return Drawn(MappedFrame.of(found, index, seconds, picture), files, kept, time.perf_counter() - started, text)
