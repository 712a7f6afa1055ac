"""What a scan found in each input, and its form in results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import cv2
import numpy as np

from villi.arrays import Image
from villi.report.document import Thumbnail
from villi.report.overlay import heat_layer, outlined, verdict
from villi.report.thumbnails import jpeg, shrunk
from villi.scanning.maps import HeatMap, Lesion
from villi.scanning.stretches import PREVIEW_SIDE
from villi.scanning.timeline import Timeline

PREVIEW_QUALITY, LAYER_QUALITY = 80, 60


@dataclass(frozen=True, eq=False)
class MappedFrame:
    """A still, or a frame of a video whose map was kept."""

    index: int
    seconds: float
    shape: tuple[int, int]
    score: float
    coverage: float
    unusual: bool
    lesions: Sequence[Lesion]
    preview: tuple[bytes, bytes] | None = None  # outlined as JPEG, and the heat as WebP
    files: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, found: HeatMap, index: int, seconds: float, picture: Image | None = None) -> MappedFrame:
        """With a blanked `picture`, it gets a preview."""
        preview = None
        if picture is not None:
            small = shrunk(picture, PREVIEW_SIDE)
            layer = cv2.cvtColor(heat_layer(found, shrunk(small, PREVIEW_SIDE // 2).shape), cv2.COLOR_RGBA2BGRA)
            heat = cv2.imencode(".webp", layer, [cv2.IMWRITE_WEBP_QUALITY, LAYER_QUALITY])[1].tobytes()
            preview = jpeg(outlined(small, found), PREVIEW_QUALITY), heat
        shape = found.evidence.placement.shape
        return cls(index, seconds, shape, found.score, found.coverage, found.unusual, found.regions, preview)

    def thumbnail(self, title: str) -> Thumbnail:
        assert self.preview is not None
        return Thumbnail(self.preview[0], [title, verdict(self.lesions, self.coverage, self.unusual)], self.preview[1])


@dataclass(frozen=True, eq=False)
class Scanned:
    """One input: a still, or a video."""

    name: str
    patient: str | None
    seconds: float  # that the scan took, from decoding to drawing
    mapped: Sequence[MappedFrame]  # in order
    timeline: Timeline | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    whole: bool = True  # false for a video that is cut off or damaged

    @property
    def frames(self) -> int:
        return 1 if self.timeline is None else len(self.timeline.frames)

    @property
    def key_frames(self) -> list[MappedFrame]:
        """A still's one frame, or that of each segment."""
        if self.timeline is None:
            return list(self.mapped)
        by_index = {frame.index: frame for frame in self.mapped}
        return [by_index[segment.key_frame] for segment in self.timeline.segments]

    @property
    def lesions(self) -> list[tuple[MappedFrame, Lesion]]:
        """Best first."""
        found = [(frame, lesion) for frame in self.key_frames for lesion in frame.lesions]
        return sorted(found, key=lambda pair: -pair[1].peak)

    @property
    def score(self) -> float:
        return self.mapped[0].score if self.timeline is None else float(np.fmax.reduce(self.timeline.scores))

    @property
    def coverage(self) -> float:
        return self.mapped[0].coverage if self.timeline is None else float(self.timeline.coverage.mean())

    @property
    def unusual(self) -> int:
        """How many of the assessed frames are far from training."""
        frames: Any = self.timeline or self.mapped[0]
        return int(np.count_nonzero(np.logical_and(frames.unusual, frames.coverage)))

    def facts(self) -> dict[str, Any]:
        targets = [
            {"frame": frame.index, "seconds": frame.seconds, **asdict(lesion.target), "area": round(lesion.area)}
            for frame, lesion in self.lesions
        ]
        outlines = [lesion.outline.round(1).tolist() for _, lesion in self.lesions]
        general = {
            "path": self.name,
            "frames": self.frames,
            "frames_per_second": self.frames / self.seconds,
            "targets": targets,
            "lesions": [target | {"outline": outline} for target, outline in zip(targets, outlines, strict=True)],
            "score": self.score,
            "assessed": self.coverage,
            "unusual": 2 * self.unusual > self.frames,
        }
        if self.timeline is None:
            return general | dict(self.mapped[0].files)
        pairs = zip(self.timeline.segments, self.key_frames, strict=True)
        return general | {
            "complete": self.whole,
            "frames_not_assessed": int(np.count_nonzero(self.timeline.coverage == 0)),
            "frames_unusual": self.unusual,
            "segments": [asdict(segment) | dict(frame.files) for segment, frame in pairs],
            **self.files,
        }
