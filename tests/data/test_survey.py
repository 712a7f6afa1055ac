import numpy as np
import pytest

from tests.data.samples import PICTURE, cut, save
from tests.textures import disc
from villi.data.collection import as_sources
from villi.data.dataset import Box, Row
from villi.data.pixels import as_pixels
from villi.data.reader import find_inputs, read_dataset
from villi.data.survey import Facts, survey
from villi.errors import VilliError


def row(path, **columns):
    return Row(name=path.name, path=path, line=2, **columns)


def test_facts_are_of_the_box_and_inside_the_mask(tmp_path):
    inside = disc((40, 56), 18)
    path, mask = save(tmp_path / "a.png"), save(tmp_path / "mask.png", inside)
    sources = [row(path, box=Box(20, 8, 36, 32)), row(path, mask=mask), np.full((32, 40), 0.2)]
    boxed, masked, grey = survey(sources, jobs=2)
    assert (boxed.digest, boxed.height, boxed.width) == (as_pixels(PICTURE[8:, 20:]).digest, 32, 36)
    assert masked.colour == pytest.approx(PICTURE[inside].mean(axis=0) / 255)
    assert grey.colour == pytest.approx([0.2] * 3)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((40, 56), bool), "empty"),
        (np.indices((40, 56)).sum(axis=0) % 4 == 0, "isolated pixels"),
        (np.ones((56, 40), bool), "mask is 40×56 px but its image is 56×40"),
        (None, "no such file"),
    ],
)
def test_a_bad_mask_fails_one_row_and_names_its_file(tmp_path, mask, cause):
    path = save(tmp_path / "a.png")
    if mask is not None:
        save(tmp_path / "mask.png", mask)
    bad, good = survey([row(path, mask=tmp_path / "mask.png"), row(path)])
    assert str(bad).startswith(f"row 2 (a.png): {tmp_path / 'mask.png'}: ")
    assert cause in str(bad)
    assert isinstance(good, Facts)


def test_bad_images_and_boxes_are_each_named_once(tmp_path):
    rows = [
        row(tmp_path / "absent.png"),
        row(cut(save(tmp_path / "cut.png"))),
        row(save(tmp_path / "small.png", PICTURE[:20])),
        row(save(tmp_path / "boxed.png"), box=Box(21, 8, 36, 32)),
    ]
    causes = ["no such file", "cut off", "at least 32 px", "outside its image"]
    for source, found, cause in zip(rows, survey(rows), causes, strict=True):
        assert isinstance(found, VilliError)
        assert cause in str(found)
        assert str(found).count(source.name) == 1


def test_a_file_given_in_a_list_is_named_once(tmp_path):
    (found,) = survey(as_sources([tmp_path / "absent.png"]))
    assert str(found) == f"{tmp_path / 'absent.png'}: there is no such file"


def test_the_files_of_a_set_get_one_gain(tmp_path):
    levels = np.arange(40 * 56, dtype=np.uint16).reshape(40, 56)
    paths = [save(tmp_path / "bright.png", levels), save(tmp_path / "dark.png", levels // 16)]
    for sources in (read_dataset(tmp_path, labelled=False).rows, find_inputs(paths), as_sources(paths)):
        bright, dark = survey(sources)
        assert bright.colour[0] / dark.colour[0] == pytest.approx(16, rel=0.01)
