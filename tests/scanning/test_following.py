import numpy as np
import pytest

import villi
from tests.scanning.sweeps import dice, green_model, view


def test_maps_move_with_the_tissue_between_key_frames():
    images, truths = zip(*(view(4 * index) for index in range(12)), strict=True)
    maps = list(villi.follow(green_model(), images))
    assert [each.frame.index for each in maps if each.measured] == [0, 5, 10]
    assert maps[9].age == pytest.approx(0.16) and dice(truths[5], truths[9]) < 0.75
    assert min(dice(each.lesions, truth) for each, truth in zip(maps, truths, strict=True)) > 0.92


@pytest.mark.parametrize("rate", [2, 12, 24, 25, 30000 / 1001, 60])
def test_whatever_is_in_view_for_a_fifth_of_a_second_is_measured(rate):
    maps = villi.follow(green_model(), [view()[0][100:164, 100:164]] * 40, rate=rate)
    keys = [each.frame.index for each in maps if each.measured]
    assert np.diff([*keys, 40]).max() == np.ceil(0.2 * rate)


def test_a_cut_and_a_long_sweep_are_measured_at_once():
    images = [
        view()[0],
        view()[0],
        view(lesion=False, seed=1)[0],
        *(view(at, lesion=False, seed=1)[0] for at in (25, 50)),
    ]
    maps = list(villi.follow(green_model(), images))
    assert [each.measured for each in maps] == [True, False, True, False, True]
    assert [len(each.targets) for each in maps] == [1, 1, 0, 0, 0]


def test_a_map_depends_on_neither_the_threads_nor_the_future():
    images = [view(3 * index)[0] for index in range(17)]
    alone, shared = (villi.follow(green_model(), own, jobs=jobs) for own, jobs in ((images[:13], 1), (images, 3)))
    for first, second in zip(alone, shared, strict=False):
        np.testing.assert_array_equal(first.evidence.scores, second.evidence.scores)


def test_one_thread_reads_no_frame_ahead():
    images = iter([view()[0]] * 9)
    maps = villi.follow(green_model(), images, jobs=1)
    next(maps), next(maps)
    assert len(list(images)) == 7


def test_jitter_is_damped_but_a_new_lesion_shows_in_full():
    images = [view(lesion=index >= 15)[0] for index in range(16)]
    odds = [each.odds for each in villi.follow(green_model(noise=0.5), images, jobs=1) if each.measured]
    assert np.abs(np.diff(odds[:3])).max() < 0.6
    assert odds[3] == pytest.approx(villi.heat_map(green_model(), images[-1]).odds + 0.5, abs=0.1)


def test_a_dark_view_says_that_it_is_not_assessed():
    maps = villi.follow(green_model(), [view()[0], view()[0] // 16, view()[0]])
    assert [each.status for each in maps] == ["current", "not assessed", "current"]


@pytest.mark.parametrize(("frames", "rate"), [([np.zeros((8, 8))], 25), ([view()[0]], 0), (["a.png"], 25)])
def test_bad_input_is_named(frames, rate):
    with pytest.raises(villi.VilliError):
        list(villi.follow(green_model(), frames, rate=rate))
