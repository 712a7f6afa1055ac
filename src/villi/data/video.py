"""Stream the frames of a video or a multi-frame DICOM file, and write frames as a video."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path
from typing import BinaryIO

from villi.arrays import Image
from villi.data.files import VIDEO_SUFFIXES, decoding, head, is_dicom
from villi.errors import VilliError, located


@dataclass(frozen=True, eq=False)
class Frame:
    index: int  # from 0
    seconds: float  # since the first frame
    image: Image  # H×W×3, upright


def is_video(path: str | os.PathLike[str]) -> bool:
    """Whether the file is named as a video, or is DICOM with several frames."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES or (_dicom_frames(Path(path)) or 0) > 1


def frame_count(path: str | os.PathLike[str]) -> int | None:
    """How many frames the file's header promises, for showing progress. None if it does not say."""
    if frames := _dicom_frames(Path(path)):
        return frames
    from villi.data import ffmpeg

    with suppress(VilliError), decoding("video"):
        head(Path(path))
        with Path(path).open("rb") as file, closing(ffmpeg.Video(file)) as video:
            return video.frames
    return None


def read_frames(path: str | os.PathLike[str]) -> Iterator[Frame]:
    """The frames as a player shows them, one in memory at a time. Interlaced ones are deinterlaced.

    A file that is cut off or damaged yields the frames before the fault, and then raises.
    """
    with located(os.fspath(path)):
        yield from decode_frames(Path(path))


def decode_frames(path: Path) -> Generator[Frame]:
    """As `read_frames`, for callers that name the file in errors themselves."""
    dicom = is_dicom(head(path))
    with decoding("DICOM file" if dicom else "video"), path.open("rb") as file:
        for index, (seconds, image) in enumerate(_dicom(file) if dicom else _video(file)):
            yield Frame(index, seconds, image)


def write_video(path: str | os.PathLike[str], images: Iterable[Image], frames_per_second: float = 25) -> None:
    """Write RGB images as H.264 in MP4, at the size of the first. An odd side gains a pixel."""
    from villi.data import ffmpeg

    with Path(path).open("wb") as file:
        ffmpeg.encode(file, images, frames_per_second)


def _dicom_frames(path: Path) -> int | None:
    with suppress(VilliError), decoding("DICOM file"):
        if is_dicom(head(path)):
            from villi.data.dicom import Dicom

            with path.open("rb") as file:
                return Dicom(file).frames
    return None


def _dicom(file: BinaryIO) -> Iterator[tuple[float, Image]]:
    from villi.data.dicom import Dicom

    dicom = Dicom(file)
    if dicom.holds_video:
        yield from _video(dicom.video(), dicom.times())
        dicom.check_closed()
    else:
        yield from zip(dicom.times(), dicom.images(), strict=False)


def _video(file: BinaryIO, steady: Iterable[float] | None = None) -> Iterator[tuple[float, Image]]:
    """Frames are timed by their stamps. Where those are missing or jump back, the `steady` times bridge it."""
    from villi.data import ffmpeg

    with closing(ffmpeg.Video(file)) as video:
        gaps = (later - time for time, later in pairwise(steady or count(0.0, 1 / video.rate)))
        origin, last, due = None, -1.0, 0.0
        for gap, (stamp, image) in zip(gaps, video.pictures(), strict=False):
            if stamp is not None and (origin is None or stamp - origin < last):
                origin = stamp - due
            last = due if stamp is None or origin is None else stamp - origin
            due = last + gap
            yield last, image
