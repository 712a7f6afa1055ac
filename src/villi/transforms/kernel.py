"""The one way that a loop is compiled.

Kernels are serial and release the GIL, so that threads can run across images. numba's cache misses edits
in other files: keep a jitted helper in its caller's file, and compose kernels of different files in Python.
Let NumPy allocate the largest arrays: on Linux it asks for huge pages, which are quicker to touch first.
"""

import logging
import math
from collections.abc import Callable, Iterator
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from villi.arrays import Array

PORTION = 1 << 17  # values; as float32, half of a second-level cache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and keep the result on disk where some folder is writable."""
    options = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found nowhere to write
        return cast(Function, numba.njit(**options)(function))


def as_stack(planes: Array, kind: DTypeLike) -> Array:
    """…×H×W as contiguous N×H×W, so that one signature of a kernel serves one plane and many."""
    return np.ascontiguousarray(planes, kind).reshape(math.prod(planes.shape[:-2]), *planes.shape[-2:])


def portions(arrays: Array) -> Iterator[slice]:
    """Slices of the first axis: many small arrays at once, to save calls, and large ones singly, to save memory."""
    step = max(1, PORTION // arrays[0].size)
    return (slice(first, first + step) for first in range(0, len(arrays), step))


@intrinsic  # type: ignore[untyped-decorator]
def set_bits(context: Any, word: Any) -> Any:
    """For kernels: how many bits of an integer are set. It is one instruction, so no cache of it goes stale."""
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


class _Announcer(event.Listener):
    """Logs, once, why a first run is slow. Loading a kernel from disk raises no such event."""

    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("villi").info("Compiling kernels for this processor; later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())

# glibc returns freed memory to the system unless it has seen a block of half that size freed: see M_MMAP_THRESHOLD
# in mallopt(3). Without this untouched block, faulting the same pages in again takes as long as a wavelet transform.
np.empty(30 << 20, np.uint8)
