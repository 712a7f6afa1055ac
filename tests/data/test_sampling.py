import weakref

import cv2
import numpy as np
import pytest

from villi.data.images import read_image
from villi.data.sampling import Chosen, choose_frames
from villi.data.video import Frame, read_frames, write_video
from villi.errors import VilliError

SIDE = 192


def view(seed, tint=(170, 100, 80)):
    """Folds and fine texture, as mucosa has."""
    random = np.random.default_rng(seed)
    folds, grain = (
        cv2.resize(random.normal(size=(n, n)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for n in (10, 64)
    )
    return ((1 + 0.15 * folds + 0.03 * grain)[..., None] * tint).clip(0, 255).astype(np.uint8)


def frames(images):
    return (Frame(index, index / 25, image) for index, image in enumerate(images))


def picks(images, *arguments):
    return [frame.index for frame in choose_frames(frames(images), *arguments).frames]


def test_distinct_frames_are_all_kept_while_there_is_room():
    assert picks(map(view, range(32))) == list(range(32))


def test_a_still_view_gives_its_sharpest_frame_whatever_the_noise_and_exposure():
    random, soft = np.random.default_rng(0), cv2.GaussianBlur(view(0), (0, 0), 1)
    images = [(soft * random.uniform(0.9, 1) + random.normal(0, 1, soft.shape)).astype(np.uint8) for _ in range(40)]
    images[17] = view(0)
    assert picks(images) == [17]


def test_unusable_frames_are_neither_kept_nor_counted_as_usable():
    across = np.linspace(-1, 1, SIDE) ** 2
    covered = ((1 - 0.3 * (across + across[:, None]))[..., None] * (200, 70, 50)).astype(np.uint8)
    chosen = choose_frames(frames([view(0), view(1) // 8, view(2) // 16 + 240, covered, view(3)]))
    assert [frame.index for frame in chosen.frames] == [0, 4]
    assert (chosen.seen, chosen.seconds, chosen.usable_seconds) == (5, 0.2, 0.08)


def test_blurred_frames_are_kept_only_where_none_is_sharp():
    blurred = [cv2.GaussianBlur(view(seed), (0, 0), 2) for seed in range(6)]
    assert picks([*blurred[:3], view(10), view(11), *blurred[3:]]) == [3, 4]
    assert len(picks(blurred)) == 6


@pytest.mark.parametrize("place", [0, 70, 199])
def test_a_glimpse_stays_and_the_rest_are_spread_in_time(place):
    images = [view(seed) for seed in range(200)]
    images[place] = view(place, tint=(170, 40, 40))
    kept = picks(images, 10)
    assert len(kept) == 10
    assert place in kept
    assert np.diff([0, *kept, 199]).max() < 60
    assert kept == sorted(kept) == picks(images, 10)


def test_no_more_frames_are_held_than_asked_for():
    alive = weakref.WeakSet()

    def watched():
        for frame in frames(map(view, range(60))):
            assert len(alive) <= 5 + 1
            alive.add(frame)
            yield frame

    assert len(choose_frames(watched(), 5).frames) == 5


def test_the_caller_may_say_what_is_usable():
    assert picks([view(0), view(1) // 8, view(2)], 32, lambda frame: frame.index > 0) == [1, 2]


def test_no_frames_give_none_and_no_room_is_refused():
    assert choose_frames([]) == Chosen((), 0, 0, 0)
    with pytest.raises(VilliError, match="at least 1"):
        choose_frames([], 0)


def test_a_real_clip_of_unrelated_frames_keeps_them_all(real_data, tmp_path):
    write_video(tmp_path / "a.mp4", map(read_image, sorted((real_data / "capsule" / "frames").iterdir())[::80]))
    assert len(choose_frames(read_frames(tmp_path / "a.mp4")).frames) == 16
