"""Keep arrays that are slow to work out, in one bounded folder that the user can find and clear."""

import os
import shutil
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from villi.arrays import Array

FOLDER_VARIABLE = "VILLI_CACHE"
LIMIT = 8 << 30  # bytes: about 10,000 grids of the default encoder
CHECK_EVERY = 256  # entries written, since a check lists them all
MOST_UNWRITTEN = 6000  # entries, or about 1.5 GB
SUFFIX = ".safetensors"

_written = 0
_unwritten: dict[bytes, Mapping[str, Array]] = {}  # what could not be written, as on a full or read-only disk
_trimming = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("villi", appauthor=False))


def kept(key: bytes, compute: Callable[[], Mapping[str, Array]]) -> Mapping[str, Array]:
    """The arrays under this key, which must cover all that they depend on. A cache that fails only costs time."""
    if (found := _unwritten.get(key) or recall(key)) is None:
        keep(key, found := compute())
    return found


def has(key: bytes) -> bool:
    return key in _unwritten or _path(key).exists()


def recall(key: bytes) -> Mapping[str, Array] | None:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    with suppress(OSError, SafetensorError):
        found = load(_path(key).read_bytes())
        os.utime(_path(key))
        return found
    return None


def keep(key: bytes, arrays: Mapping[str, Array]) -> None:
    from safetensors.numpy import save

    global _written
    draft = _path(uuid.uuid4().bytes)  # named like an entry, so that one left by a kill is trimmed in its turn
    with suppress(OSError):
        draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_bytes(save({name: array.copy() for name, array in arrays.items()}))
        draft.replace(_path(key))
    if not _path(key).exists() and len(_unwritten) < MOST_UNWRITTEN:
        _unwritten[key] = arrays
    with _trimming:
        if _written % CHECK_EVERY == 0:
            _trim()
        _written += 1


def entries() -> list[tuple[float, int, Path]]:
    """When each was last used, its size and its file, the newest first."""
    found = []
    for path in (cache_folder() / "grids").glob(f"*{SUFFIX}"):
        with suppress(OSError):  # another process has just trimmed it
            found.append(((status := path.stat()).st_mtime, status.st_size, path))
    return sorted(found, reverse=True)


def clear() -> None:
    shutil.rmtree(cache_folder() / "grids", ignore_errors=True)


def _trim() -> None:
    total = 0
    for _, size, path in entries():
        if (total := total + size) > LIMIT:
            with suppress(OSError):
                path.unlink()


def _path(key: bytes) -> Path:
    return cache_folder() / "grids" / f"{key.hex()}{SUFFIX}"
