"""Run one task over many items on all cores, in order and in bounded memory, showing progress.

joblib's `Parallel` would run ahead of a slow consumer without limit, and polls for results, which slows short calls.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from villi.cluster import cluster_submitter, cluster_threads
from villi.errors import VilliError
from villi.jobs.blas import blas
from villi.jobs.progress import with_progress

type Done = tuple[list[Any], float]  # a batch's results, and the seconds that they took

BATCH_SECONDS = 0.25  # long beside handing a batch over, and short beside the wait for Ctrl-C or a progress bar
LARGEST_BATCH = 16  # for tasks whose results may be large
BATCHES_PER_WORKER = 2  # of what remains, so that the workers finish together
AHEAD = 3  # batches that wait for each worker, so that one slow batch idles no other


def worker_count(jobs: int | None) -> int:
    """Threads to use. None means all the cores that a container allows; negatives count back, as in scikit-learn."""
    if jobs == 0:
        raise VilliError("the number of jobs cannot be 0; give 1 or more, or leave it out to use all cores")
    if jobs is not None and jobs > 0:
        return jobs
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + (jobs or -1))


def run[Item, Result](
    task: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    title: str | None = None,
    portable: bool = False,
) -> Iterator[Result]:
    """Yield `task(item)` for each item, in order. With a title, long work shows a bar on stderr.

    Only a few batches run ahead of the consumer, so `items` may be a stream of any length. A `portable` task
    can be pickled with its items, and runs on the cluster if one is in use.
    """
    largest = LARGEST_BATCH if isinstance(items, Sized) else 1
    return run_batches(partial(_each, task), items, largest, jobs=jobs, title=title, portable=portable)


def run_batches[Item, Result](
    task: Callable[[list[Item]], list[Result]],
    items: Iterable[Item],
    largest: int,
    *,
    jobs: int | None = None,
    title: str | None = None,
    portable: bool = False,
) -> Iterator[Result]:
    """As `run`, for a task that takes up to `largest` items at once. How many must not change their results."""
    total = len(items) if isinstance(items, Sized) else None
    remote = cluster_threads() if portable else 0
    workers = remote or min(worker_count(jobs), sys.maxsize if total is None else total)
    timed, batches = partial(_timed, task), _Batches(iter(items), total, largest, workers)
    if remote or workers > 1:
        done = _in_order(cluster_submitter(timed) if remote else _thread_submitter(timed, workers), batches, workers)
    else:
        done = _in_turn(timed, batches)
    results = batches.results(done)
    return results if title is None else with_progress(results, title, total)


def _each[Item, Result](task: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return list(map(task, batch))


def _timed[Item, Result](task: Callable[[list[Item]], list[Result]], batch: list[Item]) -> Done:
    started = time.perf_counter()
    return task(batch), time.perf_counter() - started


class _Batches:
    """Deals out items in batches, whose size follows from how long the last one took."""

    def __init__(self, items: Iterator[Any], total: int | None, largest: int, workers: int) -> None:
        self.items, self.left, self.largest = items, sys.maxsize if total is None else total, largest
        self.parts = BATCHES_PER_WORKER * workers if workers > 1 else 1
        self.size = 1

    def __iter__(self) -> Iterator[list[Any]]:
        while batch := list(islice(self.items, max(1, min(self.size, self.largest, self.left // self.parts)))):
            self.left -= len(batch)
            yield batch

    def results(self, done: Generator[Done]) -> Iterator[Any]:
        with closing(done):
            for results, seconds in done:
                self.size = int(BATCH_SECONDS * len(results) / (seconds + 1e-9))
                yield from results


def _in_turn(task: Callable[[list[Any]], Done], batches: _Batches) -> Generator[Done]:
    with blas.one_thread():
        yield from map(task, batches)


def _in_order(
    submitter: AbstractContextManager[Callable[[list[Any]], Any]], batches: _Batches, workers: int
) -> Generator[Done]:
    pending: deque[Any] = deque()
    with submitter as submit:
        for batch in batches:
            pending.append(submit(batch))
            if len(pending) > AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def _thread_submitter(task: Callable[[list[Any]], Done], workers: int) -> Iterator[Callable[[list[Any]], Any]]:
    with blas.one_thread():
        pool = ThreadPoolExecutor(workers, initializer=blas.in_this_thread)
        try:
            yield lambda batch: pool.submit(task, batch)
        finally:
            pool.shutdown(cancel_futures=True)
