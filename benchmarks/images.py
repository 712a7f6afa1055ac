"""The images that are timed: real colonoscopy frames if the data is at hand, else synthetic ones."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import villi
from villi import synthetic
from villi.arrays import Image

SIDE = 128
TILES = 160


@dataclass(frozen=True)
class Images:
    data: Path | None

    def __str__(self) -> str:
        return "patches of CVC-ClinicDB" if self.data else "synthetic mucosa"

    @cached_property
    def tiles(self) -> list[Image]:
        if self.data is None:
            return [view.image for view in synthetic.study(patients=TILES // 4, views=4, size=SIDE)]
        frames = map(villi.read_image, sorted((self.data / "cvc-clinicdb" / "frames").iterdir())[:TILES])
        return [np.ascontiguousarray(frame[80 : 80 + SIDE, 128 : 128 + SIDE]) for frame in frames]

    def patches(self, count: int) -> list[Image]:
        return self.tiles[:: TILES // count][:count]

    def of_size(self, height: int, width: int, count: int) -> list[Image]:
        """Mosaics of the same tissue, so that content does not differ with size."""
        rows, columns = -(-height // SIDE), -(-width // SIDE)
        picks = np.arange(count * rows * columns).reshape(count, rows, columns) * 7 % TILES
        mosaics = [np.vstack([np.hstack([self.tiles[pick] for pick in row]) for row in grid]) for grid in picks]
        return [np.ascontiguousarray(mosaic[:height, :width]) for mosaic in mosaics]
