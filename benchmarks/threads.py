"""Two threads against two separate processes, which share no interpreter lock."""

import multiprocessing
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

import villi
from benchmarks.images import Images
from benchmarks.markdown import figure, table
from benchmarks.timing import best_times, seconds_of
from villi.arrays import Image

SECONDS = 0.25  # of work for each core
TURNS = 15


def section(images: Images, only: str = "") -> str:
    rows = [_row(name, images.patches(16)) for name in [*villi.method_names("all"), "paper"] if only in name]
    return (
        f"## Two cores\n\nPatches of 128×128 a second, held in memory: the median of {TURNS} turns. The last column "
        "is the median of the turns' ratios, and varies by a few points between runs. The aim is 90% of what two "
        "processes reach, which are already running and hand back no features.\n\n"
        + table(["Method", "One thread", "Two threads", "Two processes", "Threads / processes"], rows)
    )


def _row(name: str, patches: list[Image]) -> list[str]:
    one = villi.descriptor(name, n_jobs=1).fit(patches, np.arange(len(patches)) % 4)
    two = copy(one).set_params(n_jobs=2)
    (short,) = best_times([lambda: one.transform(patches)], 0)
    work = patches * max(2, round(SECONDS / short))
    context = multiprocessing.get_context("fork")
    meeting = context.Barrier(3)
    processes = [context.Process(target=_serve, args=(one, work, meeting)) for _ in range(2)]
    for process in processes:
        process.start()
    jobs = [lambda: one.transform(work), lambda: two.transform(work * 2), lambda: (meeting.wait(), meeting.wait())]
    turns = np.array([list(map(seconds_of, jobs)) for _ in range(TURNS)])
    alone, together, apart = np.median(turns, axis=0)
    for process in processes:
        process.join()
    rates = len(work) / alone, 2 * len(work) / together, 2 * len(work) / apart
    return [f"`{name}`", *map(figure, rates), f"{np.median(turns[:, 2] / turns[:, 1]):.0%}"]


def _serve(transformer: Any, work: Sequence[Image], meeting: Any) -> None:
    for _ in range(TURNS):
        meeting.wait()
        transformer.transform(work)
        meeting.wait()
