"""Keep BLAS to one thread while work runs: on a patch's small matrices, its threads only wait for each other."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any


class _Blas:
    """It has one setting for the whole process, so the last of concurrent callers restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.before: dict[Any, int] = {}  # each library's threads

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        with self.lock:
            if not self.callers:
                self.before = {library: library.num_threads for library in _libraries(len(sys.modules))}
            self.callers += 1
        try:
            self.in_this_thread()
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if not self.callers:
                    self._set(self.before)

    def in_this_thread(self) -> None:
        """Some builds, such as MKL, have a setting for each thread."""
        with self.lock:
            self._set(dict.fromkeys(self.before, 1))

    @staticmethod
    def _set(threads: dict[Any, int]) -> None:
        """threadpoolctl heeds only the thread that set OpenBLAS first, unless that one's hold is cleared."""
        from threadpoolctl import OpenBLASController

        OpenBLASController.clear_controlling_thread(force=True)
        for library, count in threads.items():
            library.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()


blas = _Blas()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Looking for them takes a millisecond, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
