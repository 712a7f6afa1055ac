import numpy as np

from tests.textures import disc, texture
from villi.data.masks import with_mask
from villi.data.pixels import as_pixels
from villi.descriptors.extractor import Extractor, extract_all
from villi.descriptors.registry import create
from villi.descriptors.sample import Sample

EXTRACTORS = [Extractor(create(name)) for name in ("lbp", "fractal-orientation", "dtcwt")]


def test_any_mixture_of_images_keeps_its_order_and_its_features():
    colour = [texture((64, 64, 3), seed=seed) for seed in range(6)]
    images = [*colour[:2], colour[2] / 255, colour[3] * np.uint16(257), texture(), texture(seed=1), colour[4][:40]]
    images += [with_mask(image, disc()) for image in colour[4:]] + colour[:3]
    stream = list(map(as_pixels, images))
    stream.insert(1, "unreadable")
    for pixels, found in zip(stream, extract_all(EXTRACTORS, stream), strict=True):
        if isinstance(pixels, str):
            assert found == pixels
        else:
            np.testing.assert_array_equal(np.hstack(found), np.hstack([each(Sample(pixels)) for each in EXTRACTORS]))


def test_large_images_are_not_held_back():
    read = []

    def frames():
        for seed in range(3):
            read.append(seed)
            yield as_pixels(texture((300, 400), seed=seed))

    assert [len(read) for _ in extract_all(EXTRACTORS, frames())] == [1, 2, 3]
