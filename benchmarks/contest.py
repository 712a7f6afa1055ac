"""What a contest between villi and its peers consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from villi.arrays import Image

type Job = Callable[[], object]
type Entrant = Callable[[Sequence[Image]], Job]  # sets up, untimed, and returns the timed work on those patches


class Unavailable(Exception):
    """A peer is not installed. The message says how to get it."""


def peer(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise Unavailable(f"needs {name}: uv sync --all-extras --group benchmark") from None


@dataclass(frozen=True)
class Scaled:
    """A job that does more or less than the contest's work, and returns what to multiply its time by."""

    job: Callable[[], float]

    def __call__(self) -> float:
        return self.job()


@dataclass(frozen=True)
class Contest:
    """The same work, on the same uint8 RGB patches and one thread, by villi and by each peer.

    A peer's name ends in the precision that it computes in.
    """

    name: str
    villi: Entrant
    peers: Mapping[str, Entrant]
    target: float = 2.0  # the ratio to reach against the fastest peer


def grey(patches: Sequence[Image]) -> list[Image]:
    return [np.rint(patch @ [0.299, 0.587, 0.114]).astype(np.uint8) for patch in patches]


def descriptor(name: str, prepare: Callable[[Sequence[Image]], Sequence[Image]] = list) -> Entrant:
    """A method through the public API. Textons are learned before the clock starts."""

    def entrant(patches: Sequence[Image]) -> Job:
        import villi

        images = prepare(patches)
        fitted = villi.descriptor(name, n_jobs=1).fit(images, np.arange(len(images)) % 4)
        return lambda: fitted.transform(images)

    return entrant
