"""The one way that a loop is compiled.

Kernels are serial and release the GIL, so that threads can run across images.
Let NumPy allocate the largest arrays: on Linux it asks for huge pages, which are quicker to touch first.
"""

import hashlib
import logging
import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from villi.arrays import Array

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^(?:from|import) (villi\b[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)
PORTION = 1 << 17  # values; as float32, half of a second-level cache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and keep the result on disk where some folder is writable."""
    return _compiled(function)


def in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that neither allocates nor returns an array, so that its slices need no atomic reference counts."""
    return _compiled(function, _nrt=False)


def _compiled[Function: Callable[..., Any]](function: Function, **more: bool) -> Function:
    """A kernel freezes the constants and kernels that it imports, yet numba's cache watches its own file alone.

    So the name that it is cached under ends in a digest of every file of the package that its file rests on.
    """
    options = {"nogil": True, "fastmath": True, "error_model": "numpy", **more}
    try:
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
        return cast(Function, numba.njit(cache=True, **options)(function))
    except OSError, RuntimeError:  # there is no source, or numba found nowhere to write
        return cast(Function, numba.njit(**options)(function))


@cache
def _digest(file: Path) -> str:
    files = [file]
    for each in files:  # which grows
        files += [found for found in _imports(each) if found not in files]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:8]


@cache
def _imports(file: Path) -> list[Path]:
    """The package's files that one imports at its top level. A name that it takes may be a module too."""
    modules = []
    for module, names in IMPORT.findall(file.read_text(encoding="utf-8")):
        place = PACKAGE.parent.joinpath(*module.split("."))
        modules += [place, *(place / name for name in re.findall(r"\w+", names))]
    files = (file for place in modules for file in (place.with_suffix(".py"), place / "__init__.py"))
    return [file for file in files if file.is_file()]


def as_stack(planes: Array, kind: DTypeLike) -> Array:
    """…×H×W as contiguous N×H×W, so that one signature of a kernel serves one plane and many."""
    return np.ascontiguousarray(planes, kind).reshape(math.prod(planes.shape[:-2]), *planes.shape[-2:])


def portions(arrays: Array) -> Iterator[slice]:
    """Slices of the first axis: many small arrays at once, to save calls, and large ones singly, to save memory."""
    step = max(1, PORTION // arrays[0].size)
    return (slice(first, first + step) for first in range(0, len(arrays), step))


@intrinsic  # type: ignore[untyped-decorator]
def set_bits(context: Any, word: Any) -> Any:
    """For kernels: how many bits of an integer are set."""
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
