"""Time several jobs fairly."""

import time
from collections.abc import Callable, Sequence

from benchmarks.contest import Job, Scaled

ROUNDS = (3, 25)
SECONDS = 2.0  # after the fewest rounds, go on for about this long


def best_times(jobs: Sequence[Job], seconds: float = SECONDS, fewest: int = ROUNDS[0]) -> list[float]:
    """Each job's least processor time. The jobs take turns, so that a slow spell of the machine hits them all."""
    started, rounds = time.perf_counter(), []
    while len(rounds) < fewest or (len(rounds) < ROUNDS[1] and time.perf_counter() - started < seconds):
        rounds.append([seconds_of(job, time.process_time) for job in jobs])
    return [min(times) for times in zip(*rounds, strict=True)]


def seconds_of(job: Job, clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    result = job()
    return (clock() - started) * (result if isinstance(job, Scaled) else 1)
