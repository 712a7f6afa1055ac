"""Small pictures for a report. They are blanked first, so that a burned-in name does not travel with it."""

import cv2

from villi.arrays import Image, Region
from villi.data.dataset import Row
from villi.tissue import blanked
from villi.tissue.planes import resized

SIDE = 192
QUALITY = 85


def thumbnail(row: Row, ignore: Region | None = None) -> bytes:
    """The whole frame is blanked before its box is cut, since a box may hold too little to show the layout."""
    picture = blanked(row.picture(), ignore)
    if row.box is not None:
        picture = picture[row.box.within(picture.shape)]
    return jpeg(shrunk(picture, SIDE))


def shrunk(picture: Image, side: int) -> Image:
    """The picture with no side longer than this."""
    factor = side / max(picture.shape)
    return resized(picture, factor) if factor < 1 else picture


def jpeg(picture: Image, quality: int = QUALITY) -> bytes:
    """Of an RGB picture."""
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def png(picture: Image) -> bytes:
    """Of an RGB picture."""
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
