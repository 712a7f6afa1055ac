"""Encode a frame as a grid of feature cells, once: grids are kept, keyed by pixels and encoder."""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from villi import __version__, synthetic
from villi import cache as disk
from villi.arrays import CELLS, Array, Image, Region, Vector
from villi.data.pixels import as_pixels, check_size, with_channels
from villi.descriptors.extractor import Extractor, extract_all
from villi.descriptors.measure import prepare
from villi.descriptors.method import Method
from villi.descriptors.registry import Choice, Recipe, learns_textons, parse_recipe
from villi.descriptors.sample import Sample
from villi.grids.variants import Variant
from villi.grids.view import Placement, View
from villi.tissue import Tissue, find_tissue

FOR_FRAMES = "ladder+dinov2"
WINDOWS = CELLS // 3  # along a side, for a method that has no grid of its own
WINDOW = 80  # pixels; they overlap by about half
STEPS = 127  # on each side of a channel's mean


@dataclass(frozen=True, eq=False)
class Cells:
    """One method's features over a square of cells, rounded to a byte each."""

    codes: Array  # side × side × channels
    means: Vector  # of each channel
    steps: Vector

    @classmethod
    def of(cls, features: Array) -> Cells:
        features = features.astype(np.float32)
        means = features.mean(axis=(0, 1))
        features -= means
        steps = np.abs(features).max(axis=(0, 1)) / np.float32(STEPS) + np.float32(1e-12)
        return cls(np.rint(features / steps).astype(np.int8), means, steps)


@dataclass(frozen=True, eq=False)
class Grid:
    layers: tuple[Cells, ...]  # one a method
    placement: Placement
    digest: bytes = b""  # of the frame
    number: int = 0  # of the variant
    variant: Variant | None = None

    def aligned(self, plane: Array) -> Array:
        """A plane that spans the frame's view, moved as this grid's variant was."""
        box = self.placement.box
        return plane if self.variant is None else self.variant.moved(plane, box.width / box.height)


@dataclass(frozen=True, eq=False)
class Encoder:
    extractors: tuple[Extractor, ...]

    @classmethod
    def of(cls, methods: Recipe | Choice = FOR_FRAMES) -> Encoder:
        """Textons come from synthetic tissue, so that no grid depends on the data, or has seen a tested patient."""
        recipe = methods if isinstance(methods, tuple) else parse_recipe(methods)
        views = synthetic.study(patients=8, views=2, size=WINDOW) if learns_textons(recipe) else []
        unlabelled = np.arange(len(views)), None, 0
        return cls(tuple(prepare(recipe, [view.image for view in views], [unlabelled], seed=0, jobs=1)))

    @property
    def recipe(self) -> Recipe:
        return tuple(extractor.method for extractor in self.extractors)

    def encode(self, image: Image, tissue: Tissue) -> Grid:
        """For a frame that will not come again, such as one of a scan. Nothing is kept."""
        view = View.of(image, tissue)
        return Grid(tuple(_cells(each, view.image) for each in self.extractors), view.placement)

    def grid(self, image: Image, ignore: Region | None = None) -> Grid:
        return self.grids(frame_digest(image, ignore), lambda: image, ignore, [0])[0]

    def grids(
        self, digest: bytes, read: Callable[[], Image], ignore: Region | None, numbers: Iterable[int]
    ) -> list[Grid]:
        """Number 0 is the frame's own grid, and the others are its variants. `read` is called only if need be."""

        @cache
        def view() -> View:
            image = read()
            return View.of(image, find_tissue(image, ignore, whole=True))

        placement = Placement.from_arrays(disk.kept(_key(digest), lambda: view().placement.arrays()))

        def grid(number: int) -> Grid:
            variant = Variant.of(digest, number) if number else None
            picture = cache(lambda: variant.shown(view().image) if variant else view().image)
            parts = zip(self.extractors, self._layer_keys(digest, number), strict=True)
            layers = (disk.kept(key, lambda each=each: vars(_cells(each, picture()))) for each, key in parts)  # type: ignore[misc]
            return Grid(tuple(Cells(**each) for each in layers), placement, digest, number, variant)

        return list(map(grid, numbers))

    def has(self, digest: bytes) -> bool:
        """Whether a frame's own grid is kept."""
        return all(map(disk.has, [_key(digest), *self._layer_keys(digest, 0)]))

    def keep(self, grid: Grid) -> None:
        """One that was encoded on another machine."""
        disk.keep(_key(grid.digest), grid.placement.arrays())
        for key, cells in zip(self._layer_keys(grid.digest, grid.number), grid.layers, strict=True):
            disk.keep(key, vars(cells))

    def _layer_keys(self, digest: bytes, number: int) -> list[bytes]:
        return [_key(digest, key, bytes([number])) for key in self.keys]

    @cached_property
    def keys(self) -> list[bytes]:
        """A method's parameters do not tell a change in the weights that it names, nor in a user's code."""
        return [extractor.key + _contents(extractor.method) for extractor in self.extractors]


def frame_digest(image: Image, ignore: Region | None) -> bytes:
    """Of a frame's pixels, and of what is left out of it."""
    array = np.ascontiguousarray(with_channels(image))
    check_size(*array.shape[:2])
    return _key(repr((array.shape, array.dtype)).encode(), array.data, mask_key(ignore))


def mask_key(mask: Region | None) -> bytes:
    return b"" if mask is None else repr(mask.shape).encode() + np.packbits(mask).tobytes()


def _key(*parts: bytes | memoryview) -> bytes:
    hashed = hashlib.sha256(__version__.encode())
    for part in parts:
        hashed.update(part)
    return hashed.digest()[:16]


def _contents(method: Method) -> bytes:
    if hasattr(method, "weights"):
        return method.weights.digest.encode()
    return b"" if type(method).__module__.startswith("villi.descriptors.") else uuid.uuid4().bytes


def _cells(extractor: Extractor, image: Image) -> Cells:
    method = extractor.method
    if hasattr(method, "grid"):
        return Cells.of(method.grid(Sample(as_pixels(image))))
    tops, lefts = (
        ((np.arange(WINDOWS) + 0.5) * side / WINDOWS - WINDOW / 2).clip(0, side - WINDOW).astype(int)
        for side in image.shape[:2]
    )
    crops = (as_pixels(image[top : top + WINDOW, left : left + WINDOW]) for top in tops for left in lefts)
    features = np.array([row[0] for row in extract_all([extractor], crops)])
    return Cells.of(method.distance.linearise(method.distance.warp(features)).reshape(WINDOWS, WINDOWS, -1))
