"""Images that are either held in memory or read when they are needed."""

from typing import Protocol

import numpy as np

from villi.arrays import Image
from villi.data.pixels import Pixels, as_pixels
from villi.errors import located


class Readable(Protocol):
    """Something that yields an image with its mask as alpha. Its `str` names it in messages."""

    def read(self) -> Image: ...


type Source = Image | Readable


def load(source: Source) -> Pixels:
    """Read and check one image. An error names the source."""
    if isinstance(source, np.ndarray):
        return as_pixels(source)
    with located(source):
        return as_pixels(source.read())
