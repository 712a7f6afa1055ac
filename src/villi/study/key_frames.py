"""The frames that speak most for a patient's verdict, and their maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from villi.arrays import Image, Region
from villi.data.dataset import Row
from villi.grids.frames import frame_row
from villi.jobs import run
from villi.model.fitted import Fitted
from villi.model.judging import Judgement, evidence_of
from villi.model.pooling import suspicion
from villi.scanning.maps import HeatMap
from villi.tissue import blanked
from villi.tissue.planes import resized

EACH_PATIENT = 3
MOST_PICTURED = 90  # which keeps a page to a few megabytes
IN_A_STUDY = 15
SIDE = 400  # of a picture


@dataclass(frozen=True)
class KeyFrame:
    row: Row
    frame: int  # from 0; a still's is 0
    seconds: float | None

    def facts(self) -> dict[str, Any]:
        return {"path": self.row.name, "frame": self.frame, "seconds": self.seconds}


@dataclass(frozen=True, eq=False)
class PicturedFrame:
    frame: KeyFrame
    picture: Image  # blanked, and small
    heat_map: HeatMap


def key_frames(model: Fitted, judged: Sequence[tuple[Row, Judgement]], count: int = EACH_PATIENT) -> list[KeyFrame]:
    """The most suspicious first; without a healthy class, the surest."""
    found = []
    for row, judgement in judged:
        parts, healthy = judgement.parts, model.healthy
        claims = (
            parts.max(axis=1) if healthy is None else suspicion(parts, healthy) if model.patient else -parts[:, healthy]
        )
        found += [(claim, KeyFrame(row, *time)) for claim, time in zip(claims, judgement.times, strict=False)]
    return [frame for _, frame in sorted(found, key=lambda pair: -pair[0])[:count]]


def key_frame_maps(
    model: Fitted, frames: Sequence[KeyFrame], ignore: Region | None, jobs: int | None
) -> list[PicturedFrame]:
    """The frames are read again, since a study keeps no pixels."""

    def pictured(frame: KeyFrame) -> PicturedFrame:
        image = frame_row(frame.row, frame.seconds).picture()
        picture = resized(blanked(image, ignore), SIDE / max(image.shape))
        return PicturedFrame(frame, picture, HeatMap(evidence_of(model, image, ignore), model))

    return list(run(pictured, frames[:MOST_PICTURED], jobs=jobs)) if model.mapper else []
