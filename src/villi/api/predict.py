"""`predict`: the class and the probabilities of each image, and of each patient."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from villi.api.models import Inputs, Saved, listed, model_key, numbered_inputs, opened
from villi.api.results import Result
from villi.arrays import Region
from villi.data.dataset import DEFAULT_LAYOUT, Layout, Row
from villi.data.masks import read_region
from villi.data.outputs import as_json, check_suffix, inputs_of, output_file, write_csv
from villi.errors import VilliError, refuse
from villi.jobs import worker_count
from villi.journal import Journal
from villi.model.judging import Judgement, judge
from villi.model.model import Model
from villi.report.predictions import PredictionReport
from villi.study.key_frames import key_frame_maps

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
    """Classify images and videos, folders or tables of them, and their patients.

    `out` names a .csv or .json file to write, or an .html page that shows each patient's key frames with their maps.

    `ignore` is a mask of what to leave out of every whole frame.
    An image that is unlike anything in training, or has too little usable tissue, is "not assessed". One that
    cannot be read is listed in `failures`, and the rest are finished.
    """
    worker_count(jobs)
    loaded, path = opened(model, layout), None if out is None else Path(out)
    rows, files = listed(inputs, layout, loaded)
    rows = numbered_inputs(rows) if anonymous else rows
    if path is not None:
        check_suffix(path, (".csv", ".json", ".html"))
    files += inputs_of([], model, ignore)
    left_out = None if ignore is None else read_region(ignore)
    with nullcontext() if path is None else output_file(path, "predict", files, overwrite) as output:
        journal = output.journal if output and len(rows) >= FEWEST_JOURNALLED else None
        results = dict(_judged(loaded, rows, left_out, journal, jobs, "Predicting" if progress else None))
        done = {place: found for place, found in sorted(results.items()) if isinstance(found, Judgement)}
        failures = [str(results[place]) for place in sorted(results.keys() - done)]
        for mask in {str(row.mask) for row in rows if row.mask} if anonymous and failures else ():
            failures = [failure.replace(mask, "its mask") for failure in failures]
        if not done:
            refuse(failures)
        report = PredictionReport(loaded, [rows[place] for place in done], list(done.values()), failures, path)
        if output:
            _write(report, output.draft, left_out, jobs)
    return Predictions(report)


def _write(report: PredictionReport, draft: Path, ignore: Region | None, jobs: int | None) -> None:
    match draft.suffix.lower():
        case ".csv":
            write_csv(draft, *report.sheet())
        case ".json":
            draft.write_text(as_json(report.facts()), encoding="utf-8")
        case _:
            pictured = key_frame_maps(report.model, report.key_frames(), ignore, jobs)
            draft.write_text(report.document(pictured).html(), encoding="utf-8")


def _judged(
    model: Model,
    rows: Sequence[Row],
    ignore: Region | None,
    journal: Journal | None,
    jobs: int | None,
    title: str | None,
) -> Iterator[tuple[int, Judgement | VilliError]]:
    """Each row's place with its judgement, or with the reason that it has none."""
    waiting, keys = list(range(len(rows))), []
    if journal is not None:
        basis = model_key(model, ignore)
        keys = [row.key(basis) for row in rows]
        finished = journal.finished()
        yield from (
            (place, Judgement.from_bytes(journal.recall(key))) for place, key in enumerate(keys) if key in finished
        )
        waiting = [place for place, key in enumerate(keys) if key not in finished]
    found = judge(model, [rows[place] for place in waiting], ignore=ignore, jobs=jobs, title=title)
    for place, judgement in zip(waiting, found, strict=True):
        if journal is not None and isinstance(judgement, Judgement):
            journal.record(keys[place], judgement.to_bytes())
        yield place, judgement
