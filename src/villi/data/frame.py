"""One frame of a video, whose pixels are converted only when they are asked for."""

from threading import Lock
from typing import Any, Protocol

import cv2
import numpy as np

from villi.arrays import Array, Image
from villi.data.pixels import as_levels, with_channels


class Picture(Protocol):
    """Decoded pixels that are not yet upright RGB."""

    def image(self) -> Image: ...
    def thumbnail(self, side: int, grey: bool) -> Array: ...


class Frame:
    """Any thread may use it, also after its video is closed."""

    def __init__(self, index: int, seconds: float, image: Image | Picture) -> None:
        self.index = index  # from 0
        self.seconds = seconds  # since the first frame
        self._source, self._image, self._lock = image, image if isinstance(image, np.ndarray) else None, Lock()

    @property
    def image(self) -> Image:
        """H×W×3, upright."""
        source: Any = self._source
        with self._lock:
            if self._image is None:
                self._image = source.image()
            return self._image

    def thumbnail(self, side: int, *, grey: bool = False) -> Array:
        """An upright uint8 copy whose longer side is at most `side`: h×w×3, or h×w if `grey`."""
        if not isinstance(self._source, np.ndarray):
            with self._lock:
                return self._source.thumbnail(side, grey)
        image = self._source
        width, height = fitted(image.shape[1], image.shape[0], side)
        small = with_channels(shrunk(image, width, height))
        small = small if small.dtype == np.uint8 else (as_levels(small) >> 8).astype(np.uint8)
        rgb = np.ascontiguousarray(small[..., :3]) if small.shape[2] > 2 else small[..., :1].repeat(3, axis=2)
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if grey else rgb

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self.index, self.seconds, self.image)

    def __repr__(self) -> str:
        return f"Frame(index={self.index}, seconds={self.seconds})"


def fitted(width: int, height: int, side: int) -> tuple[int, int]:
    factor = min(1, side / max(width, height))
    return max(1, round(width * factor)), max(1, round(height * factor))


def shrunk(image: Array, width: int, height: int) -> Array:
    """Sampling at twice the size and halving that costs far less than averaging every pixel."""
    if image.shape[1] <= 2 * width:
        return cv2.resize(image, (width, height))
    return cv2.resize(cv2.resize(image, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
