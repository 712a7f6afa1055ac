"""Read a still image as a viewer shows it, with one decoder for each format.

No one library will do: Pillow cuts 16-bit colour to 8 bits, and OpenCV accepts a JPEG that is cut off.
"""

import io
import os
import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Image
from villi.data.display import from_palette, from_ycbcr, full_range, in_colour, upright, white_of
from villi.data.files import VIDEO_SUFFIXES, decoding, head, is_dicom, silence
from villi.data.pixels import MOST_PIXELS, as_array, check_area
from villi.errors import VilliError, located

PNG_START = b"\x89PNG\r\n\x1a\n"
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PILLOW_STARTS = {
    "JPEG": (b"\xff\xd8\xff",),
    "BMP": (b"BM",),
    "GIF": (b"GIF8",),
    "PPM": (b"P5", b"P6"),
    "WEBP": (b"RIFF",),
}
ORIENTATION_TAG = 274
MOST_SAMPLES = 5  # CMYK and alpha


def read_image(path: str | os.PathLike[str]) -> Image:
    """H×W×3, upright: integers over their full range, or floats. H×W×4 where some pixel is transparent.

    Reads PNG, JPEG, TIFF, DICOM, BMP, WebP, GIF and PGM or PPM, by content and whatever the extension.
    Of several pages or frames, this is the first.
    """
    with located(os.fspath(path)):
        return decode_image(Path(path))


def decode_image(path: Path) -> Image:
    """As `read_image`, for callers that name the file in errors themselves."""
    start = head(path)
    if is_dicom(start):  # first, as DICOM's preamble may be a TIFF header
        from villi.data.video import decode_frames

        with closing(decode_frames(path)) as frames:
            return next(frames).image
    if start.startswith(PNG_START):
        with decoding("PNG file"):
            return in_colour(_png(path.read_bytes()))
    if start.startswith(TIFF_STARTS):
        with decoding("TIFF file"):
            return in_colour(_tiff(path))
    if path.suffix.lower() in VIDEO_SUFFIXES:
        raise VilliError("this is a video, not a still image; `villi scan` reads videos")
    for kind, starts in PILLOW_STARTS.items():
        if start.startswith(starts):
            with decoding(f"{kind} file"):
                return in_colour(_with_pillow(path, kind))
    raise VilliError("this is not an image that villi reads; save it as PNG, JPEG, TIFF, BMP, WebP or DICOM")


def _png(data: bytes) -> Image:
    import imagecodecs

    silence("imagecodecs")
    width, height = struct.unpack_from(">II", data, 16)
    check_area(height, width)
    image = imagecodecs.png_decode(data)
    if b"eXIf" not in data:
        return image
    with _pillow().open(io.BytesIO(data), formats=["PNG"]) as opened:
        return upright(image, opened.getexif().get(ORIENTATION_TAG))


def _tiff(path: Path) -> Image:
    import tifffile

    silence("tifffile")
    silence("imagecodecs")
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise VilliError("the TIFF file is cut off before its image; copy or export it again")
        page: Any = tiff.pages.first
        check_area(page.imagelength, page.imagewidth)
        check_area(page.tilelength, page.tilewidth)
        if page.samplesperpixel > MOST_SAMPLES or max(page.imagedepth, page.tiledepth) > 1:
            raise VilliError(f"the TIFF file has shape {page.shape}; save one slice as grey or RGB")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise VilliError("the TIFF file is cut off; copy or export it again")
        planes, _, height, width, samples = page.shaped
        stored = page.asarray(squeeze=False, maxworkers=1)
        stored = np.moveaxis(stored[:, 0], 0, 2).reshape(height, width, planes * samples)
        return upright(_tiff_colours(stored, page), page.tags.valueof(ORIENTATION_TAG))


def _tiff_colours(stored: Image, page: Any) -> Image:
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE:
        return from_palette(stored[..., 0].astype(np.uint16), page.colormap.T)
    if stored.dtype.kind in "iu" and stored.itemsize > 2:  # wide integers have no white; masks come so
        bits = 8 if stored.max() <= 255 else 16
        if stored.min() < 0 or stored.max() >= 2**bits:
            raise VilliError(f"the TIFF file holds {stored.dtype} values past 0..65535; save it with 16 bits")
        image = stored.astype(f"uint{bits}")
    else:
        image = full_range(stored, page.bitspersample)
    has_alpha = bool({EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(page.extrasamples))
    colour, alpha = (image[..., :-1], image[..., -1:]) if has_alpha else (image, image[..., :0])
    if kind == PHOTOMETRIC.MINISWHITE:
        colour = white_of(image) - colour
    elif kind == PHOTOMETRIC.SEPARATED:
        light = (white_of(image) - colour).astype(np.float32)
        mixed = light[..., :3] * light[..., 3:4] / white_of(image)
        colour = (mixed if image.dtype.kind == "f" else np.rint(mixed)).astype(image.dtype)
    elif kind == PHOTOMETRIC.YCBCR:
        if page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):  # their decoder gives RGB
            colour = from_ycbcr(colour)
    elif kind not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        raise VilliError(f"the TIFF file's colours are {getattr(kind, 'name', kind)}; save it as RGB")
    colour = colour[..., : 3 if colour.shape[2] >= 3 else 1]  # endoscopy software tags RGB as grey
    return np.concatenate([colour, alpha], axis=2) if has_alpha else colour


def _with_pillow(path: Path, kind: str) -> Image:
    pillow = _pillow()
    try:
        opened = pillow.open(path, formats=[kind])
    except pillow.DecompressionBombError, pillow.DecompressionBombWarning:
        raise VilliError(
            f"the image is past the limit of {MOST_PIXELS // 10**6} megapixels, so shrink it or cut it up"
        ) from None
    except pillow.UnidentifiedImageError:
        raise VilliError(f"the {kind} file's header is damaged or cut off; copy or export it again") from None
    with opened:
        check_area(opened.height, opened.width)
        if opened.mode == "I":  # a 16-bit PGM
            return np.array(opened).astype(np.uint16)
        return upright(as_array(opened).copy(), opened.getexif().get(ORIENTATION_TAG))


def _pillow() -> Any:
    import PIL.Image

    silence("PIL")
    silence("PIL", PIL.Image.DecompressionBombWarning)
    return PIL.Image
