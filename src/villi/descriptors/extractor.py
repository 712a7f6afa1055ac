"""A method that is ready to measure, and the measuring of many images by several such."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from villi import __version__
from villi.arrays import Matrix, Vector
from villi.data.pixels import Pixels, stacked
from villi.descriptors.method import DirectMethod, Method, TextonMethod
from villi.descriptors.sample import Sample
from villi.errors import VilliError
from villi.transforms.nearest import Codebooks

LARGEST_BATCH = 256  # images that a worker is handed at once


@dataclass(frozen=True, eq=False)
class Extractor:
    """A method that is ready to measure. With several sets of textons, it gives a histogram for each."""

    method: Method
    textons: Sequence[Matrix] = ()

    def __call__(self, sample: Sample) -> Vector:
        if isinstance(self.method, TextonMethod):
            return self._codebooks.shares(self.method.checked_features(sample))
        assert isinstance(self.method, DirectMethod)
        features = np.asarray(self.method.measure(sample), np.float32)
        length = _feature_count(self.method)
        if features.shape != (*sample.stack, length) or not np.isfinite(features).all():
            found = f"{np.isfinite(features).sum()} finite values in the shape {features.shape}"
            raise VilliError(f"{self.method} names {length} features, but its `measure` gave {found}")
        return features

    def feature_names(self) -> list[str]:
        if isinstance(self.method, DirectMethod):
            names = self.method.feature_names()
        else:
            names = [f"texton{index}" for index in range(len(self._codebooks.centres))]
        prefix = f"{self.method}__"
        return [prefix + name for name in names]

    def columns(self, book: int) -> slice:
        """Where the features that go with one set of textons lie."""
        return slice(*self._codebooks.starts[book : book + 2]) if self.textons else slice(None)

    @cached_property
    def key(self) -> bytes:
        """Differs wherever the features may."""
        described = f"{__version__} {type(self.method).__module__} {self.method!r}".encode()
        return hashlib.sha256(b"".join([described, *(book.tobytes() for book in self.textons)])).digest()[:16]

    @cached_property
    def _codebooks(self) -> Codebooks:
        return Codebooks(self.textons)


def extract_all[Other](
    extractors: Sequence[Extractor], images: Iterable[Pixels | Other]
) -> Iterator[list[Vector] | Other]:
    """For each image, every extractor's features. Whatever stands in an image's place, such as an error, stays.

    Small images that follow each other are stacked, since for one alone Python's calls cost as much as the pixels.
    """
    alike: list[Pixels] = []
    pixels = min(filter(None, (extractor.method.stack_pixels for extractor in extractors)), default=0)
    kind, room = None, 0
    for image in images:
        if not isinstance(image, Pixels):
            yield from _extract_alike(extractors, alike)
            yield image
            continue
        if (own := (image.stored.shape, image.stored.itemsize, image.inside is None)) != kind:
            yield from _extract_alike(extractors, alike)
            kind, (height, width, _) = own, image.stored.shape
            room = pixels // (height * width) if image.inside is None else 1
        alike.append(image)
        if len(alike) >= room:
            yield from _extract_alike(extractors, alike)
    yield from _extract_alike(extractors, alike)


def _extract_alike(extractors: Sequence[Extractor], alike: list[Pixels]) -> Iterable[list[Vector]]:
    """Empties the list."""
    images, alike[:] = alike[:], []
    if len(images) < 2:
        return [[extractor(sample) for extractor in extractors] for sample in map(Sample, images)]
    stack = Sample(stacked(images))
    columns: list[Any] = [extractor(stack) if extractor.method.stack_pixels else [] for extractor in extractors]
    if singly := [(each, column) for each, column in zip(extractors, columns, strict=True) if isinstance(column, list)]:
        for sample in map(Sample, images):
            for extractor, column in singly:
                column.append(extractor(sample))
    return map(list, zip(*columns, strict=True))


@lru_cache(maxsize=256)
def _feature_count(method: DirectMethod) -> int:
    return len(method.feature_names())
