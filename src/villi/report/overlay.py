"""Draw a map on its frame: outlines and targets on the tissue in its own colours, and heat as a layer of its own.

Cyan is the colour that mucosa lacks. With a dark edge it stands out on any tissue, for colour-blind readers too.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from villi.arrays import Array, Image
from villi.report.document import SYNTHETIC
from villi.report.models import NOT_ASSESSED
from villi.scanning.maps import SUBPIXEL, HeatMap, Lesion

CYAN, WHITE, BLACK, AMBER = (0, 240, 255), (255, 255, 255), (0, 0, 0), (255, 220, 120)
VIRIDIS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS).reshape(256, 3)[:, ::-1]
OPACITY = 0.45
CLEAR = 0.5  # of the probability at which lesions are outlined; under that, the heat is clear
HATCH = (200, 200, 200, 110)  # RGBA of the stripes on what was not assessed
NARROWEST = 360  # pixels that a legend needs
LINES_PER_WIDTH = 52  # a legend's text is this many times smaller than the picture is wide


def outlined(picture: Image, heat_map: HeatMap) -> Image:
    """On a blanked RGB copy of the frame, of any size. Without a healthy class, the likeliest class is tinted."""
    if heat_map.model.healthy is None:
        return layered(picture, heat_layer(heat_map, picture.shape))
    lesions, shape = heat_map.regions, heat_map.evidence.placement.shape
    drawn, zoom = np.array(picture, order="C"), np.divide(picture.shape[1::-1], shape[1::-1])
    weight, radius = max(1, round(max(picture.shape) / 360)), max(6, round(max(picture.shape) / 64))
    lines = [
        np.rint(((_smoothed(each.outline, shape) + 0.5) * zoom - 0.5) * 2**SUBPIXEL).astype(np.int32)
        for each in lesions
    ]
    places = [
        np.rint(np.add((each.target.x, each.target.y), 0.5) * zoom - 0.5).astype(int).tolist() for each in lesions
    ]
    for edge, ink, ring in (2, BLACK, BLACK), (0, CYAN, WHITE):
        cv2.polylines(drawn, lines, True, ink, weight + edge, cv2.LINE_AA, SUBPIXEL)
        for place in places:
            cv2.circle(drawn, place, radius, ring, weight + edge, cv2.LINE_AA)
    for rank, (x, y) in enumerate(places, 1):
        size = max(7, 9 * radius // 10)
        tag = min(x + 3 * radius // 2, drawn.shape[1] - size), max(y - 3 * radius // 2, size)
        cv2.circle(drawn, tag, size, BLACK, cv2.FILLED, cv2.LINE_AA)
        digits = _lettering(str(rank), 3 * size // 2)
        top, left = max(0, tag[1] - digits.shape[0] // 2), max(0, tag[0] - digits.shape[1] // 2)
        under = drawn[top : top + digits.shape[0], left : left + digits.shape[1]]
        np.maximum(under, digits[: under.shape[0], : under.shape[1], None], out=under)
    return drawn


def heat_layer(heat_map: HeatMap, shape: tuple[int, ...]) -> Array:
    """RGBA for a copy of the frame. It is clear where tissue is healthy, and striped where it was not assessed."""
    evidence, model, (height, width) = heat_map.evidence, heat_map.model, shape[:2]
    placement, side = evidence.placement, len(heat_map.plane)
    if model.healthy is None:
        colours, cover = _palette(len(heat_map.classes))[heat_map.plane.argmax(axis=2)], np.ones((side, side))
    else:
        heat, full = 1 - heat_map.plane[..., model.healthy], 1 / (1 + np.exp(-model.scanner.level(model.healthy)))
        colours, cover = VIRIDIS[(255 * heat).astype(np.uint8)], ((heat / full - CLEAR) / (1 - CLEAR)).clip(0, 1)
    plane = np.dstack([colours, (255 * OPACITY * cover * (placement.scene & evidence.assessed)).astype(np.uint8)])
    zoom = np.divide((width, height), placement.shape[::-1])
    step = zoom * placement.box[2:] / side
    matrix = np.column_stack([np.diag(step), zoom * placement.box[:2] + step / 2 - 0.5])
    layer = cv2.warpAffine(plane, matrix, (width, height))
    unjudged = placement.scene & ~(placement.usable & evidence.assessed)
    missed = cv2.warpAffine(unjudged.view(np.uint8), matrix, (width, height), flags=cv2.INTER_NEAREST)
    period = max(8, max(height, width) // 60)
    stripes = np.add.outer(np.arange(height), np.arange(width)) % period < period // 4
    layer[stripes & missed.view(np.bool_) & (layer[..., 3] == 0)] = HATCH
    return layer


def layered(picture: Image, layer: Array) -> Image:
    return np.asarray(
        Pillow.alpha_composite(Pillow.fromarray(picture).convert("RGBA"), Pillow.fromarray(layer)).convert("RGB")
    )


def verdict(lesions: Sequence[Lesion], coverage: float, unusual: bool) -> str:
    """A line to stand under a picture."""
    if not coverage:
        return NOT_ASSESSED.capitalize()
    named = (f"{rank}: {each.label}, {each.target.probability:.0%}" for rank, each in enumerate(lesions, 1))
    return ("; ".join(named) or f"No target; {coverage:.0%} assessed") + ". Far from training" * unusual


def captioned(picture: Image, heat_map: HeatMap) -> Image:
    """The outlined frame, pixel for pixel, with its legend underneath."""
    model, drawn = heat_map.model, outlined(picture, heat_map)
    if model.healthy is None and heat_map.coverage:
        keys = zip(heat_map.classes, map(tuple, _palette(len(heat_map.classes)).tolist()), strict=True)
        return with_legend(drawn, [*((f"■ {name}  ", ink) for name, ink in keys)], model.synthetic)
    return with_legend(
        drawn, [(verdict(heat_map.regions, heat_map.coverage, heat_map.unusual), WHITE)], model.synthetic
    )


def with_legend(drawn: Image, words: Sequence[tuple[str, tuple[int, ...]]], synthetic: bool) -> Image:
    """Its height depends only on the picture's width, as a film needs. Long words are set smaller."""
    width = max(NARROWEST, drawn.shape[1])
    line = max(12, width // LINES_PER_WIDTH)
    parts = [*[(f"{SYNTHETIC}.  ", AMBER)] * synthetic, *words]
    text = np.hstack([_lettering(part, line, whole=True)[..., None] * np.divide(ink, 255) for part, ink in parts])
    if (room := (width - line) / text.shape[1]) < 1:
        text = cv2.resize(text, (width - line, max(1, round(room * len(text)))), interpolation=cv2.INTER_AREA)
    page = cv2.copyMakeBorder(drawn, 0, 2 * line, 0, width - drawn.shape[1], cv2.BORDER_CONSTANT)
    page[len(drawn) + line // 3 :, line // 2 :][: len(text), : text.shape[1]] = text
    return page


def _smoothed(outline: Array, shape: tuple[int, ...]) -> Array:
    """Without the steps of the plane on which it was traced."""
    for _ in range(2):
        before, after = np.roll(outline, 1, axis=0), np.roll(outline, -1, axis=0)
        near = [np.abs(each - outline).max(axis=1, keepdims=True) < max(shape) / 40 for each in (before, after)]
        outline = outline + (near[0] * (before - outline) + near[1] * (after - outline)) / 3
    return outline


def _palette(classes: int) -> Array:
    """Evenly spaced on the scale, so that the classes differ in lightness too."""
    return VIRIDIS[np.linspace(64, 255, classes).astype(int)]


@lru_cache(maxsize=64)
def _lettering(text: str, size: int, whole: bool = False) -> Array:
    """The coverage of the ink. `whole` gives the line's full height, so that parts of a line fit together."""
    font = _font(size)
    left, top, right, bottom = (0, 0, font.getlength(text), sum(font.getmetrics())) if whole else font.getbbox(text)
    sheet = Pillow.new("L", (round(right - left) + 1, round(bottom - top)))
    ImageDraw.Draw(sheet).text((-left, -top), text.replace("\n", " "), 255, font)
    return np.asarray(sheet)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has the letters of most alphabets. It is found without the slow import."""
    package = Path(find_spec("matplotlib").origin).parent  # type: ignore[union-attr, arg-type]
    return ImageFont.truetype(package / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf", size)
