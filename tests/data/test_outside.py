import numpy as np
import PIL.Image
import pytest

import villi
from tests.data.test_copies import FIELD, scene
from tests.data.test_reader import table
from villi.data.dataset import Layout
from villi.data.outside import with_outside
from villi.data.reader import read_dataset
from villi.errors import VilliError


@pytest.fixture
def frames(tmp_path):
    """A table with three patients for each pair of a label and a mask."""
    PIL.Image.fromarray(FIELD).save(tmp_path / "lesion.png")
    PIL.Image.fromarray(FIELD & False).save(tmp_path / "empty.png")

    def write(*kinds):
        for number in range(3 * len(kinds)):
            PIL.Image.fromarray(scene(number)).save(tmp_path / f"{number}.png")
        return table(tmp_path, "image,patient,label,mask", *(f"{n}.png,{n},{kind}" for n, kind in enumerate(kinds * 3)))

    return write


@pytest.mark.parametrize(
    ("kinds", "outside", "healthy", "expected"),
    [
        (["polyp,lesion.png"], None, None, ("healthy", "healthy", ("healthy", "polyp"))),
        (["polyp,lesion.png"], "normal", "Normal", ("normal", "normal", ("normal", "polyp"))),
        (["polyp,lesion.png", "Healthy,"], None, None, ("Healthy", "Healthy", ("Healthy", "polyp"))),
        (["adenoma,lesion.png", "normal,empty.png"], None, None, ("normal", "normal", ("normal", "adenoma"))),
        (["adenoma,lesion.png", "control,empty.png"], None, None, ("control", "control", ("control", "adenoma"))),
        (["3a,lesion.png", "Marsh 0,empty.png"], "0", None, ("Marsh 0", "Marsh 0", ("Marsh 0", "Marsh 3a"))),
        (["a,lesion.png", "healthy,"], "z", None, ("z", "healthy", ("healthy", "a", "z"))),
        (["a,lesion.png", "b,lesion.png"], "rest", None, ("rest", "rest", ("rest", "a", "b"))),
        (["a,lesion.png", "b,lesion.png"], None, None, (None, None, ("a", "b"))),
        (["a,lesion.png", "healthy,lesion.png"], None, None, (None, "healthy", ("healthy", "a"))),
    ],
)
def test_the_outside_joins_the_classes_and_masks_then_only_label(frames, kinds, outside, healthy, expected):
    path, layout = frames(*kinds), Layout(healthy=healthy)
    dataset = with_outside(read_dataset(path, layout, outside=outside), outside)
    assert (dataset.outside, dataset.healthy, dataset.classes) == expected
    assert np.array_equal(dataset.rows[0].read(), dataset.rows[0].picture()) == bool(dataset.outside)
    found = villi.check(path, outside=outside, layout=layout)
    assert not found.problems
    assert not found.classes_go_with_size
    assert max(one.coverage.median for one in found.classes if one.coverage) == pytest.approx(FIELD.mean())


def test_an_unmarked_class_that_may_be_the_healthy_one_is_pointed_out(frames):
    path = frames("polyp,lesion.png", "control,")
    assert "control has no masks and counts as a disease" in villi.check(path).cautions[0]
    assert villi.check(path, layout=Layout(healthy="control")).outside == "control"


def test_a_lesion_whose_mask_is_empty_is_reported(frames):
    found = villi.check(frames("polyp,lesion.png", "polyp,empty.png"))
    assert len(found.unreadable) == 3
    assert "empty.png: the mask is empty" in found.unreadable[0]


@pytest.mark.parametrize(("outside", "cause"), [(" ", "needs a label"), ("rest", "has none")])
def test_an_outside_needs_a_name_and_masks(frames, outside, cause):
    with pytest.raises(VilliError, match=cause):
        read_dataset(frames("a,"), outside=outside)
