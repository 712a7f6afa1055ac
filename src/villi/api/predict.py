"""`predict`: the class and the probabilities of each image, and of each patient."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from villi.api.models import Inputs, Saved, listed, model_key, numbered_inputs, opened
from villi.api.results import Result
from villi.arrays import Region, Vector
from villi.data.dataset import DEFAULT_LAYOUT, Layout, Row
from villi.data.outputs import as_json, check_suffix, inputs_of, output_file, write_csv
from villi.errors import VilliError, refuse
from villi.jobs import worker_count
from villi.journal import Journal
from villi.model.frames import ignored
from villi.model.model import Model
from villi.report.predictions import PredictionReport

if TYPE_CHECKING:
    import pandas as pd

FEWEST_JOURNALLED = 100  # fewer images are done again sooner than they are looked up


class Predictions(Result[PredictionReport]):
    """It shows itself in a terminal or a notebook."""

    @property
    def failures(self) -> Sequence[str]:
        return self.report.failures

    def to_frame(self) -> pd.DataFrame:
        """One row an image, with its patient's result beside its own."""
        import pandas as pd

        header, rows = self.report.sheet()
        return pd.DataFrame(rows, columns=header)


def predict(
    model: Saved,
    inputs: Inputs,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    ignore: str | Path | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    anonymous: bool = False,
    jobs: int | None = None,
    progress: bool = True,
) -> Predictions:
    """Classify images, folders of them, or the rows of tables. `out` names a .csv or .json file to write.

    `ignore` is a mask of what to leave out of every whole frame.
    An image that is unlike anything in training, or has too little usable tissue, is "not assessed". One that
    cannot be read is listed in `failures`, and the rest are finished.
    """
    worker_count(jobs)
    loaded, path = opened(model, layout), None if out is None else Path(out)
    rows, files = listed(inputs, layout)
    rows = numbered_inputs(rows) if anonymous else rows
    if path is not None:
        check_suffix(path, (".csv", ".json"))
    files += inputs_of([], model, ignore)
    with nullcontext() if path is None else output_file(path, "predict", files, overwrite) as output:
        journal = output.journal if output and len(rows) >= FEWEST_JOURNALLED else None
        results = dict(_judged(loaded, rows, ignored(ignore), journal, jobs, "Predicting" if progress else None))
        done = [place for place in range(len(rows)) if not isinstance(results[place], VilliError)]
        failures = [str(results[place]) for place in sorted(results.keys() - done)]
        for mask in {str(row.mask) for row in rows if row.mask} if anonymous and failures else ():
            failures = [failure.replace(mask, "its mask") for failure in failures]
        if not done:
            refuse(failures)
        found = np.array([results[place] for place in done])
        report = PredictionReport(
            loaded, [rows[place] for place in done], found[:, 1:], found[:, 0] > 0, failures, path
        )
        if output and output.draft.suffix.lower() == ".csv":
            write_csv(output.draft, *report.sheet())
        elif output:
            output.draft.write_text(as_json(report.facts()), encoding="utf-8")
    return Predictions(report)


def _judged(
    model: Model,
    rows: Sequence[Row],
    ignore: Region | None,
    journal: Journal | None,
    jobs: int | None,
    title: str | None,
) -> Iterator[tuple[int, Vector | VilliError]]:
    """Each row's place with whether it is familiar and its probabilities, or with the reason that it has none."""
    waiting, keys = list(range(len(rows))), []
    if journal is not None:
        basis = model_key(model, ignore)
        keys = [row.key(basis) for row in rows]
        finished = journal.finished()
        yield from ((place, np.frombuffer(journal.recall(key))) for place, key in enumerate(keys) if key in finished)
        waiting = [place for place, key in enumerate(keys) if key not in finished]
    verdicts = model.judge([rows[place] for place in waiting], ignore=ignore, jobs=jobs, title=title)
    for place, verdict in zip(waiting, verdicts, strict=True):
        if isinstance(verdict, VilliError):
            yield place, verdict
            continue
        found = np.append(verdict.familiar, verdict.probabilities).astype(np.float64)
        if journal is not None:
            journal.record(keys[place], found.tobytes())
        yield place, found
