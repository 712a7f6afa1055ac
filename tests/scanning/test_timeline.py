import numpy as np
import pytest

from villi.scanning.timeline import Timeline


def timeline(scores, every=1, first=0):
    scores, frames = np.array(scores, float), first + np.arange(len(scores))
    return Timeline(frames, frames / 25, scores, np.isfinite(scores) * 0.8, 0 * frames, frames[::every], 0.7)


def test_segments_are_ranked_and_span_short_gaps():
    scores = np.full(400, 0.1)
    scores[50:100], scores[250:320], scores[280:285] = 0.8, 0.95, np.nan
    first, second = timeline(scores, every=20, first=1000).segments
    assert (first.score, first.first, first.last, first.key_frame) == (0.95, 1250, 1319, 1300)
    assert (second.score, second.start, second.key_frame) == (0.8, pytest.approx(42), 1080)


def test_even_a_lone_frame_with_a_target_is_in_a_segment():
    assert [each.key_frame for each in timeline([0.1] * 20 + [0.99] + [0.1] * 20).segments] == [20]


def test_frames_that_were_not_assessed_neither_count_as_healthy_nor_gain_a_score():
    smoothed = timeline([0.9, np.nan, 0.7]).smoothed
    assert np.allclose(smoothed, [0.8, np.nan, 0.8], equal_nan=True)
    assert timeline([np.nan] * 5).segments == []


def test_each_part_is_represented_by_its_highest_sample():
    assert timeline([0.1, 0.3, 0.2, np.nan, 0.1, np.nan]).representatives(2) == [1, 4]
    assert timeline([0.1, 0.9, np.nan], every=2).representatives(50) == [0, 2]
