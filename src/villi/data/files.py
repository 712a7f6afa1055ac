"""Tell the kinds of input file apart, and name the cause when one cannot be read."""

import logging
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from villi.errors import VilliError

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".wmv"}
)
# The last three are listed so that they are reported as unreadable, not passed over.
IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
    | {".pgm", ".ppm", ".dcm", ".dicom", ".heic", ".avif", ".jp2"}
)
NO_SUCH_FILE = "there is no such file"
ZIP_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MOST_COLUMNS = 16_384  # of a table, as in Excel
HEAD_BYTES = 132  # DICOM's preamble and its mark
USUAL_FRAME_RATE = 25  # where a file states none

# With no preamble, DICOM opens with an early element of group 2 or 8, and then its type or a short length.
_BARE_DICOM = re.compile(rb"([\x02\x08]\0[\0-\x18]\0|\0\x08\0[\0-\x18])([A-Z]{2}|[^\0]\0\0\0)")


def head(path: Path) -> bytes:
    """The first bytes of a file, which tell its format whatever its name."""
    with decoding("file"):
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
            raise VilliError("this is a folder, not a file" if stat.S_ISDIR(mode) else "this is not a file")
        with path.open("rb") as file:
            start = file.read(HEAD_BYTES)
    if not start:
        raise VilliError("the file is empty; copy or export it again")
    return start


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM" or bool(_BARE_DICOM.match(start))


def is_image(path: Path) -> bool:
    """Whether a file met in a folder is meant as an image. DICOM files often have no extension."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    with suppress(VilliError):
        return path.name.upper() != "DICOMDIR" and is_dicom(head(path))
    return False


@cache
def silence(library: str, category: type[Warning] = UserWarning) -> None:
    """Keep a library's remarks on odd metadata off the terminal. What matters, it raises.

    The filter stays, as `warnings.catch_warnings` is not safe among threads.
    """
    logging.getLogger(library).addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", category=category, module=rf"{library}\.")


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into an error that names the cause."""
    try:
        yield
    except VilliError:
        raise
    except FileNotFoundError, NotADirectoryError:
        raise VilliError(NO_SUCH_FILE) from None
    except PermissionError:
        raise VilliError("permission to read it is denied") from None
    except Exception as error:  # decoders raise every type there is on damaged input
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
        raise VilliError(f"the {kind} is damaged, cut off or cannot be decoded ({cause})") from None
