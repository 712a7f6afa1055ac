"""The videos of a scan: share their stretches among cores or a cluster, then draw the frames that matter."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, repeat

import cv2
import numpy as np

from villi.api.scan_frames import Drawing, ScanJob, draw, stem_of
from villi.arrays import Image, Matrix, Region
from villi.cluster import cluster_threads
from villi.data.dataset import Row
from villi.data.video import VideoReader, decode_frames, write_video
from villi.errors import VilliError
from villi.grids.frames import frame_row
from villi.jobs import run, worker_count
from villi.jobs.progress import with_progress
from villi.report.overlay import captioned
from villi.report.scan_files import write_timeline
from villi.report.scanned import MappedFrame, Scanned
from villi.scanning.following import slot, until_fault
from villi.scanning.maps import HeatMap
from villi.scanning.stretches import STRETCH, Stretch, StretchScanner
from villi.scanning.timeline import LONGEST_GAP, Timeline
from villi.tissue import Overlays
from villi.tissue.planes import regridded

MOST_PREVIEWS = 120  # of all videos' frames, in a report; with the stills, it keeps that under about 8 MB
SHORT_CLIP = 48  # frames; a report holds every one
FEWEST_SAMPLES = 24  # of a longer one
MOST_KEY_FRAMES = 20  # of one video, that get files
THREADS_PER_DECODER = 3  # that one thread can keep measuring, as it decodes and tracks
PARTS_PER_WORKER, LONGEST_PART = 4, 6  # the workers finish together, and a part has at most these stretches

type Outcome = tuple[int, bytes | VilliError, bool, float]  # a video's number; a stretch; if it is whole; its seconds


@dataclass(frozen=True, eq=False)
class _Part:
    """Neighbouring stretches of a video, which take one seek."""

    number: int
    row: Row
    scanner: StretchScanner

    def outcomes(self) -> Iterator[Outcome]:
        """A video that is cut off is scanned up to the fault."""
        faults: list[VilliError] = []
        started = time.perf_counter()
        try:
            with closing(decode_frames(self.row.path, self.row.start, self.row.end)) as frames:
                for stretch in self.scanner.stretches(until_fault(frames, faults)):
                    yield self.number, stretch.to_bytes(), not faults, time.perf_counter() - started
                    started = time.perf_counter()
        except VilliError as error:
            faults.append(error)
        yield from ((self.number, fault.detached(), False, 0.0) for fault in faults[:1])


@dataclass(eq=False)
class _Video:
    """What has been scanned of it so far. The stretches themselves are in the journal."""

    row: Row
    key: bytes
    duration: float = 0  # as the header has them, for the row's part of the file
    rate: float = 0
    tables: list[Matrix] = field(default_factory=list)
    samples: dict[int, bytes] = field(default_factory=dict)  # by frame, the key of its stretch
    keys: list[bytes] = field(default_factory=list)
    seconds: float = 1e-9  # spent

    def next_key(self, whole: bool = True) -> bytes:
        return self.key + len(self.keys).to_bytes(4) + bytes([whole])

    def add(self, key: bytes, stretch: Stretch) -> None:
        self.keys.append(key)
        self.tables.append(stretch.table)
        self.samples |= dict.fromkeys(stretch.samples, key)

    @property
    def start(self) -> float:
        """Of what is left."""
        return (slot(self.tables[-1][0, 1], STRETCH) + 1) * STRETCH if self.tables else self.row.start or 0.0


def scan_videos(job: ScanJob, rows: Mapping[int, Row], filmed: bool) -> dict[int, Scanned]:
    earlier = job.journal.finished()
    videos = {number: _opened(job, row, filmed, earlier) for number, row in rows.items()}

    def frames_done() -> Iterator[None]:
        yield from repeat(None, sum(len(table) for video in videos.values() for table in video.tables))
        for number, content, whole, seconds in _outcomes(job, videos, filmed):
            if isinstance(content, VilliError):
                job.failures.setdefault(number, f"{rows[number]}: {content}")
            elif number not in job.failures:
                video = videos[number]
                job.journal.record(key := video.next_key(whole), content)
                video.add(key, Stretch.from_bytes(content))
                video.seconds += seconds
                yield from repeat(None, len(video.tables[-1]))

    total = round(sum(video.duration * video.rate for video in videos.values())) or None
    deque(with_progress(frames_done(), "Scanning video frames", total) if job.progress else frames_done(), 0)
    previews = MOST_PREVIEWS // len(videos)
    return {number: _finished(job, number, video, previews, filmed) for number, video in videos.items() if video.keys}


def _opened(job: ScanJob, row: Row, filmed: bool, earlier: frozenset[bytes]) -> _Video:
    video = _Video(row, row.key(job.basis + bytes([filmed])))
    with suppress(VilliError), VideoReader(row.path) as reader:  # scanning it will name the fault
        end = min(reader.duration or (reader.count or 0) / reader.rate, row.end or math.inf)
        video.duration, video.rate = max(0, end - video.start), reader.rate
    while (key := video.next_key()) in earlier:
        video.add(key, Stretch.from_bytes(job.journal.recall(key)))
    return video


def _outcomes(job: ScanJob, videos: Mapping[int, _Video], filmed: bool) -> Iterator[Outcome]:
    """In order. On a few cores one thread decodes and the others measure; on more, several parts run at once."""
    cores, remote = worker_count(job.jobs), cluster_threads()
    stretches = sum(max(1, math.ceil(video.duration / STRETCH)) for video in videos.values())
    decoders = remote or min(stretches, math.ceil(cores / THREADS_PER_DECODER))
    shared, parts = remote or decoders > 1, []
    length = min(LONGEST_PART, math.ceil(stretches / decoders / PARTS_PER_WORKER))
    for number, video in videos.items():
        is_short = 0 < round(video.duration * video.rate) <= SHORT_CLIP
        span = 0 if is_short else min(LONGEST_GAP, video.duration / FEWEST_SAMPLES or LONGEST_GAP)
        scanner = StretchScanner(job.model, job.ignore, span, filmed, 1 if remote else math.ceil(cores / decoders))
        last = math.ceil(((video.row.start or 0) + video.duration) / STRETCH) if shared else 0
        cuts = [each * STRETCH for each in range(slot(video.start, STRETCH) + length, last, length)]
        for start, end in zip([video.start, *cuts], [*cuts, video.row.end], strict=True):
            parts.append(_Part(number, replace(video.row, start=start, end=end), scanner))
    return chain.from_iterable(run(_all, parts, jobs=decoders, portable=True) if shared else map(_Part.outcomes, parts))


def _all(part: _Part) -> list[Outcome]:
    return list(part.outcomes())


def _finished(job: ScanJob, number: int, video: _Video, previews: int, filmed: bool) -> Scanned:
    started, row, stem = time.perf_counter(), video.row, stem_of(number, video.row)
    frames, seconds, scores, coverage, unusual = np.concatenate(video.tables).T
    samples = np.array(list(video.samples))
    timeline = Timeline(frames.astype(np.intp), seconds, scores, coverage, unusual, samples, job.model.threshold)
    mapped, text = _mapped(job, video, timeline, stem, previews)
    files = {"timeline": f"{stem}-timeline.csv"} | ({"overlay_video": f"{stem}-overlay.mp4"} if filmed else {})
    write_timeline(job.draft / files["timeline"], timeline, job.model.synthetic)
    if filmed:
        film = _film(job, video, text)
        film = with_progress(film, "Writing the overlay video", len(frames)) if job.progress else film
        write_video(job.draft / files["overlay_video"], film, timeline.frame_rate)
    spent = video.seconds + time.perf_counter() - started
    return Scanned(row.name, row.patient, spent, mapped, timeline, files, whole=number not in job.failures)


def _mapped(
    job: ScanJob, video: _Video, timeline: Timeline, stem: str, previews: int
) -> tuple[list[MappedFrame], Region]:
    """The key frames and the previews, and the place of the video's text.

    Only frames with files are searched thoroughly, which is slow. But burned-in text stays where it is, so what that
    search finds in one frame is blanked in all the others too.
    """
    recalled = lru_cache(1)(lambda key: Stretch.from_bytes(job.journal.recall(key)))
    key_frames = [segment.key_frame for segment in timeline.segments]
    exported = key_frames[:MOST_KEY_FRAMES]
    searched = exported or timeline.representatives(1)
    pictured = timeline.representatives(previews if len(video.samples) <= previews else previews - len(exported))

    def seconds(index: int) -> float:
        return float(timeline.seconds[timeline.place(index)])

    def drawing(index: int) -> Drawing:
        name = f"{stem}-frame-{index:06}" if exported else ""
        return Drawing(frame_row(video.row, seconds(index)), name, recalled(video.samples[index]).samples[index])

    mapped: dict[int, MappedFrame] = {}
    texts = []
    for index, drawn in zip(searched, draw(job, map(drawing, searched), len(searched), "Drawing"), strict=True):
        if not isinstance(drawn, VilliError):  # it may be the last frame before a fault
            frame = job.saved(drawn)
            mapped[index] = frame if len(mapped) < previews else replace(frame, preview=None)
            texts.append(drawn.text)
    text = texts[0] if texts else np.zeros((1, 1), np.bool_)
    for index in sorted({*key_frames, *pictured} - mapped.keys()):
        stretch = recalled(video.samples[index])
        picture = _without(text, stretch.preview(index)) if index in pictured else None
        mapped[index] = MappedFrame.of(HeatMap(stretch.samples[index], job.model), index, seconds(index), picture)
    return [mapped[index] for index in sorted(mapped)], text


def _film(job: ScanJob, video: _Video, text: Region) -> Iterator[Image]:
    overlays, row = Overlays(job.ignore), video.row
    with closing(decode_frames(row.path, row.start, row.end)) as frames:
        stretches = (Stretch.from_bytes(job.journal.recall(key)) for key in video.keys)
        maps = (pair for stretch in stretches for pair in stretch.replayed(job.model, frames))
        pairs = ((overlays.blanked(frame.image), found) for frame, found in maps)
        yield from run(lambda pair: captioned(_without(text, pair[0]), pair[1]), pairs, jobs=job.jobs)


def _without(text: Region, picture: Image) -> Image:
    return cv2.bitwise_and(picture, picture, mask=regridded(~text, picture.shape).view(np.uint8))
