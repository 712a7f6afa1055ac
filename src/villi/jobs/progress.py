"""Show how far long work has come, on stderr."""

import json
import os
import sys
import time
from collections.abc import Iterator

QUIET_SECONDS = 1.0  # shorter work shows no progress bar
REFRESH_SECONDS = 0.25


def with_progress[Result](results: Iterator[Result], title: str, total: int | None) -> Iterator[Result]:
    return (_with_lines if os.environ.get("VILLI_PROGRESS") == "json" else _with_bar)(results, title, total)


def _with_lines[Result](results: Iterator[Result], title: str, total: int | None) -> Iterator[Result]:
    """For a program that shows the progress itself: lines of JSON on stderr."""

    def tell(done: int) -> float:
        print(json.dumps({"title": title, "done": done, "total": total}), file=sys.stderr, flush=True)
        return time.monotonic()

    told = tell(0)
    for done, result in enumerate(results, 1):
        if done == total or time.monotonic() - told > REFRESH_SECONDS:
            told = tell(done)
        yield result


def _with_bar[Result](results: Iterator[Result], title: str, total: int | None) -> Iterator[Result]:
    started = time.monotonic()
    done = 0
    for done, result in enumerate(results, 1):
        yield result
        if time.monotonic() - started > QUIET_SECONDS and done != total:
            break
    else:
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    console = Console(stderr=True, force_jupyter=False)
    with progress.Progress(
        *columns, console=console, redirect_stdout=False, refresh_per_second=1 / REFRESH_SECONDS
    ) as bar:
        line = bar.add_task(title, total=total, completed=done)
        for result in results:
            bar.advance(line)
            yield result
