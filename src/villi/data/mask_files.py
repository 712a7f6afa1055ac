"""What a mask stores, and not what a viewer shows: its numbers, a palette's indices, or its colours."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Array
from villi.data.display import upright
from villi.data.files import decoding, head, silence
from villi.data.images import ORIENTATION_TAG, PNG_START, TIFF_STARTS, decode_image
from villi.data.pixels import check_area, with_channels
from villi.errors import VilliError

PALETTE_STARTS = (PNG_START, b"GIF8", b"BM")
JPEG_START = b"\xff\xd8\xff"
PNG_DEPTH = 24  # the place of its bits a sample in the header


@dataclass(frozen=True, eq=False)
class Stored:
    samples: Array  # H×W×C
    palette: Array | None = None  # RGBA for each index, where the samples are indices
    lossy: bool = False


def stored(mask: Any) -> Stored:
    """Of a file, an array or a Pillow image."""
    if isinstance(mask, Path):
        with decoding("mask"):
            return _of_file(mask)
    if getattr(mask, "mode", None) == "P":
        swatches = mask.crop((0, 0, 256, 1))  # it keeps the palette and its transparency
        swatches.frombytes(bytes(range(256)))
        return Stored(np.asarray(mask)[..., None], np.asarray(swatches.convert("RGBA"))[0])
    return Stored(with_channels(mask, "mask"))


def _of_file(path: Path) -> Stored:
    import PIL.Image

    silence("PIL")
    start = head(path)
    if start.startswith(TIFF_STARTS):
        return _of_tiff(path)
    if start.startswith(PALETTE_STARTS):
        with PIL.Image.open(path) as opened:
            check_area(opened.height, opened.width)
            if opened.mode in ("P", "L", "I;16"):
                found = stored(opened if opened.mode == "P" else np.asarray(opened))
                depth = start[PNG_DEPTH] if opened.format == "PNG" and opened.mode == "L" else 8
                samples = found.samples // (255 // (2**depth - 1))  # Pillow stretches 2 and 4 bits
                with suppress(Exception):  # malformed EXIF is passed over, as it is in the mask's image
                    samples = upright(samples, opened.getexif().get(ORIENTATION_TAG))
                return Stored(samples, found.palette)
    return Stored(decode_image(path, bits=16), lossy=start.startswith(JPEG_START))


def _of_tiff(path: Path) -> Stored:
    import tifffile

    silence("tifffile")
    with tifffile.TiffFile(path) as tiff:
        page: Any = tiff.pages.first
        check_area(page.imagelength, page.imagewidth)
        if tiff.series[0].size > page.size:
            raise VilliError("the mask is a stack of channels or slices; export one image that numbers the classes")
        if page.samplesperpixel > 1 or page.imagedepth > 1:
            return Stored(decode_image(path, bits=16))
        samples = upright(page.asarray(maxworkers=1)[..., None], page.tags.valueof(ORIENTATION_TAG))
        if page.photometric != tifffile.PHOTOMETRIC.PALETTE:
            return Stored(samples)
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Stored(samples.astype(np.uint16), np.pad(colours, [(0, 0), (0, 1)], constant_values=255))
