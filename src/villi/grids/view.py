"""A frame as the encoders see it: its field of view alone, at one size, with nothing foreign on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Image, Indices, Region
from villi.data.dataset import Box
from villi.tissue import Cause, Tissue
from villi.tissue.planes import as_rgb, resized
from villi.transforms.masks import fill_outside

SIDE = 384  # a view has the area of this square, which is about what standard-definition video resolves
PLANE = 256  # maps are outlined on a square of this side that spans the field of view
MOST_OBLONG = 4  # a longer strip is squeezed, so that every cell has pixels
COARSE = 4  # times smaller is the copy on which what is foreign is painted over
LEAST_TISSUE = 0.05  # of the field's bounds, less what the user has masked


@dataclass(frozen=True, eq=False)
class Placement:
    """Where a grid or a map lies in its frame, and what is under it."""

    shape: tuple[int, int]  # of the frame
    box: Box
    causes: Array  # PLANE × PLANE over the box: why each place is no usable tissue

    @classmethod
    def of(cls, tissue: Tissue, box: Box | None = None) -> Placement:
        box = box or tissue.box
        height, width = tissue.causes.shape
        return cls((height, width), box, nearest(tissue.causes[box.within((height, width))], (PLANE, PLANE)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Placement:
        return cls(tuple(arrays["shape"].tolist()), Box(*arrays["box"].tolist()), arrays["causes"])

    def arrays(self) -> dict[str, Array]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @property
    def scene(self) -> Region:
        """Tissue, with its highlights and shadows."""
        return self.causes < Cause.TEXT.value

    @property
    def usable(self) -> Region:
        return self.causes == Cause.NONE.value

    @property
    def coverage(self) -> float:
        """The share of the scene that is usable."""
        return float(np.count_nonzero(self.usable) / (np.count_nonzero(self.scene) or 1))

    @property
    def has_tissue(self) -> bool:
        offered = np.count_nonzero(self.causes != Cause.IGNORED.value)
        return bool(np.count_nonzero(self.usable) > LEAST_TISSUE * offered)

    def cut(self, marks: Array, places: int = PLANE) -> Array:
        """From a plane of labels over the whole frame, at any resolution, to a square over the box."""
        starts, sides = (self.box.y, self.box.x), (self.box.height, self.box.width)
        rows, columns = (
            ((start + (np.arange(places) + 0.5) * side / places) * count / whole).astype(np.intp)
            for start, side, count, whole in zip(starts, sides, marks.shape, self.shape, strict=False)
        )
        return marks.take(rows, axis=0).take(columns, axis=1)

    def pasted(self, plane: Array, fill: float = 0) -> Array:
        """From a plane over the box to the frame's own pixels. Fractions are interpolated."""
        whole, size = np.full(self.shape, fill, plane.dtype), (self.box.width, self.box.height)
        smooth = plane.dtype.kind == "f"
        whole[self.box.within(self.shape)] = cv2.resize(plane, size) if smooth else nearest(plane, size[::-1])
        return whole

    def in_frame(self, points: Array) -> Array:
        """… × (x, y) from the plane to the frame's own pixels."""
        return (points + 0.5) * np.array(self.box[2:]) / PLANE - 0.5 + self.box[:2]


@dataclass(frozen=True, eq=False)
class View:
    image: Image  # H×W×3, uint8
    placement: Placement

    @classmethod
    def of(cls, image: Image, tissue: Tissue) -> View:
        placement = Placement.of(tissue)
        oblong = np.clip(tissue.box.width / tissue.box.height, 1 / MOST_OBLONG, MOST_OBLONG) ** 0.5
        size = round(SIDE * oblong), round(SIDE / oblong)
        field = as_rgb(image)[0][tissue.box.within(placement.shape)]
        return cls(painted_over(scaled(field, size), nearest(placement.scene, size[::-1])), placement)


def scaled(image: Image, size: tuple[int, int]) -> Image:
    """To this width and height, without aliasing or needless blur."""
    if (factor := max(size[0] / image.shape[1], size[1] / image.shape[0])) < 1 / 3:
        image = resized(image, 0.5 ** int(-np.log2(1.5 * factor)))  # halving is far quicker than any other factor
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def nearest(marks: Array, shape: tuple[int, ...]) -> Array:
    """A region, or a plane of labels, on another grid: each cell takes the value at its middle."""
    rows, columns = (middles(new, old) for new, old in zip(shape[:2], marks.shape, strict=False))
    return marks.take(rows, axis=0).take(columns, axis=1)


def middles(cells: int, pixels: int) -> Indices:
    """The pixel in the middle of each cell, where that many cells span that many pixels."""
    return (2 * np.arange(cells) + 1) * pixels // (2 * cells)


def painted_over(image: Image, kept: Region) -> Image:
    """The image, continued smoothly past the region. Being smooth, that is worked out on a small copy."""
    if kept.all() or not kept.any():
        return image
    mask, size = kept.view(np.uint8), kept.shape[::-1]
    planes = cv2.bitwise_and(image, image, mask=mask), mask * np.uint8(255)
    known, weights = (resized(each, 1 / COARSE).astype(np.float32) for each in planes)
    means = np.atleast_3d(known) * (255 / np.maximum(weights, 1))[..., None]
    coarse = fill_outside(means.clip(0, np.iinfo(image.dtype).max), weights >= weights.max() / 2)
    return cv2.copyTo(image, mask, cv2.resize(coarse.astype(image.dtype), size))
