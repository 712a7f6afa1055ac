"""Draw the shapes of a labelme or COCO file as a mask."""

import base64
import io
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from villi.arrays import Indices, Region
from villi.data.files import decoding, head
from villi.data.legends import BACKGROUND
from villi.data.pixels import check_area
from villi.errors import VilliError

LINE_WIDTH = 10  # px, as labelme draws a line; a point is as wide


@dataclass(frozen=True)
class Coco:
    images: dict[str, list[tuple[PurePosixPath, Any]]]  # by the last part of their paths
    annotations: dict[int, list[Any]]  # by image
    names: dict[int, str]


def is_polygons(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def is_labelme(path: Path) -> bool:
    """Whether a file met in a folder is meant as labelme's, even if it is damaged."""
    with suppress(VilliError), decoding("file"):
        return is_polygons(path) and path.is_file() and b'"shapes"' in path.read_bytes()
    return False


def coco_images(path: Path) -> list[str]:
    with decoding("annotation file"):
        if not isinstance(coco := _read(path), Coco):
            raise VilliError("this is one image's labelme file; give its folder, or name it in a table's mask column")
    return [str(name) for entries in coco.images.values() for name, _ in entries]


def drawn(path: Path, image: Path | None) -> tuple[Indices, list[str]]:
    """The names of the shapes, and the place of each pixel's among them. Of two that overlap, the smaller shows."""
    with decoding("annotation file"):
        content = _read(path)
        entry = _entry(content, image) if isinstance(content, Coco) else content
        size = ("height", "width") if isinstance(content, Coco) else ("imageHeight", "imageWidth")
        height, width = (int(entry[side]) for side in size)
        check_area(height, width)
        if isinstance(content, Coco):
            own = content.annotations.get(entry["id"], [])
            shapes = ((content.names[each["category_id"]], _coco_shape(each, height, width)) for each in own)
        else:
            shapes = ((each["label"], _labelme_shape(each, height, width)) for each in content["shapes"])
        places, areas = np.zeros((height, width), np.intp), np.full((height, width), height * width, np.int32)
        names = {BACKGROUND: 0}
        for name, region in shapes:
            area = np.count_nonzero(region)
            shown = region & (area <= areas)
            places[shown], areas[shown] = names.setdefault(str(name), len(names)), area
    return places, list(names)


def _read(path: Path) -> Any:
    head(path)
    found = path.stat()
    return _parsed(path.absolute(), (found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache(maxsize=4)  # one COCO file serves thousands of rows
def _parsed(path: Path, _version: object) -> Any:
    content = json.loads(path.read_bytes())
    if isinstance(content, dict) and "shapes" in content:
        return content
    if not isinstance(content, dict) or not {"images", "annotations", "categories"} <= content.keys():
        raise VilliError("this is neither a labelme nor a COCO file; export one of those, or masks as PNG")
    images, annotations = defaultdict(list), defaultdict(list)
    for image in content["images"]:
        name = PurePosixPath(image["file_name"].replace("\\", "/"))
        images[name.name].append((name, image))
    for annotation in content["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    return Coco(images, annotations, {category["id"]: category["name"] for category in content["categories"]})


def _entry(coco: Coco, image: Path | None) -> Any:
    """Of the images with that file's name, the one whose folders agree furthest."""
    if image is None:
        raise VilliError("a COCO file marks many images; give the image as a file, so that its name is known")
    agreed = defaultdict(list)
    for name, entry in coco.images.get(image.name, ()):
        pairs = zip(reversed(name.parts), reversed(image.absolute().parts), strict=False)
        agreed[[*(ours == theirs for ours, theirs in pairs), False].index(False)].append(entry)
    if not agreed or len(agreed[max(agreed)]) > 1:
        raise VilliError(f"the COCO file lists {'several images' if agreed else 'no image'} called {image.name}")
    return agreed[max(agreed)][0]


def _coco_shape(annotation: Any, height: int, width: int) -> Region:
    outline = annotation.get("segmentation")
    if isinstance(outline, dict):
        runs = _runs(outline["counts"]) if isinstance(outline["counts"], str) else outline["counts"]
        if sum(runs) != height * width or min(runs) < 0 or list(outline["size"]) != [height, width]:
            raise VilliError(f"a run-length mask in the COCO file does not fit its image of {width}×{height} px")
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
    if not outline:
        x, y, across, down = annotation["bbox"]
        outline = [[x, y, x + across, y, x + across, y + down, x, y + down]]
    return _filled(outline, height, width)


def _runs(text: str) -> list[int]:
    """COCO packs signed numbers into five bits a character. From the fourth, each adds to the run two before."""
    runs: list[int] = []
    number = bits = 0
    for code in (ord(character) - ord("0") for character in text):
        number, bits = number | (code & 31) << bits, bits + 5
        if not code & 32:
            runs.append(number - (1 << bits if code & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs


def _filled(polygons: Iterable[Sequence[float]], height: int, width: int) -> Region:
    """The pixels whose middles lie inside. Drawing libraries would add the pixels that the outline touches."""
    region, middles = np.zeros((height, width), np.bool_), np.arange(height)[:, None] + 0.5
    for polygon in polygons:
        x, y = np.reshape(np.asarray(polygon, float), (-1, 2)).T
        across, down = np.roll(x, -1) - x, np.roll(y, -1) - y
        rows, edges = np.nonzero((y <= middles) != (np.roll(y, -1) <= middles))
        crossed = x[edges] + (rows + 0.5 - y[edges]) * across[edges] / down[edges]
        crossings = np.zeros((height, width + 1), np.bool_)
        np.logical_xor.at(crossings, (rows, np.ceil(crossed - 0.5).clip(0, width).astype(np.intp)), True)
        region |= np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return region


def _labelme_shape(shape: Any, height: int, width: int) -> Region:
    """Drawn with Pillow, as in labelme's own export."""
    import PIL.Image
    from PIL.ImageDraw import Draw

    canvas = PIL.Image.new("1", (width, height))
    draw, points = Draw(canvas), [(float(x), float(y)) for x, y in shape["points"]]
    match shape.get("shape_type"):
        case "rectangle":
            draw.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], fill=1)
        case "circle":
            draw.circle(points[0], math.dist(*points), fill=1)
        case "point":
            draw.circle(points[0], LINE_WIDTH / 2, fill=1)
        case "line" | "linestrip":
            draw.line(points, fill=1, width=LINE_WIDTH)
        case "mask":
            with PIL.Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as part:
                canvas.paste(PIL.Image.fromarray(np.asarray(part) > 0), (int(points[0][0]), int(points[0][1])))
        case _:
            draw.polygon(points, fill=1, outline=1)
    return np.asarray(canvas, np.uint8) > 0
