"""Two threads against two separate processes, which share no interpreter lock."""

import multiprocessing
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

import villi
from benchmarks.images import Images
from benchmarks.timing import best_times, seconds_of
from villi.arrays import Image

SECONDS = 0.25  # of work for each core
TURNS = 9
METHODS = "lbp", "ladder", "paper"  # the quickest, the default, and all the paper's


def section(images: Images, only: str = "") -> str:
    shares = ", ".join(f"`{name}` {_share(name, images.patches(16)):.0%}" for name in METHODS if only in name)
    return f"## Two cores\n\nTwo threads reach this share of two processes' speed: {shares}."


def _share(name: str, patches: list[Image]) -> float:
    one = villi.descriptor(name, n_jobs=1).fit(patches, np.arange(len(patches)) % 4)
    two = copy(one).set_params(n_jobs=2)
    (short,) = best_times([lambda: one.transform(patches)], 0)
    work = patches * max(2, round(SECONDS / short))
    context = multiprocessing.get_context("fork")
    meeting = context.Barrier(3)
    processes = [context.Process(target=_serve, args=(one, work, meeting)) for _ in range(2)]
    for process in processes:
        process.start()
    jobs = [lambda: two.transform(work * 2), lambda: (meeting.wait(), meeting.wait())]
    together, apart = np.transpose([list(map(seconds_of, jobs)) for _ in range(TURNS)])
    for process in processes:
        process.join()
    return float(np.median(apart / together))


def _serve(transformer: Any, work: Sequence[Image], meeting: Any) -> None:
    for _ in range(TURNS):
        meeting.wait()
        transformer.transform(work)
        meeting.wait()
