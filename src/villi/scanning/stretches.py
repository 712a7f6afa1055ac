"""Scan a video in stretches that know nothing of each other, so that any core or machine may take any of them.

Of most frames a stretch keeps only a few numbers. So memory does not grow with a video's length.
"""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from villi.arrays import Array, Image, Matrix, Region
from villi.data.frame import Frame
from villi.grids.view import Placement
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.scanning.following import FollowedMap, follow, slot
from villi.scanning.maps import HeatMap
from villi.scanning.motion import STILL, Tracker
from villi.tissue import Overlays
from villi.tissue.planes import as_rgb, resized

STRETCH = 10.0  # seconds
PREVIEW_SIDE = 480  # pixels
COLUMNS = ("frames", "seconds", "scores", "coverage", "unusual")


@dataclass(frozen=True, eq=False)
class Stretch:
    table: Matrix  # a row of `COLUMNS` for each frame
    samples: Mapping[int, Evidence]  # by frame: the most suspicious of each short span
    previews: Mapping[int, Array]  # of the samples: small, blanked, and as JPEG
    measured: Mapping[int, Evidence]  # by frame, where the stretch is to be replayed

    def to_bytes(self) -> bytes:
        arrays = {"table": self.table} | {f"previews/{index}/jpeg": each for index, each in self.previews.items()}
        for kind in "samples", "measured":
            for index, evidence in getattr(self, kind).items():
                arrays |= {f"{kind}/{index}/{name}": each for name, each in evidence_arrays(evidence).items()}
        return packed(arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> Stretch:
        arrays = dict(np.load(io.BytesIO(content)))
        table = arrays.pop("table")
        parts: dict[str, dict[int, dict[str, Array]]] = {"samples": {}, "previews": {}, "measured": {}}
        for path, array in arrays.items():
            kind, index, name = path.split("/")
            parts[kind].setdefault(int(index), {})[name] = array
        samples, measured = (
            {at: evidence_from(own) for at, own in parts[kind].items()} for kind in ("samples", "measured")
        )
        return cls(table, samples, {index: own["jpeg"] for index, own in parts["previews"].items()}, measured)

    def preview(self, index: int) -> Image:
        return cv2.imdecode(self.previews[index], cv2.IMREAD_COLOR_RGB)

    def replayed(self, model: Fitted, frames: Iterator[Frame]) -> Iterator[tuple[Frame, HeatMap]]:
        """The maps of its frames once more, without measuring any."""
        tracker = Tracker()
        for _, frame in zip(self.table, frames, strict=False):
            step = tracker.step(frame)
            if frame.index in self.measured:
                key, motion = self.measured[frame.index], STILL
                yield frame, HeatMap(key, model)
            else:
                motion = motion.then(step or STILL)
                yield frame, HeatMap(motion.carried(key), model)


@dataclass(frozen=True, eq=False)
class StretchScanner:
    model: Fitted
    ignore: Region | None
    span: float  # seconds for each sample; 0 samples every frame
    replayable: bool
    jobs: int

    def stretches(self, frames: Iterable[Frame]) -> Iterator[Stretch]:
        for _, own in groupby(frames, lambda frame: slot(frame.seconds, STRETCH)):
            yield self._stretch(follow(self.model, own, ignore=self.ignore, jobs=self.jobs))

    def _stretch(self, maps: Iterable[FollowedMap]) -> Stretch:
        rows, samples, previews, measured, overlays = [], {}, {}, {}, Overlays(self.ignore)
        for _, own in groupby(maps, lambda each: slot(each.frame.seconds, self.span) if self.span else each):
            best = None
            for each in own:
                rows.append((each.frame.index, each.frame.seconds, each.score, each.coverage, each.unusual))
                best = each if best is None else max(best, each, key=_claim)
                if self.replayable and each.measured:
                    measured[each.frame.index] = each.evidence
            assert best is not None
            samples[best.frame.index], previews[best.frame.index] = best.evidence, _preview(best, overlays)
        return Stretch(np.array(rows, np.float64), samples, previews, measured)


def evidence_arrays(evidence: Evidence) -> dict[str, Array]:
    flags = np.array([evidence.unusual, evidence.foreign])
    return {"scores": evidence.scores, "flags": flags} | evidence.placement.arrays()


def evidence_from(arrays: Mapping[str, Array]) -> Evidence:
    return Evidence(arrays["scores"], Placement.from_arrays(arrays), *arrays["flags"].tolist())


def packed(arrays: Mapping[str, Array]) -> bytes:
    """For `np.load`."""
    np.savez_compressed(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return content.getvalue()


def _claim(found: FollowedMap) -> tuple[bool, bool, float, float]:
    """A span in which any frame has a target is sampled at one that has."""
    return found.score > found.threshold, found.measured, np.nan_to_num(found.odds, nan=-np.inf), found.coverage


def _preview(found: FollowedMap, overlays: Overlays) -> Array:
    rgb = as_rgb(found.frame.image)[0]
    picture = cv2.bitwise_and(rgb, rgb, mask=(~(found.tissue or overlays.tissue(rgb)).foreign).view(np.uint8))
    small = resized(picture, min(1, PREVIEW_SIDE / max(picture.shape)))
    return cv2.imencode(".jpg", small[..., ::-1])[1]
