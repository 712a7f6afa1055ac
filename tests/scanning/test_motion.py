import numpy as np
import pytest

from tests.scanning.sweeps import dice, view
from villi.scanning.motion import carry


@pytest.mark.parametrize("shift", [0, 5, 30])
def test_paint_moves_with_the_tissue(shift):
    (first, painted), (second, truth) = view(), view(shift)
    moved = carry(painted.astype(np.uint8) * 2, first, second)
    assert set(np.unique(moved)) <= {0, 2, 255} and dice(moved == 2, truth) > 0.95


def test_what_comes_into_view_is_unpainted():
    (first, _), (second, _) = view(), view(8)
    moved = carry(np.ones((160, 160), np.uint8), first[64:224, 64:224], second[64:224, 64:224])
    assert (moved[:, -6:] == 255).all() and (moved[2:-2, 2:-10] == 1).all()


@pytest.mark.parametrize("other", [view(seed=1)[0], view()[0] // 16], ids=["cut", "darkness"])
def test_the_motion_is_lost_though_the_rim_stays(other):
    image, truth = view()
    assert carry(truth.astype(np.uint8), image, other) is None
