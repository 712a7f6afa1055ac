"""Burn text into frames, and measure how much of it blanking removes."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from villi.arrays import Array
from villi.tissue import exportable

FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif-Italic", "STIXGeneral")
SIZES = (10, 14, 20, 32)
COLOURS = ("white", "yellow", "lime", "cyan", "black", "silver")
LINES = ("DOE, JANE", "Sample Name", "ID 4711-0815", "12/03/1961 F", "Li Wu", "14:07:33")


def lettered(
    image: Array,
    words: str,
    font: str = "DejaVuSans",
    size: int = 14,
    colour: str = "white",
    at: ArrayLike = (0.5, 0.5),
) -> tuple[Array, Array]:
    """The image with one line of text centred at a relative place, saved as a JPEG; and the text's pixels."""
    picture = Image.fromarray(image)
    ink = Image.new("L", picture.size)
    face = ImageFont.truetype(FONT_FOLDER / f"{font}.ttf", size)
    ImageDraw.Draw(ink).text(tuple(np.multiply(at, ink.size)), words, 255, face, anchor="mm")
    picture.paste(colour, mask=ink)
    picture.save(saved := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(saved)), np.asarray(ink) > 63


def trials(
    frames: Sequence[Array], sizes: Sequence[int] = SIZES, colours: Sequence[str] = COLOURS, rounds: int = 1
) -> Iterator[tuple[int, str, float]]:
    """Yield the size, the colour and the share of ink blanked, for each font, size and colour."""
    rng = np.random.default_rng(0)
    for _, font, size, colour in itertools.product(range(rounds), FONTS, sizes, colours):
        frame, words = frames[int(rng.integers(len(frames)))], rng.choice(LINES)
        image, ink = lettered(frame, words, font, size, colour, rng.uniform(0.3, 0.7, 2))
        yield size, colour, float(np.mean(~exportable(image)[ink]))
