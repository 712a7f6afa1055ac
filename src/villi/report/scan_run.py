"""One run of `scan`: its inputs through the threads or the cluster, the journal, and the output folder."""

import heapq
import re
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from villi.arrays import Image
from villi.cluster import cluster_threads
from villi.data.dataset import Row
from villi.data.video import Frame, decode_frames, frame_count, write_video
from villi.descriptors.measure import or_raise
from villi.errors import VilliError
from villi.jobs import run
from villi.journal import Journal
from villi.report.looks import Job, Look, Seen, Wanted
from villi.report.scan import Scanned, Shot, write_timeline
from villi.scanning.readings import Reading
from villi.scanning.timeline import Timeline

FEWEST_PREVIEWS, FRAMES_PER_PREVIEW = 48, 5  # neighbouring frames look alike, and drawing them takes time
MOST_STILLS = 48
MOST_KEY_FRAMES = 20  # of one video


@dataclass(frozen=True, eq=False)
class _Scoring:
    """The first pass over a video."""

    frames: Iterable[Seen | VilliError]
    faults: list[VilliError]  # complete once the frames are read
    seconds: float = 0  # spent on a worker


@dataclass(frozen=True, eq=False)
class ScanRun:
    """Only this side of the work touches the journal and the output folder."""

    look: Look
    draft: Path
    journal: Journal
    earlier: frozenset[bytes]  # the keys of what a stopped run finished
    basis: bytes
    jobs: int | None
    progress: bool
    failures: list[str] = field(default_factory=list)

    def stills(self, rows: Mapping[int, Row]) -> dict[int, Scanned]:
        """Each gets its files, but only the most suspicious keep their picture for the report."""
        keys = {number: row.key(self.basis) for number, row in rows.items()}
        jobs = (
            Job(row, Wanted.PREVIEW | Wanted.FILES, self._recall_earlier(keys[number])) for number, row in rows.items()
        )
        done: dict[int, Scanned] = {}
        pictured: list[tuple[float, int, bytes]] = []
        for (number, row), seen in zip(
            rows.items(), self._run(jobs, f"Scanning the stills, {len(rows):,} in all", portable=True), strict=True
        ):
            if isinstance(seen, VilliError):
                self.failures.append(f"{row}: {seen}")
                continue
            self.journal.record(keys[number], seen.reading.to_bytes())
            shot = replace(self._shot(seen, _stem(number, row)), seconds=0, preview=b"")
            done[number] = Scanned(row.name, 1, seen.seconds, seen.reading.factor, [shot])
            heapq.heappush(pictured, (np.nan_to_num(shot.score, nan=-1), -number, seen.preview))
            if len(pictured) > MOST_STILLS:
                heapq.heappop(pictured)
        for _, negated, preview in pictured:
            done[-negated] = replace(done[-negated], shots=[replace(done[-negated].shots[0], preview=preview)])
        return done

    def scorings(self, videos: Sequence[Row]) -> Iterator[_Scoring]:
        """Here a video's frames are shared among the threads. On a cluster each video goes whole to a worker."""
        fresh = [row for row in videos if cluster_threads() and _frame_key(row.key(self.basis), 0) not in self.earlier]
        title = "Scanning videos on the cluster" if self.progress else None
        remote = run(partial(_score_whole, self.look), fresh, title=title, portable=True)
        for row in videos:
            yield next(remote) if row in fresh else self._score_here(row)

    def _score_here(self, row: Row) -> _Scoring:
        faults: list[VilliError] = []
        key = row.key(self.basis)
        jobs = (
            Job(frame, Wanted.SCORE, self._recall_earlier(_frame_key(key, frame.index)))
            for frame in _frames(row, faults)
        )
        length = f"{count:,} frames of " if (count := frame_count(row.path)) else ""
        return _Scoring(self._run(jobs, f"Scanning {length}{Path(row.name).name}"), faults)

    def video(self, number: int, row: Row, scoring: _Scoring, previews: int, filmed: bool) -> dict[int, Scanned]:
        """Score every frame, keeping only numbers. Then read the video again, to draw the frames that matter."""
        started, key, stem = time.perf_counter(), row.key(self.basis), _stem(number, row)
        (timeline, factor), faults = self._timeline(scoring, key), scoring.faults
        self.failures.extend(f"{row}: {fault}" for fault in faults[:1])
        if not (count := len(timeline.scores)):
            return {}
        wanted = _wanted(timeline, min(previews, max(FEWEST_PREVIEWS, count // FRAMES_PER_PREVIEW)))
        always, last = (Wanted.OVERLAY, count - 1) if filmed else (Wanted.SCORE, max(wanted, default=-1))
        jobs = (
            Job(frame, always | wanted.get(frame.index, always), self._recall(_frame_key(key, frame.index)))
            for frame in takewhile(lambda frame: frame.index <= last, _frames(row, []))
            if filmed or frame.index in wanted
        )
        shots: list[Shot] = []

        def overlays() -> Iterator[Image]:
            for seen in map(or_raise, self._run(jobs, f"Drawing {count if filmed else len(wanted):,} frames")):
                if seen.index in wanted:
                    shots.append(self._shot(seen, f"{stem}-frame-{seen.index:06}"))
                if seen.overlay is not None:
                    yield seen.overlay

        files = {"timeline": f"{stem}-timeline.csv"} | ({"overlay_video": f"{stem}-overlay.mp4"} if filmed else {})
        if filmed:
            write_video(self.draft / files["overlay_video"], overlays(), timeline.frame_rate)
        else:
            list(overlays())
        write_timeline(self.draft / files["timeline"], timeline, self.look.scanner.model.synthetic)
        seconds = time.perf_counter() - started + scoring.seconds
        return {number: Scanned(row.name, count, seconds, factor, shots, timeline, files, whole=not faults)}

    def _timeline(self, scoring: _Scoring, key: bytes) -> tuple[Timeline, float]:
        values, factor = array("d"), 1.0
        for seen in scoring.frames:
            if isinstance(seen, VilliError):
                scoring.faults.insert(0, seen)
                break
            self.journal.record(_frame_key(key, seen.index), seen.reading.to_bytes())
            kept = self._recall(_frame_key(key, seen.index))  # rounded, as a run that goes on will find it
            values.extend([seen.seconds, kept.score, kept.coverage])
            factor = seen.reading.factor if seen.reading.coverage else factor
        seconds, scores, coverage = np.reshape(values, (-1, 3)).T
        return Timeline(seconds, scores, coverage, self.look.scanner.model.threshold), factor

    def _run(self, jobs: Iterator[Job], title: str, portable: bool = False) -> Iterator[Seen | VilliError]:
        return run(self.look, jobs, jobs=self.jobs, title=title if self.progress else None, portable=portable)

    def _recall(self, key: bytes) -> Reading:
        return Reading.from_bytes(self.journal.recall(key), len(self.look.scanner.model.classes_))

    def _recall_earlier(self, key: bytes) -> Reading | None:
        return self._recall(key) if key in self.earlier else None

    def _shot(self, seen: Seen, stem: str) -> Shot:
        for suffix, content in seen.files:
            (self.draft / f"{stem}{suffix}").write_bytes(content)
        files = {"overlay": f"{stem}.png", "map": f"{stem}.npz"} if seen.files else {}
        reading = seen.reading
        return Shot(seen.index, seen.seconds, reading.score, reading.coverage, seen.targets, seen.preview, files)


def _score_whole(look: Look, video: Row) -> _Scoring:
    faults: list[VilliError] = []
    started = time.perf_counter()
    frames = [look(Job(frame, Wanted.SCORE)) for frame in _frames(video, faults)]
    return _Scoring(frames, faults, time.perf_counter() - started)


def _wanted(timeline: Timeline, previews: int) -> dict[int, Wanted]:
    """What to draw of which frames: files of the key frames, and previews of those and of the whole length."""
    key_frames = [segment.key_frame for segment in timeline.segments[:MOST_KEY_FRAMES]]
    whole = len(timeline.scores) <= previews
    pictured = [] if whole else key_frames[: (previews + 1) // 2]
    if previews > len(pictured):
        pictured += timeline.representatives(previews - len(pictured)).tolist()
    wanted = dict.fromkeys(pictured, Wanted.PREVIEW)
    return wanted | {index: wanted.get(index, Wanted.SCORE) | Wanted.FILES for index in key_frames}


def _frames(row: Row, faults: list[VilliError]) -> Iterator[Frame]:
    """A video that is cut off ends quietly, so that the frames before the fault are still scanned."""
    try:
        yield from decode_frames(row.path)
    except VilliError as error:
        faults.append(error)


def _frame_key(video: bytes, index: int) -> bytes:
    return video + index.to_bytes(8)


def _stem(number: int, row: Row) -> str:
    """Numbered, since inputs from different folders may share a name."""
    return f"{number:03}-" + re.sub(r"[^\w-]+", "-", Path(row.name).stem)[:50]
