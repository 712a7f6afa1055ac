"""Keep finished work on disk until the whole job is done, so that a stopped job can go on."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from villi.errors import VilliError

SAVE_SECONDS = 1.0  # the most work that a kill loses


class Journal:
    """Bytes by key. A key must cover all that its value depends on."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._saved = time.monotonic()
        database.execute("create table if not exists work (key blob primary key, value blob)")

    def finished(self) -> frozenset[bytes]:
        return frozenset(key for (key,) in self._database.execute("select key from work"))

    def recall(self, key: bytes) -> bytes:
        return self._database.execute("select value from work where key = ?", (key,)).fetchone()[0]

    def record(self, key: bytes, value: bytes) -> None:
        self._database.execute("insert or replace into work values (?, ?)", (key, value))
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self._database.commit()
            self._saved = time.monotonic()


@contextmanager
def journal_at(path: Path) -> Iterator[Journal]:
    """A journal whose file lasts until the job succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    keep = False
    try:
        database = sqlite3.connect(path)
        try:
            yield Journal(database)
        except BaseException:
            database.commit()
            keep = database.execute("select 1 from work").fetchone() is not None
            raise
        finally:
            database.close()
    except sqlite3.Error as error:
        raise VilliError(f"cannot keep finished work in {path}: {error}") from None
    finally:
        if not keep:
            path.unlink(missing_ok=True)
