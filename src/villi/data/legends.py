"""Which value or colour of a mask is which class, as the user or the annotation tool says."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from villi.data.files import decoding
from villi.data.names import as_number, key
from villi.errors import VilliError, located

type Legend = tuple[tuple[str, str], ...]  # pairs of a value, in the spelling of `as_value`, and its class

BACKGROUND, IGNORE = "background", "ignore"
COLOUR_LIST = "labelmap.txt"  # CVAT's: a line of `name:red,green,blue::` for each class
NAME_LISTS = ("class_names.txt", "label_names.txt")  # labelme's: the name of each number, from 0

_COLOUR_LINE = re.compile(r"^([^#:\n]+):(\d+,\d+,\d+):", re.MULTILINE)
_CHANNELS = re.compile(r"(?:rgb)?[(\[]?(\d{1,3})[,; ] ?(\d{1,3})[,; ] ?(\d{1,3})[)\]]?")


def as_legend(classes: Mapping[Any, str]) -> Legend:
    legend: dict[str, str] = {}
    for value, name in classes.items():
        if not as_name(name) or legend.setdefault(as_value(value), as_name(name)) != as_name(name):
            raise VilliError(f"--mask-class {value}={name}: give each value one class, as in --mask-class 1=polyp")
    return tuple(legend.items())


def as_value(value: object) -> str:
    """One spelling for a number, for a colour (`#ff0000`, `255,0,0` or `red`), and for a polygon's name."""
    from PIL.ImageColor import getrgb

    text = key(str(value))
    if channels := _CHANNELS.fullmatch(text):
        return as_colour(map(int, channels.groups()))
    if (number := as_number(text)) is not None:
        return f"{number:.15g}"
    with suppress(ValueError):
        return as_colour(getrgb(text)[:3])
    return text


def as_colour(channels: Iterable[int]) -> str:
    return "#" + "".join(f"{channel:02x}" for channel in channels)


def as_name(name: object) -> str:
    """A class, or one of the two words that are none. labelme writes them `_background_` and `__ignore__`."""
    text = str(name).strip()
    return {BACKGROUND: BACKGROUND, IGNORE: IGNORE, "ignored": IGNORE}.get(key(text).strip("_"), text)


def list_beside(mask: Path) -> Path | None:
    """The list of classes that was exported with a mask. Masks that number objects do not follow it."""
    folders = () if mask.parent.name == "SegmentationObject" else mask.absolute().parents[:2]
    places = (folder / name for folder in folders for name in (COLOUR_LIST, *NAME_LISTS))
    return next((path for path in places if path.is_file()), None)


def read_list(path: Path) -> Legend:
    """Empty for another kind of file that has the same name."""
    from ftfy import guess_bytes

    with located(path), decoding("list of classes"):
        text = guess_bytes(path.read_bytes())[0].lstrip("\ufeff")
    if path.name == COLOUR_LIST:
        return tuple((as_value(colour), as_name(name)) for name, colour in _COLOUR_LINE.findall(text))
    names = [name for name in map(as_name, text.splitlines()) if name not in ("", IGNORE)]
    return tuple((str(number), name) for number, name in enumerate(names)) if names[:1] == [BACKGROUND] else ()
