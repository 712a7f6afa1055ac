"""`evaluate`: how well each method does on images that it has not seen."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from villi.api.models import Saved, opened
from villi.api.results import StudyResult, write_report
from villi.api.validate import validate
from villi.cluster import on_cluster
from villi.data.dataset import DEFAULT_LAYOUT, Layout
from villi.data.feature_files import read_features
from villi.data.outputs import inputs_of, output_folder
from villi.data.reader import read_dataset
from villi.descriptors.method import Method
from villi.descriptors.registry import Choice, parse_recipes
from villi.errors import VilliError
from villi.report.evaluation import EvaluationReport
from villi.study.cohort import gather
from villi.study.comparison import compare, subsets_by
from villi.study.heldout import hold_out
from villi.study.settings import Settings
from villi.study.splits import check_splittable, choose_splits
from villi.study.supplied import Supplied

if TYPE_CHECKING:
    import pandas as pd


class Evaluation(StudyResult[EvaluationReport]):
    """Held-out results. It shows itself in a terminal or a notebook."""

    def predictions(self) -> pd.DataFrame:
        """One row for every method, run and tested image."""
        import pandas as pd

        header, rows = self.report.predictions(self.report.comparisons[0])
        return pd.DataFrame(rows, columns=header)


def evaluate(
    data: str | Path,
    methods: Choice | Iterable[Choice] | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    model: Saved | None = None,
    features: Sequence[str | Path] = (),
    by: str | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    scheduler: str | None = None,
    **options: Any,
) -> Evaluation:
    """Compare methods on a folder or a table, never testing on a patient that was trained on.

    With `model`, that saved model is tested on the data instead, and its maps on the data's masks.
    `features` are tables of the user's own features, to join the comparison. `by` names a column to break the
    results down by. With `out`, the report is saved there. Images are measured on the Dask `scheduler`, or on
    the active client if there is one. `options` are those of the command: `classifier`, `repeats`, `seeds`,
    `leave_one_patient_out`, `independent_images`, `ignore`, `skip_bad`, `anonymous`, `seed`, `jobs` and `progress`.
    """
    settings, recipes = Settings.of(options), parse_recipes(methods)
    dataset = read_dataset(data, layout)
    tables = [Path(path) for path in ([features] if isinstance(features, str | Path) else features)]
    if model is None:
        check_splittable(dataset, settings)
    elif methods or tables or settings.classifier or settings.leave_one_patient_out:
        raise VilliError("a saved model is tested as it is; leave out the methods, features, classifier and folds")
    if len({path.name for path in tables}) < len(tables):
        raise VilliError("two tables of features have the same name; rename one, since results go by it")
    inputs = inputs_of(dataset.rows, data, layout.patients, settings.ignore, model, *tables)
    place = nullcontext() if out is None else output_folder(out, "evaluate", inputs, overwrite)
    with place as output, on_cluster(scheduler):
        report: EvaluationReport
        if model is not None:
            report = validate(opened(model, layout), dataset, settings, by)
        else:
            cohort = gather(dataset, settings)
            supplied: dict[Method, Any] = {
                Supplied(path.name): read_features(path, cohort.rows, layout) for path in tables
            }
            cohort = cohort.anonymised() if settings.anonymous else cohort
            subsets, splits = subsets_by(cohort, by, settings.anonymous), choose_splits(cohort, settings)
            outcomes = hold_out(
                cohort, splits, recipes, settings, supplied=supplied, journal=output.journal if output else None
            )
            comparisons = [compare(cohort, task, splits.tested, outcomes[task], settings, subsets) for task in outcomes]
            report = EvaluationReport(cohort, splits.description, recipes, settings, comparisons, by)
        if output:
            write_report(report, output.draft)
    return Evaluation(report, "evaluate", inputs)
