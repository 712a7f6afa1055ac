"""The `images` and `masks` that Python callers pass, as sources."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Image
from villi.data.images import decode_image, shared_bits
from villi.data.masks import read_region, with_mask
from villi.errors import VilliError

type Images = Iterable[Any]  # an array, or a list of arrays or file names


@dataclass(eq=False, slots=True)
class Listed:
    index: int
    image: Any
    mask: Any
    bits: int = 0  # as a row's

    def __str__(self) -> str:
        return str(self.image) if isinstance(self.image, str | os.PathLike) else f"image {self.index}"

    def read(self) -> Image:
        if self.mask is None and type(self.image) is np.ndarray:
            return self.image
        path = Path(self.image) if isinstance(self.image, str | os.PathLike) else None
        image = decode_image(path, self.bits) if path else self.image
        return with_mask(image, None if self.mask is None else read_region(self.mask, path))


def as_sources(images: Images, masks: Images | None = None) -> list[Listed]:
    listed = _listed(images, "images")
    if not listed:
        raise VilliError("no images were given")
    regions = [None] * len(listed) if masks is None else _listed(masks, "masks")
    check_length(regions, "masks", len(listed))
    bits = shared_bits(Path(image) for image in listed if isinstance(image, str | os.PathLike))
    return [Listed(index, image, regions[index], bits) for index, image in enumerate(listed)]


def check_length(values: Any, what: str, images: int) -> None:
    if len(values) != images:
        raise VilliError(f"there are {images} images but {len(values)} {what}; give one for each image")


def _listed(images: Images, what: str) -> list[Any]:
    if getattr(images, "shape", ())[1:] == (1,):
        return list(np.asarray(images)[:, 0])  # a table's one column
    one_array = (
        isinstance(images, np.ndarray)
        and images.dtype != object
        and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4))
    )
    if one_array or isinstance(images, str | os.PathLike) or not isinstance(images, Iterable):
        found = f"an array of shape {np.asarray(images).shape}" if one_array else repr(images)
        raise VilliError(f"expected a list of {what} or an N×H×W(×C) array, not {found}; put one in a list")
    return list(images)
