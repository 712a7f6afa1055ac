"""The frames of a DICOM file, as a viewer shows them.

pydicom parses the file, and unpacks raw and RLE pixels. imagecodecs decodes the JPEG family, because
GDCM, which pydicom would call, ends the whole process on some damaged files.
"""

import io
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi, apply_windowing
from pydicom.pixels.utils import get_expected_length, iter_pixels

from villi.arrays import Array, Image
from villi.data.depth import filled_bits, stretched
from villi.data.display import from_palette, from_ycbcr, full_range, in_colour, white_of
from villi.data.files import USUAL_FRAME_RATE, silence
from villi.data.frame import Frame
from villi.data.pixels import check_area
from villi.errors import VilliError

CUT_OFF = "the DICOM file is cut off; copy or export it again"
END_OF_IMAGE = b"\xff\xd9"  # closes JPEG, JPEG-LS and JPEG 2000 alike
STARTS_OF_IMAGE = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")
ITEM_HEADER = 8
MOST_INFLATED = 256 * 2**20  # bytes
# of a file that states none, by whether pydicom found it implicit and little-endian
BARE_SYNTAXES: dict[tuple[bool | None, bool | None], str] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
LARGEST_METADATA = 2**20  # bytes of an element that is read before it is asked for
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
COLOURS = ("MONOCHROME", "PALETTE COLOR", "RGB", "YBR_FULL", "YBR_ICT", "YBR_RCT")


