"""What a mask marks: the class of each of its values, its background, and the pixels to ignore."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Image, Indices, Region
from villi.data.legends import BACKGROUND, IGNORE, Legend, as_name, as_value, list_beside, read_list
from villi.data.mask_files import stored
from villi.data.mask_values import BLACK, SMALL_NUMBER, WHITE, Value, painted
from villi.data.names import key
from villi.data.pixels import as_array, with_alpha
from villi.data.polygons import drawn, is_polygons
from villi.errors import VilliError, located
from villi.words import listed

type Given = ArrayLike | str | os.PathLike[str]  # an array, a Pillow image, or a file

UNNAMED = ""  # marked, as whatever class its row has
IGNORED_NUMBERS = (255, 65535)  # beside class numbers
BORDER_SHARE = 0.75  # of the border, held by a background that nothing else shows


@dataclass(frozen=True, eq=False)
class Mask:
    places: Indices  # H×W, into the two lists
    values: Sequence[Sequence[str]]  # each in the spellings that a legend may use
    names: Sequence[str]  # a class, UNNAMED, BACKGROUND or IGNORE

    def region(self, name: str | None = None) -> Region:
        """The pixels of one name, or else all that are marked."""
        wanted = [each not in (BACKGROUND, IGNORE) if name is None else key(each) == key(name) for each in self.names]
        return np.array(wanted)[self.places]


def read_mask(mask: Given, legend: Legend = (), image: Path | None = None) -> Mask:
    """The `legend` counts over the names that came with the mask. A COCO file needs the `image`."""
    given, theirs = dict(legend), {}
    source: Any = Path(mask) if isinstance(mask, str | os.PathLike) else mask
    if isinstance(source, Path):
        if is_polygons(source):
            places, names = drawn(source, image)
            values = [[as_value(name)] for name in names]
            return Mask(places, values, [given.get(as_value(name), as_name(name)) for name in names])
        theirs = dict(read_list(path)) if (path := list_beside(source)) else {}
    renamed = {value: given.get(as_value(name), name) for value, name in theirs.items()}
    found = stored(source)
    places, painting = painted(found, [*given, *theirs])
    values = [[str(value), value.colour] for value in painting]
    names = [_looked_up(own, given) or _looked_up(own, renamed) for own in values]
    values = [[*own, as_value(_looked_up(own, theirs))] for own in values]
    numbers = [int(value) for value in given | theirs if value.isdecimal()]
    return Mask(places, values, _completed(places, painting, names, numbers, found.palette is not None))


def read_region(mask: Given, image: Path | None = None) -> Region:
    """All that a mask marks: everything but its background and the pixels to ignore."""
    if not isinstance(mask, str | os.PathLike):
        plain = isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.ndim == 2
        return np.array(mask, order="C") if plain else read_mask(mask).region()
    with located(os.fspath(mask)):
        return read_mask(mask, image=image).region()


def with_mask(image: ArrayLike, mask: Given | None) -> Image:
    """The image with the mask, an array or a file, as its alpha. Pixels that were transparent stay so."""
    return as_array(image) if mask is None else with_alpha(image, read_region(mask))


def _looked_up(spellings: Sequence[str], legend: Mapping[str, str]) -> str:
    return next((legend[value] for value in spellings if value in legend), UNNAMED)


def _completed(
    places: Indices, values: Sequence[Value], names: list[str], named_numbers: Sequence[int], palette: bool
) -> list[str]:
    """The names, with the background and the pixels to ignore filled in."""
    present = [value.number for value in values if value.number is not None]
    numbers = {number for number in [*present, *named_numbers] if number > 0 and number not in IGNORED_NUMBERS}
    numbered = bool(numbers) and max(numbers) <= max(SMALL_NUMBER, min(2 * len(numbers), 253))
    for place, value in enumerate(values):
        if value.transparent:
            names[place] = names[place] or BACKGROUND
        elif value.number is not None and (value.number < 0 or (numbered and value.number in IGNORED_NUMBERS)):
            names[place] = names[place] or IGNORE
    if UNNAMED not in names:
        return names
    found = _background(places, values, numbered, palette)
    if len(found) == 1 and names[found[0]] in (UNNAMED, BACKGROUND, IGNORE):
        names[found[0]] = names[found[0]] or BACKGROUND
    elif found and BACKGROUND not in names:
        unnamed = [str(value) for value, name in zip(values, names, strict=True) if name == UNNAMED]
        raise VilliError(
            f"the mask does not show whether {listed(unnamed)} is background or marked; make the background black, "
            f"or say which it is, as in --mask-class '{unnamed[0]}={BACKGROUND}'"
        )
    return names


def _background(places: Indices, values: Sequence[Value], numbered: bool, palette: bool) -> list[int]:
    """The values that may be the background: none where all is marked, and several where the mask does not tell."""
    border = np.concatenate([places[0], places[-1], places[:, 0], places[:, -1]])
    around = [int(place) for place in np.flatnonzero(np.bincount(border) >= BORDER_SHARE * len(border))]
    zero = [place for place, value in enumerate(values) if value.number == 0]
    black, white = ([place for place, value in enumerate(values) if value.colour == end] for end in (BLACK, WHITE))
    if any(value.transparent for value in values):
        return [place for place in zero if place in black]
    if palette and values[0].number is not None:
        # Optimisers shuffle a palette, so that white comes first. ImageJ marks in black, but at index 255.
        shuffled = around and around[0] in black and values[around[0]].number != 255 and not set(zero) & set(black)
        return around if shuffled and zero else zero
    if zero or numbered or (len(values) == 1 and not black):
        return zero
    if black:
        return black + white if white and white == around and len(values) > 2 else black
    coloured = values[0].number is None
    return around or (white if white and coloured else list(range(len(values))))
