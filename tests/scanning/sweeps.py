"""A scope that sweeps over a wall with a green lesion, and a model that knows green."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from tests.textures import disc, texture
from villi.grids.view import Placement
from villi.model.evidence import Evidence, Mapper
from villi.model.model import Model
from villi.model.pooling import Pooling

SIDE = 288
FIELD = disc((SIDE, SIDE), SIDE // 2 - 6)


def view(shift=0, *, lesion=True, seed=0):
    """The frame when the scope has moved so many pixels to the right, and its lesion."""
    rows, columns = np.indices((SIDE, SIDE))
    truth = (np.hypot(columns + shift - 190, rows - 140) < 36) & lesion
    grey = texture((SIDE, 2 * SIDE), grain=3, seed=seed)[:, shift : shift + SIDE, None]
    tint = np.where(truth[..., None], [20, 90, 25], [90, 50, 45])
    return (tint + 0.5 * grey).astype(np.uint8) * FIELD[..., None], truth & FIELD


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@dataclass(eq=False)
class Greenness(Mapper):
    before: object = None  # called ahead of each measurement
    noise: float = 0
    seen: list = field(default_factory=list)
    extractors = ()

    def evidence(self, image, tissue):
        if self.before:
            self.before()
        self.seen.append(image)
        small = cv2.resize(image[tissue.box.within(image.shape)], (48, 48), interpolation=cv2.INTER_AREA) * 1.0
        odds = (small[..., 1] - small[..., 0] - 15) / 10 + self.noise * (-1) ** len(self.seen)
        return Evidence(np.dstack([0 * odds, odds]).astype(np.float32), Placement.of(tissue))

    def pooling(self, healthy):
        return Pooling()


def green_model(**options):
    return Model(classes_=np.array(["healthy", "lesion"]), mapper=Greenness(**options), healthy=0, frames=True)
