import cv2
import numpy as np
import pytest
from PIL import Image

from tests.tissue.lettering import lettered
from villi.data.dataset import Row
from villi.tissue import find_tissue
from villi.tissue.giveaways import find_giveaways, with_giveaways


@pytest.fixture
def rows_with(made, tmp_path):
    """Four frames of each of two classes, each changed by `change(image, label, number)`."""

    def rows(change):
        found = []
        for number, label in enumerate("aaaabbbb"):
            image = cv2.GaussianBlur(made.image[250:450, 100 + 20 * number :][:, :300], (0, 0), 1)
            Image.fromarray(change(image, label, number)).save(path := tmp_path / f"{number}.png")
            found.append(Row(name=path.name, path=path, label=label))
        return found

    return rows


def dated(image, label, number):
    return lettered(image, f"{number + 1}/03/2021", at=(0.2, 0.1))[0] if label == "a" else image


def test_a_date_on_one_class_is_named_and_both_classes_get_its_gap(rows_with):
    rows = rows_with(dated)
    (found,) = find_giveaways(rows)
    assert "text at the top left goes with the class (in a sample of the frames: a 4 of 4, b 0 of 4)" in str(found)
    ignore = with_giveaways(None, [found], (200, 300))
    assert ignore.mean() < 0.15
    assert all(np.array_equal(find_tissue(row.picture(), ignore).foreign, ignore) for row in rows)
    assert np.array_equal(find_giveaways(rows[::-1], jobs=1)[0].cells, found.cells)
    assert find_giveaways(rows, ignore) == []


def test_a_date_on_every_class_tells_nothing(rows_with):
    assert find_giveaways(rows_with(lambda image, _, number: dated(image, "a", number))) == []


def test_a_banner_on_one_class_is_named(rows_with):
    rows = rows_with(
        lambda image, label, _: cv2.rectangle(image, (210, 150), (290, 185), (0, 0, 170), -1) if label == "b" else image
    )
    (found,) = find_giveaways(rows)
    assert str(found).startswith("an inset or banner at the bottom right")


def test_text_beside_the_field_is_named_but_leaves_no_gap(rows_with):
    rows = rows_with(lambda image, *rest: dated(cv2.copyMakeBorder(image, 60, 10, 10, 10, cv2.BORDER_CONSTANT), *rest))
    (found,) = find_giveaways(rows)
    assert with_giveaways(None, [found], (270, 320)) is None
