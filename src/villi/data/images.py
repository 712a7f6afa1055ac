"""Read a still image as a viewer shows it, with one decoder for each format.

No one library will do: Pillow cuts 16-bit colour to 8 bits, and OpenCV accepts a JPEG that is cut off.
"""

import io
import math
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Image
from villi.data.depth import filled_bits, stretched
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
DEEP_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".ppm")
DEEP_PNM = re.compile(rb"P[56]\s+(#.*\s+)*\d+\s+\d+\s+65535\s")
DEPTH_SAMPLE = 64  # files, spread over a set
ORIENTATION_TAG = 274
MOST_SAMPLES = 5  # CMYK and alpha


def read_image(path: str | os.PathLike[str]) -> Image:
    """H×W×3, upright: integers over their full range, or floats. H×W×4 where some pixel is transparent.

    Reads PNG, JPEG, TIFF, DICOM, BMP, WebP, GIF and PGM or PPM, by content and whatever the extension.
    Of several pages or frames, this is the first. 8, 10 or 12 bits that are held in 16 are stretched over them.
    """
    with located(os.fspath(path)):
        return decode_image(Path(path))


def decode_image(path: Path, bits: int = 0) -> Image:
    """As `read_image`, for callers that name the file in errors themselves. `bits` are its set's `shared_bits`."""
    start = head(path)
    if is_dicom(start):  # first, as DICOM's preamble may be a TIFF header
        from villi.data.video import decode_frames

        with closing(decode_frames(path)) as frames:
            return next(frames).image
    return in_colour(stretched(_still(path, start), bits))


def shared_bits(paths: Iterable[Path]) -> int:
    """How many bits the 16-bit files of a set fill, so that dark and bright ones get one gain. 0 if it has none."""
    files, bits = sorted({path for path in paths if path.suffix.lower() in DEEP_SUFFIXES}), 0
    for path in files[:: len(files) // DEPTH_SAMPLE + 1]:
        with suppress(VilliError), decoding("image"):  # whoever reads it will say why
            if bits < 16 and _is_deep(path, start := head(path)):
                bits = max(bits, filled_bits(in_colour(_still(path, start))[..., :3]))
    return bits


def _is_deep(path: Path, start: bytes) -> bool:
    if start.startswith(TIFF_STARTS):
        with _open_tiff(path) as page:
            return page.bitspersample > 8
    return start[24] == 16 if start.startswith(PNG_START) else bool(DEEP_PNM.match(start))


def _still(path: Path, start: bytes) -> Image:
    if start.startswith(PNG_START):
        with decoding("PNG file"):
            return _png(path.read_bytes())
    if start.startswith(TIFF_STARTS):
        with decoding("TIFF file"):
            return _tiff(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        raise VilliError("this is a video, not a still image; `villi scan` reads videos")
    for kind, starts in PILLOW_STARTS.items():
        if start.startswith(starts):
            with decoding(f"{kind} file"):
                return _with_pillow(path, kind)
    raise VilliError("this is not an image that villi reads; save it as PNG, JPEG, TIFF, BMP, WebP or DICOM")


def _png(data: bytes) -> Image:
    import imagecodecs

    silence("imagecodecs")
    width, height = struct.unpack_from(">II", data, 16)
    check_area(height, width)
    image = imagecodecs.png_decode(data)
    if b"eXIf" not in data:
        return image
    with suppress(Exception), _pillow().open(io.BytesIO(data), formats=["PNG"]) as opened:
        return _upright(image, opened)
    return image


def _upright(image: Image, opened: Any) -> Image:
    with suppress(Exception):  # like viewers, this passes over malformed EXIF, on which Pillow raises all sorts
        return upright(image, opened.getexif().get(ORIENTATION_TAG))
    return image


@contextmanager
def _open_tiff(path: Path) -> Iterator[Any]:
    import tifffile

    silence("tifffile")
    silence("imagecodecs")
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise VilliError("the TIFF file is cut off before its image; copy or export it again")
        yield tiff.pages.first


def _tiff(path: Path) -> Image:
    with _open_tiff(path) as page:
        check_area(page.imagelength, page.imagewidth)
        check_area(page.tilelength, page.tilewidth)
        if page.samplesperpixel > MOST_SAMPLES or max(page.imagedepth, page.tiledepth) > 1:
            raise VilliError(f"the TIFF file has shape {page.shape}; save one slice as grey or RGB")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > page.parent.filehandle.size:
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
    elif stored.dtype == np.int16 and 0 <= stored.min() <= stored.max() < 2**12:  # the sign is only the writer's habit
        image = stored.astype(np.uint16)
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
        if opened.mode == "RGB" and DEEP_PNM.match(head(path)):  # Pillow would keep the upper 8 bits
            shape, offset = (opened.height, opened.width, 3), opened.tile[0].offset
            return np.fromfile(path, ">u2", math.prod(shape), offset=offset).reshape(shape).astype(np.uint16)
        if opened.mode == "I":  # a 16-bit PGM
            return np.array(opened).astype(np.uint16)
        return _upright(as_array(opened).copy(), opened)


def _pillow() -> Any:
    import PIL.Image

    silence("PIL")
    silence("PIL", PIL.Image.DecompressionBombWarning)
    return PIL.Image
