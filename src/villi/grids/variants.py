"""A frame as another scope might show it: turned, nearer or farther, in other colours, sharper or noisier.

A variant follows from the frame's pixels and its number alone, so its grid can be kept like any other.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from villi.arrays import Array, Image

ZOOMS = ((0.45, 0.8), (1.0, 1.8), (0.75, 1.3))  # in turn; farther comes first, since small lesions are missed most
DRIFT = 0.05  # of the side
SATURATION, GAMMA, TINT, GAIN = (-0.6, 0.3), (-0.3, 0.3), (-0.15, 0.15), (-0.3, 0.25)  # logarithms of factors
SHARPENED_SIGMA = 1.5  # pixels
LOUDEST_NOISE = 5.0  # levels of 255


@dataclass(frozen=True, eq=False)
class Variant:
    zoom: float
    angle: float  # degrees
    shift: Array  # of the sides
    seed: int

    @classmethod
    def of(cls, digest: bytes, number: int) -> Variant:
        """The frame itself is number 0, and has no variant."""
        random = np.random.default_rng([int.from_bytes(digest), number])
        zoom = float(np.exp(random.uniform(*np.log(ZOOMS[(number - 1) % len(ZOOMS)]))))
        shift = random.uniform(-1, 1, 2) * (abs(zoom - 1) / 2 + DRIFT)
        return cls(zoom, random.uniform(0, 360), shift, int(random.integers(2**32)))

    def moved(self, plane: Array, oblong: float, interpolation: int = cv2.INTER_NEAREST) -> Array:
        """A plane that spans a view, whose width is `oblong` times its height. The view is mirrored at its edges."""
        size = np.array(plane.shape[1::-1])
        stretch = size / [oblong, 1]
        turn = cv2.getRotationMatrix2D((0, 0), self.angle, self.zoom)[:, :2] * stretch[:, None] / stretch
        middle = (size - 1) / 2
        matrix = np.column_stack([turn, middle + self.shift * size - turn @ middle])
        return cv2.warpAffine(plane, matrix, size.tolist(), flags=interpolation, borderMode=cv2.BORDER_REFLECT)

    def shown(self, image: Image) -> Image:
        random = np.random.default_rng(self.seed)
        if self.zoom < 1:
            image = cv2.GaussianBlur(image, (0, 0), 0.35 / self.zoom)
        image = self.moved(image, image.shape[1] / image.shape[0], cv2.INTER_LINEAR)
        saturation, gamma, gain = (np.exp(random.uniform(*limits)) for limits in (SATURATION, GAMMA, GAIN))
        image = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
        curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * np.exp(random.uniform(*TINT, 3))
        image = cv2.LUT(image, curves.clip(0, 255).round().astype(np.uint8))
        sharpening = random.uniform(-1, 1)
        image = cv2.addWeighted(image, 1 + sharpening, cv2.GaussianBlur(image, (0, 0), SHARPENED_SIGMA), -sharpening, 0)
        noise = random.standard_normal(image.shape, np.float32) * np.float32(LOUDEST_NOISE * random.random() ** 2)
        return cv2.add(image, noise, dtype=cv2.CV_8U)
