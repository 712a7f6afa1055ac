"""PP-OCR's two networks, from the `rapidocr` wheel: one outlines lines of text, and one reads them.

The detector marks the core of each line, which is then grown back (Liao et al. 2020, doi:10.1609/aaai.v34i07.6812).
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from villi.arrays import Array
from villi.runtime import session
from villi.tissue.planes import outlines

STRIDE = 32  # the detector takes sides that are multiples of this
CORE, LIKELY, UNCLIP = 0.3, 0.5, 1.6  # `thresh`, `box_thresh` and `unclip_ratio` of rapidocr's config.yaml
LINE_HEIGHT = 48  # pixels, as the recogniser was trained
LEGIBLE = 0.7  # the probability of a character that counts as read
LEAST_READ = 2  # characters; a highlight often passes for one

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Line:
    """A rectangle at any angle that may hold a line of text."""

    centre: Array  # x and y
    length: float
    height: float
    angle: float  # in degrees
    score: float

    def corners(self, margin: float = 0) -> Array:
        """4×2, clockwise from the top left. `margin` lengthens both ends, in heights of the line."""
        along = np.array([np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))])
        axes = np.array([along * (self.length + 2 * margin * self.height), along[::-1] * (-self.height, self.height)])
        return self.centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ axes / 2

    def moved(self, factor: float, offset: Array | float = 0) -> Line:
        return Line(self.centre * factor + offset, self.length * factor, self.height * factor, self.angle, self.score)


def detect(rgb: Array) -> Iterator[Line]:
    """The likely lines of an 8-bit picture. It finds letters from about 8 px high."""
    height, width = rgb.shape[:2]
    padded = cv2.copyMakeBorder(rgb, 0, -height % STRIDE, 0, -width % STRIDE, cv2.BORDER_REPLICATE)
    chance = _run("det", padded)[0, :height, :width]
    for outline in outlines(chance > CORE):
        x, y, across, down = cv2.boundingRect(outline)
        core = chance[y : y + down, x : x + across]
        score = float(core[core > CORE].mean())
        centre, (length, thickness), angle = cv2.minAreaRect(outline)
        if length < thickness:
            length, thickness, angle = thickness, length, angle + 90
        if score >= LIKELY and thickness >= 2:
            length, thickness = length + 1, thickness + 1
            growth = UNCLIP * length * thickness / (length + thickness)
            yield Line(np.array(centre), length + growth, thickness + growth, (angle + 90) % 180 - 90, score)


def read(rgb: Array, line: Line) -> str:
    """The characters of a line that are legible."""
    width = round(LINE_HEIGHT * line.length / line.height)
    upright = np.array([(0, 0), (width, 0), (width, LINE_HEIGHT)], np.float32)
    turn = cv2.getAffineTransform(line.corners()[:3].astype(np.float32), upright)
    chances = _run("rec", cv2.warpAffine(rgb, turn, (width, LINE_HEIGHT), borderMode=cv2.BORDER_REPLICATE))
    best = chances.argmax(axis=1)
    new = (np.diff(best, prepend=0) != 0) & (chances.max(axis=1) >= LEGIBLE)
    return "".join(_alphabet()[code] for code in best[new])


def legible(rgb: Array, line: Line) -> int:
    """How many letters and digits a line has."""
    return sum(map(str.isalnum, read(rgb, line)))


def _run(name: str, rgb: Array) -> Array:
    with _loading:
        network = _network(name)
    return network.run(None, {"x": cv2.dnn.blobFromImage(rgb, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)})[0][0]


@cache
def _network(name: str) -> Any:
    """Found without importing rapidocr, which is slow."""
    return session(Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{name}_small.onnx"))))


@cache
def _alphabet() -> list[str]:
    """The first code stands between characters."""
    return ["", *_network("rec").get_modelmeta().custom_metadata_map["character"].split("\n"), " "]
