"""Read every image once, before any long work, and keep the few facts that the checks need."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from villi.data.pixels import WHITE
from villi.data.sources import Source, load
from villi.errors import VilliError
from villi.jobs import run


@dataclass(frozen=True)
class Facts:
    """About an image as the methods get it: cut to its box and to the bounds of its mask."""

    digest: bytes
    height: int
    width: int
    colour: tuple[float, float, float]  # mean red, green and blue inside the mask, in 0..1


def survey(sources: Sequence[Source], *, jobs: int | None = None, title: str | None = None) -> list[Facts | VilliError]:
    """The facts of each source, or the error that says why it cannot be used."""
    return list(run(_facts, sources, jobs=jobs, title=title, portable=True))


def _facts(source: Source) -> Facts | VilliError:
    try:
        pixels = load(source)
    except VilliError as error:
        return error.detached()
    height, width, channels = pixels.stored.shape
    means = cv2.mean(pixels.levels, None if pixels.inside is None else pixels.inside.view(np.uint8))
    red, green, blue = (means[channel % channels] / WHITE for channel in range(3))
    return Facts(pixels.digest, height, width, (red, green, blue))
