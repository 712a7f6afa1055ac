"""A video's timeline as a drawing to click on, whose size does not grow with the video's length."""

from collections.abc import Mapping

import numpy as np

from villi.arrays import Array, Vector
from villi.report.document import Player, Thumbnail
from villi.scanning.timeline import Timeline

WIDTH, HEIGHT = 1000, 100  # the units of the drawing
MOST_POINTS = 500
TICKS = 5


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes:.0f}:{rest:05.2f}"


def player(timeline: Timeline, pictures: Mapping[int, Thumbnail]) -> Player:
    """`pictures` are by frame. The first one shown is the key frame of the highest segment."""
    times, count = np.maximum.accumulate(timeline.seconds) - timeline.seconds[0], len(timeline.seconds)
    duration = times[-1] + 1 / timeline.frame_rate
    edges = np.append(times, duration) * WIDTH / duration  # a frame lasts until the next
    starts = np.unique(np.arange(MOST_POINTS) * count // MOST_POINTS)
    lefts, rights = edges[starts], edges[np.append(starts[1:], count)]

    def steps(scores: Vector) -> str:
        """A line at the highest score of each stretch, broken where nothing was assessed."""
        heights = HEIGHT * (1 - np.fmax.reduceat(scores, starts))
        joined = np.append(False, np.isfinite(heights[:-1]))
        parts = zip(lefts, rights, heights, joined, strict=True)
        return "".join(f"{'ML'[int(on)]}{a:.1f} {y:.1f}H{b:.1f}" for a, b, y, on in parts if np.isfinite(y))

    def bands(marked: Array) -> str:
        parts = zip(lefts[marked], rights[marked], strict=True)
        return "".join(f"M{left:.1f} 0H{right:.1f}V{HEIGHT}H{left:.1f}z" for left, right in parts)

    in_segment = np.zeros(count, np.bool_)
    for segment in timeline.segments:
        in_segment[timeline.place(segment.first) : timeline.place(segment.last) + 1] = True
    unassessed = np.add.reduceat(timeline.coverage == 0, starts, dtype=int) > np.diff(starts, append=count) / 2
    frames, best = (sorted(pictures), [each.key_frame for each in timeline.segments[:1] if each.key_frame in pictures])
    return Player(
        paths={
            "segments": bands(np.logical_or.reduceat(in_segment, starts)),
            "unassessed": bands(unassessed),
            "scores": steps(timeline.scores),
            "smoothed": steps(timeline.smoothed),
            "threshold": f"M0 {HEIGHT * (1 - timeline.threshold):.1f}H{WIDTH}" * (timeline.threshold > 0),
        },
        ticks=[clock(timeline.seconds[0] + seconds) for seconds in np.linspace(0, duration, TICKS)],
        stops=[(frame, float(edges[timeline.place(frame) :][:2].mean()), pictures[frame]) for frame in frames],
        first=frames.index(best[0]) if best else 0,
    )
