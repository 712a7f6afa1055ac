import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.textures import disc, texture
from villi.data.collection import as_sources
from villi.data.sources import load
from villi.errors import VilliError


def test_arrays_files_and_pillow_images_are_alike(tmp_path):
    image = texture((64, 64, 3))
    Image.fromarray(image).save(tmp_path / "a.png")
    Image.fromarray(disc()).save(tmp_path / "mask.png")
    sources = as_sources([image, tmp_path / "a.png", Image.fromarray(image)], [disc(), tmp_path / "mask.png", disc()])
    assert len({load(source).digest for source in sources}) == 1


@pytest.mark.parametrize(
    ("images", "masks", "message"),
    [
        (texture(), None, "put one in a list"),
        (texture((64, 64, 3)), None, "put one in a list"),
        ("folder", None, "put one in a list"),
        ([], None, "no images"),
        ([texture()] * 2, [disc()], "2 images but 1 masks"),
        ([texture(), np.full((64, 64), np.nan)], None, "image 1: .*NaN"),
    ],
)
def test_mistakes_are_named(images, masks, message):
    with pytest.raises(VilliError, match=message):
        [load(source) for source in as_sources(images, masks)]


@pytest.mark.parametrize("mode", ["P", "CMYK", "L", "1"])
def test_a_pillow_image_gives_the_colours_that_it_shows(mode):
    opened = Image.fromarray(texture((64, 64, 3))).convert(mode)
    sources = as_sources([opened, np.array(opened.convert("RGB"))])
    assert len({load(source).digest for source in sources}) == 1


def test_a_table_of_one_column_is_a_list():
    assert list(map(str, as_sources(pd.DataFrame({"image": ["a.png", "b.png"]})))) == ["a.png", "b.png"]