class Dicom:
    """An open DICOM file whose header has been read and checked."""

    def __init__(self, file: BinaryIO) -> None:
        silence("pydicom")
        silence("imagecodecs")
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        self.syntax = meta.get("TransferSyntaxUID")
        if self.syntax == uid.DeflatedExplicitVRLittleEndian:  # pydicom would inflate it all, however large
            file, self.syntax = io.BytesIO(zlib.decompressobj(-15).decompress(file.read(), MOST_INFLATED)), None
            if file.seek(0, io.SEEK_END) == MOST_INFLATED:
                raise VilliError(f"the DICOM file inflates past the limit of {MOST_INFLATED >> 20} MB; export it raw")
        self.file = file
        file.seek(0)
        self.header = pydicom.dcmread(file, stop_before_pixels=True, defer_size=LARGEST_METADATA, force=True)
        self.syntax = self.syntax or BARE_SYNTAXES[self.header.original_encoding]
        element = file.read(6)  # the tag of Pixel Data, and its type where the file states types
        self.pixels_at = file.tell() + (6 if element[4:] in (b"OB", b"OW", b"UN") else 2)
        if not element:
            kind = self.header.get("SOPClassUID")
            raise VilliError(f"the DICOM file has no pixels: it is {kind.name if kind else 'empty'}, or cut off")
        check_area(self.header.Rows, self.header.Columns)
        self.holds_video = self.syntax in uid.MPEGTransferSyntaxes
        stated = self.header.NumberOfFrames = max(1, int(self.header.get("NumberOfFrames") or 1))
        self.count = stated if self.holds_video else max(stated, self._held())
        rate = self.header.get("CineRate") or self.header.get("RecommendedDisplayFrameRate") or USUAL_FRAME_RATE
        self.rate = 1000 / float(self.header.get("FrameTime") or 1000 / rate)
        self.stated_times = np.cumsum([0, *np.atleast_1d(self.header.get("FrameTimeVector") or 0)[1:]]) / 1000
        self.duration = self._time(self.count)

    def video(self) -> BinaryIO:
        """The MPEG or H.264 stream inside, as a file of its own."""
        return io.BufferedReader(_Fragments(self.file, self._fragments()))

    def check_closed(self) -> None:
        """Refuse a video whose fragments run to the end of the file, with no delimiter after them."""
        if sum(self._fragments()[-1]) + ITEM_HEADER > self.file.seek(0, io.SEEK_END):
            raise VilliError(CUT_OFF)

    def frames(self, start: float = 0) -> Iterator[Frame]:
        """The frames from the last one before `start` on."""
        colours = self.header.PhotometricInterpretation
        if not colours.startswith(COLOURS) or self.header.SamplesPerPixel not in (1, 3):
            raise VilliError(f"the DICOM file's colours are {colours}; export it as RGB")
        self.bits = self._filled_bits() if self.header.BitsStored == 16 else 0
        index = max(0, bisect_left(range(self.count), start, key=self._time) - 1)
        for stored, luma_chroma in islice(self._stored(index), self.count - index):
            yield Frame(index, self._time(index), in_colour(self._shown(stored, luma_chroma)))
            index += 1
        if index < self.count:
            raise VilliError(f"the DICOM file is cut off after {index} of its {self.count} frames")

    def _filled_bits(self) -> int:
        """By three frames, so that dark and bright ones get one gain."""
        bits = 0
        with suppress(Exception):  # a fault is reported at its own frame
            for index in sorted({0, self.count // 2, self.count - 1}):
                bits = max(bits, filled_bits(next(self._stored(index))[0]))
        return bits

    def _time(self, index: int) -> float:
        stated = min(index, len(self.stated_times) - 1)
        return round(float(self.stated_times[stated]) + (index - stated) / self.rate, 9)

    def _held(self) -> int:
        """How many frames the pixel data holds, which may be more than the header says."""
        if self.syntax in uid.UncompressedTransferSyntaxes:
            length = int.from_bytes(
                self._read(self.pixels_at - 4, 4), "little" if self.syntax.is_little_endian else "big"
            )
            return length * self.header.NumberOfFrames // get_expected_length(self.header)
        starts = [self._read(offset, 8) for offset, _ in self._fragments()]
        return sum(self.syntax == uid.RLELossless or start.startswith(STARTS_OF_IMAGE) for start in starts)

    def _read(self, position: int, size: int) -> bytes:
        self.file.seek(position)
        return self.file.read(size)

    def _fragments(self) -> list[tuple[int, int]]:
        self.file.seek(self.pixels_at)
        encaps.parse_basic_offsets(self.file)
        items = encaps.parse_fragments(self.file)[1]
        return [(item + ITEM_HEADER, int.from_bytes(self._read(item + 4, 4), "little")) for item in items]

    def _stored(self, first: int) -> Iterator[tuple[Array, bool]]:
        """Each frame's samples, and whether they are still luma and chroma."""
        header = self.header
        luma_chroma = header.PhotometricInterpretation.startswith("YBR_FULL")
        if self.syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
            plugin = "pydicom" if self.syntax == uid.RLELossless else ""
            options = {"transfer_syntax_uid": self.syntax, "number_of_frames": self.count, "raw": True}
            for stored in iter_pixels(self.file, indices=range(first, self.count), decoding_plugin=plugin, **options):
                yield stored, luma_chroma
            return
        self.file.seek(self.pixels_at)
        for data in islice(encaps.generate_frames(self.file, number_of_frames=self.count), first, None):
            if END_OF_IMAGE not in data.rstrip(b"\0\xff")[-ITEM_HEADER:]:
                raise VilliError(CUT_OFF)
            stored = self._decompressed(data)
            if header.PixelRepresentation and stored.dtype.kind == "u":  # JPEG knows no sign
                spare = 8 * stored.itemsize - header.BitsStored
                stored = (stored << spare).view(f"i{stored.itemsize}") >> spare
            yield stored, luma_chroma and self.syntax not in LOSSY_JPEG

    def _decompressed(self, data: bytes) -> Array:
        header = self.header
        room: Any = bytearray(header.Rows * header.Columns * header.SamplesPerPixel * 2)  # stops a larger frame
        if self.syntax in uid.JPEGLSTransferSyntaxes:
            return imagecodecs.jpegls_decode(data, out=room)
        if self.syntax in uid.JPEG2000TransferSyntaxes:
            width, height = struct.unpack_from(">II", data, data.index(b"\xff\x4f\xff\x51") + 8)
            check_area(height, width)
            return imagecodecs.jpeg2k_decode(data, out=room)
        if self.syntax not in uid.JPEGTransferSyntaxes:
            raise VilliError(f"the DICOM file is compressed as {self.syntax.name}; export it uncompressed")
        # libjpeg takes unmarked samples for luma and chroma, but in DICOM the header decides.
        marked = data[6:10] == b"JFIF" or b"\xff\xee\x00\x0eAdobe" in data
        as_stored = self.syntax not in LOSSY_JPEG or (header.PhotometricInterpretation == "RGB" and not marked)
        space = "RGB" if as_stored and header.SamplesPerPixel == 3 else None
        return imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace=space, out=room)

    def _shown(self, stored: Array, luma_chroma: bool) -> Image:
        header = self.header
        colours = header.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            indices = np.arange(2 ** (8 * stored.itemsize), dtype=stored.dtype)
            return from_palette(stored, apply_color_lut(indices, header))
        has_window = header.get("WindowWidth") and header.get("WindowCenter") is not None
        if stored.ndim == 2 and (has_window or header.get("VOILUTSequence")):
            image = _windowed(apply_modality_lut(stored, header), header)
        elif self.bits:
            image = stretched(stored, self.bits)
        else:
            image = full_range(stored, min(header.BitsStored, 8 * stored.itemsize))
        if colours == "MONOCHROME1":
            return white_of(image) - image
        return from_ycbcr(image) if luma_chroma else image


def _windowed(values: Array, header: pydicom.Dataset) -> Image:
    """By the header's first table or window. pydicom spreads a window over the bits that it is told of."""
    if header.get("VOILUTSequence"):
        return full_range(apply_voi(np.rint(values).astype(int), header), header.VOILUTSequence[0].LUTDescriptor[2])
    window = pydicom.Dataset(dict(header[0x00281050:0x00281057].items()))
    window.PhotometricInterpretation, window.BitsStored, window.PixelRepresentation = "MONOCHROME2", 16, 0
    window.RescaleSlope, window.VOILUTFunction = None, header.get("VOILUTFunction") or "LINEAR"
    with np.errstate(over="ignore"):  # far below a sigmoid's centre
        return np.rint(apply_windowing(values, window)).astype(np.uint16)


class _Fragments(io.RawIOBase):
    """Spans of a file, each an offset and a length, read as one file."""

    def __init__(self, file: BinaryIO, spans: list[tuple[int, int]]) -> None:
        self.file, self.spans, self.position = file, spans, 0
        self.ends = list(accumulate(length for _, length in spans))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.ends[-1])[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self.ends, self.position)
        if index == len(self.spans):
            return 0
        left = self.ends[index] - self.position
        self.file.seek(sum(self.spans[index]) - left)
        data = self.file.read(min(left, len(buffer)))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
