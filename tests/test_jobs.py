import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  (it loads a BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from villi import jobs
from villi.errors import VilliError
from villi.jobs import progress


@pytest.mark.parametrize("workers", [1, 4])
def test_results_keep_their_order(workers):
    def slow_for_some(number):
        time.sleep(0.002 * (number % 7 == 0))
        return number**2

    assert list(jobs.run(slow_for_some, range(200), jobs=workers)) == [number**2 for number in range(200)]


def test_workers_run_at_once():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(jobs.run(lambda _: meeting.wait(), range(3), jobs=3)) == [0, 1, 2]


def test_an_endless_stream_is_read_only_a_little_ahead():
    stream = itertools.count()
    results = jobs.run(str, stream, jobs=2)
    assert list(itertools.islice(results, 5)) == list("01234")
    results.close()
    assert next(stream) < 20


@pytest.mark.parametrize("workers", [1, 2])
def test_quick_items_come_in_large_batches_and_slow_ones_singly(workers, monkeypatch):
    def sizes(batch):
        return [len(batch)] * len(batch)

    assert max(jobs.run_batches(sizes, range(2000), 100, jobs=workers)) == 100
    monkeypatch.setattr(jobs, "BATCH_SECONDS", 0)
    assert set(jobs.run_batches(sizes, range(200), 100, jobs=workers)) == {1}


def test_an_error_stops_the_rest_and_restores_blas():
    before, started = threadpool_info(), []

    def task(number):
        started.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(jobs.run(task, range(10_000), jobs=2))
    assert len(started) < 1000
    assert threadpool_info() == before


@pytest.mark.parametrize("workers", [1, 2])
def test_blas_has_one_thread_in_every_task(workers):
    with threadpool_limits(2):
        for libraries in jobs.run(lambda _: threadpool_info(), range(2), jobs=workers):
            assert {each["num_threads"] for each in libraries if each["user_api"] == "blas"} == {1}


def test_blas_is_restored_when_the_first_of_two_callers_leaves_first():
    with threadpool_limits(2):
        before = threadpool_info()
        first, second = (jobs.run(str, range(2), jobs=1) for _ in range(2))
        next(first)
        with ThreadPoolExecutor(1) as other:
            other.submit(next, second).result()
            first.close()
            assert threadpool_info() != before
            other.submit(second.close).result()
        assert threadpool_info() == before


def test_a_program_can_ask_for_progress_as_json(capsys, monkeypatch):
    monkeypatch.setenv("VILLI_PROGRESS", "json")
    assert list(jobs.run(str, range(5), title="Counting")) == list("01234")
    assert json.loads(capsys.readouterr().err.splitlines()[-1]) == {"title": "Counting", "done": 5, "total": 5}


def test_only_long_work_shows_progress(capsys, monkeypatch):
    list(jobs.run(str, range(5), title="Counting"))
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    assert list(jobs.run(str, range(5), title="Counting")) == list("01234")
    out, err = capsys.readouterr()
    assert not out
    assert "Counting" in err
    assert "5/5" in err


def test_a_container_s_limit_is_heeded(monkeypatch):
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert jobs.worker_count(None) == 1


def test_worker_counts():
    assert jobs.worker_count(-1) == jobs.worker_count(None) >= 1
    with pytest.raises(VilliError, match="cannot be 0"):
        jobs.worker_count(0)
