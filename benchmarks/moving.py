"""Video with known lesions: a scope that pans, turns and zooms over still frames, and cuts from one to the next."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from villi.arrays import Image, Region
from villi.data.dataset import Row
from villi.grids.view import painted_over
from villi.tissue import find_tissue

RATE = 25
SHOT = 52  # frames on each still, so that cuts fall between key frames
ZOOM, PAN, TURN = 1.45, 0.12, 8  # about the middle; of the field's width; degrees
FIELD = np.array([(3, 0), (17, 0), (20, 3), (20, 13), (17, 16), (3, 16), (0, 13), (0, 3)]) / 16  # in heights
NOISE = 2.0  # levels of 255


def moving(rows: Sequence[Row], height: int = 1080) -> Iterator[tuple[Image, Region]]:
    """Frames of 16:9 with an octagonal field and a panel of text, and the lesions in them."""
    size, random = (height * 16 // 9, height), np.random.default_rng(0)
    corners = FIELD * height + (size[0] - 1.3 * height, 0)
    field = cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), corners.astype(np.int32), 1)
    noises = np.rint(NOISE * random.standard_normal((height + SHOT, size[0], 3), np.float32)).astype(np.int8)
    for row in rows:
        still = row.picture()
        tissue, marked = find_tissue(still, whole=True), row.marked(still.shape).view(np.uint8)
        still, box = painted_over(still, ~tissue.foreign), tissue.box  # its own rim and text would move with it
        middle, phases = np.add(box[:2], np.divide(box[2:], 2)), random.uniform(0, 2 * np.pi, 4)
        for index in range(SHOT):
            across, down, turn, zoom = np.sin(phases + index / RATE * np.array([4.0, 3.1, 2.3, 1.9]))
            centre = middle + PAN * np.multiply(box[2:], (across, down))
            matrix = cv2.getRotationMatrix2D(centre, TURN * turn, ZOOM * 1.12**zoom * height / box.height)
            matrix[:, 2] += corners.mean(axis=0) - centre
            moved = cv2.warpAffine(still, matrix, size, borderMode=cv2.BORDER_REFLECT)
            image = cv2.add(moved, noises[index : index + height], mask=field, dtype=cv2.CV_8U)
            for line, text in enumerate(["DOE, JANE", "ID 4711-0815", f"10:42:{index // RATE:02}"], 1):
                place = height // 30, line * height // 16
                cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, height / 900, (255, 255, 255), 2, cv2.LINE_AA)
            mask = cv2.warpAffine(marked, matrix, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
            yield image, (mask & field).view(np.bool_)
