"""Send a job's work on images to a Dask cluster, whose workers read the files themselves."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from villi.errors import VilliError

CONNECT_SECONDS = 10

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(scheduler: str | None = None) -> Iterator[None]:
    """Within the block, portable work goes to that scheduler, or else to the caller's active client, if any."""
    with _connected(scheduler) if scheduler else nullcontext(_active()) as client:
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def cluster_threads() -> int:
    """The threads of the cluster in use, counting one that has no workers yet as one; 0 without a cluster."""
    client = _client.get()
    return 0 if client is None else max(1, sum(client.nthreads().values()))


@contextmanager
def cluster_submitter(task: Callable[[list[Any]], Any]) -> Iterator[Callable[[list[Any]], Any]]:
    """Yield a function that starts `task` on a batch of items, and returns a future of its result."""
    import cloudpickle
    from distributed import KilledWorker

    client = _client.get()
    # Sent once, and as a computation: scattered data would be lost with its worker.
    shared = client.submit(pickle.loads, cloudpickle.dumps(task), pure=False)
    try:
        yield lambda batch: client.submit(_apply, shared, cloudpickle.dumps(batch), pure=False)
    except KilledWorker as error:
        raise VilliError(f"the cluster's workers keep dying, perhaps for lack of memory: {error}") from None


def _apply(task: Callable[[list[Any]], Any], batch: bytes) -> Any:
    """The batch comes as bytes, or Dask would search its items for futures."""
    return task(pickle.loads(batch))


def _active() -> Any:
    if dask := sys.modules.get("distributed"):  # a caller with a client has imported it
        with suppress(ValueError):
            return dask.default_client()
    return None


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise VilliError('a cluster needs the cluster extra: pip install ".[cluster]" in a clone') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VilliError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client
