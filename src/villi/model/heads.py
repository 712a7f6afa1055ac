"""Map a frame with heads on its grid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import CELLS, Array, Image, Indices, Plane
from villi.descriptors.extractor import Extractor
from villi.grids.encoder import Cells, Encoder, Grid
from villi.model.evidence import Evidence, Mapper
from villi.model.familiarity import MARGIN, Familiarity
from villi.model.fitting import AnyHead
from villi.model.pooling import Pooling
from villi.tissue import Tissue

MAP = 2 * CELLS  # places along a side of the scores
OUTLINE = -2.0  # log odds; a head that has learned from masks draws them a little small at even odds
LIKENESS = 0.1  # the fall in cosine over which another cell loses most of its say
SHARED = 0.5  # of a cell's score comes from the cells that look like it
USUAL = 0.95  # the share of training frames whose distance from those of other patients raises no flag
FOREIGN = 0.75  # a distance, in the spread of training cells; the same organ lies within 0.6, and materials near 1
EVEN_ODDS = Pooling()


@dataclass(frozen=True, eq=False)
class HeadMapper(Mapper):
    encoder: Encoder
    heads: Sequence[Sequence[AnyHead]]  # for each method, one from each fold of training; their scores are averaged
    blend: Sequence[float] = ()  # each method's share of the scores; by default they are equal
    frame: Pooling = EVEN_ODDS
    outline: float = OUTLINE
    familiarity: Familiarity | None = None

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return self.encoder.extractors

    def pooling(self, healthy: int | None) -> Pooling:
        return self.frame

    def level(self, healthy: int | None) -> float:
        return min(self.outline, self.frame.threshold)

    def evidence(self, image: Image, tissue: Tissue) -> Evidence:
        return self.of_grid(self.encoder.encode(image, tissue))

    def of_grid(self, grid: Grid) -> Evidence:
        scores = np.average(self.by_method(grid), axis=0, weights=self.blend or None).astype(np.float32)
        if self.familiarity is None:
            return Evidence(scores, grid.placement)
        novelty = float(self.familiarity.novelty(_summary(grid)[None])[0])
        foreign = novelty > MARGIN and novelty * self.familiarity.limit > FOREIGN * len(self.familiarity.centre) ** 0.5
        return Evidence(scores, grid.placement, novelty > 1, foreign)

    def by_method(self, grid: Grid) -> Array:
        """Methods × MAP × MAP × classes. Joining them here, and not in one head, keeps each from leaning on another."""
        maps = (
            np.mean([head.scores(cells) for head in own], axis=0)
            for own, cells in zip(self.heads, grid.layers, strict=True)
        )
        planes = [_resized(plane, MAP) for scores in maps for plane in np.moveaxis(scores, 2, 0)]
        shared = _shared_among_alike(planes, grid.layers[_finest(grid)])
        return np.moveaxis(shared.reshape(len(self.heads), -1, MAP, MAP), 1, 3)


def familiarity_of(heads: Sequence[Sequence[AnyHead]], grids: Iterable[Grid], groups: Indices) -> Familiarity:
    """Of frames, by their mean features. The unit is the spread of cells, which one camera's frames do not shrink."""
    layers, means = zip(*((_finest(grid), _summary(grid)) for grid in grids), strict=True)
    centre, units = (heads[layers[0]][0].weights[name] for name in ("centre", "unit"))
    return Familiarity.fit((np.array(means) - centre) / units, centre, 1 / units, groups, usual=USUAL, margin=1)


def _finest(grid: Grid) -> int:
    return int(np.argmax([len(layer.codes) for layer in grid.layers]))


def _summary(grid: Grid) -> Array:
    return grid.layers[_finest(grid)].means


def _shared_among_alike(planes: Sequence[Plane], cells: Cells) -> Array:
    """Cells of one frame that look alike are the same tissue, whatever the camera. This fills lesions out."""
    side, features = len(cells.codes), (cells.codes * cells.steps).reshape(len(cells.codes) ** 2, -1)
    features /= np.linalg.norm(features, axis=1, keepdims=True) + np.float32(1e-12)
    weights = np.exp((features @ features.T - 1) / np.float32(LIKENESS))
    np.fill_diagonal(weights, 0)
    own = np.array([_resized(plane, side).ravel() for plane in planes])
    changes = (own @ weights / weights.sum(axis=0) - own).reshape(-1, side, side)
    return np.array(planes) + SHARED * np.array([_resized(change, MAP) for change in changes])


def _resized(plane: Plane, side: int) -> Plane:
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA if side < len(plane) else cv2.INTER_CUBIC)
