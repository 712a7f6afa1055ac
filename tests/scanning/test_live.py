import threading
from contextlib import contextmanager

import numpy as np
import pytest

import villi
from tests.scanning.sweeps import dice, green_model, view


@contextmanager
def held():
    """A Live whose measurements wait, and a function that lets one finish and the next begin."""
    begun, allowed = threading.Semaphore(0), threading.Semaphore(0)
    model = green_model(before=lambda: (begun.release(), allowed.acquire()))

    def finish():
        allowed.release()
        assert begun.acquire(timeout=60)

    with villi.Live(model) as live:
        try:
            assert live.push(view()[0], 0).status == "stale" and begun.acquire(timeout=60)
            yield live, finish
        finally:
            allowed.release(10)


def test_a_late_map_is_moved_to_the_present_and_frames_are_dropped():
    with held() as (live, finish):
        for index in range(1, 6):
            assert live.push(view(5 * index)[0], index / 25).targets == []
        finish()
        found = live.push(view(30)[0], 6 / 25)
        assert (found.status, found.age) == ("current", 0.24) and dice(found.lesions, view(30)[1]) > 0.9
        assert live.push(view(30)[0], 2).status == "stale"
    np.testing.assert_array_equal(live.model.mapper.seen[1], view(25)[0])


def test_no_outline_survives_a_cut():
    with held() as (live, finish):
        live.push(view()[0], 0.04)
        finish()
        assert live.push(view()[0], 0.08).targets
        assert not live.push(other := view(lesion=False, seed=1)[0], 0.12).targets
        finish()  # of a frame from before the cut
        assert (found := live.push(other, 0.16)).status == "stale" and not found.targets
        finish()
        assert live.push(other, 0.2).status == "current"


def test_a_slow_reader_gets_the_newest_frame():
    ended = threading.Event()

    def camera():
        yield from (view(index)[0] for index in range(8))
        ended.set()

    with villi.Live(green_model()) as live:
        indices = [each.frame.index for each in live.follow(camera()) if ended.wait(60)]
    assert len(indices) <= 2 and indices[-1] == 7


def test_a_fault_in_measuring_reaches_the_caller():
    with (
        villi.Live(green_model(), ignore=np.eye(40, 90) > 0) as live,
        pytest.raises(villi.VilliError, match="proportions"),
    ):
        list(live.follow([view()[0]] * 1500, rate=25))
