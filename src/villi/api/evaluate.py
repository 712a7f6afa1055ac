"""`evaluate`: how well each method does on images that it has not seen."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from villi.api.models import Saved, opened
from villi.api.results import StudyResult, write_report
from villi.cluster import on_cluster
from villi.data.dataset import DEFAULT_LAYOUT, Data, Layout
from villi.data.feature_files import read_features
from villi.data.outputs import inputs_of, output_folder
from villi.data.reader import read_dataset
from villi.descriptors.method import Method
from villi.descriptors.registry import Choice, parse_recipes
from villi.errors import VilliError
from villi.report.evaluation import EvaluationReport
from villi.report.frames import study_report
from villi.report.validation import validation_report
from villi.study.cohort import gather, with_tissue
from villi.study.comparison import Comparison
from villi.study.estimators import is_estimator
from villi.study.running import run_study
from villi.study.settings import Settings
from villi.study.splits import check_splittable
from villi.study.supplied import Supplied
from villi.study.validation import validate

if TYPE_CHECKING:
    import pandas as pd

BY_HEAD = (
    "videos and marked lesions are learned as maps, which take no classifier; leave it out, or cut `villi patches`"
)


class Evaluation(StudyResult[EvaluationReport]):
    """Held-out results. It shows itself in a terminal or a notebook."""

    def predictions(self) -> pd.DataFrame:
        """One row for every method, run and tested image."""
        import pandas as pd

        header, rows = self.report.predictions(self._comparison())
        return pd.DataFrame(rows, columns=header)

    def patients(self) -> pd.DataFrame:
        """One row a patient, with the label, the verdict and the probabilities."""
        import pandas as pd

        if (sheet := self.report.patients(self._comparison())) is None:
            raise VilliError("the data gives no patients")
        return pd.DataFrame(sheet[1], columns=sheet[0])

    def _comparison(self) -> Comparison:
        if not self.report.comparisons:
            raise VilliError('every frame has the same class, so only maps were tested; see to_dict()["maps"]')
        return self.report.comparisons[0]


def evaluate(
    data: Data,
    methods: Choice | Iterable[Choice] | Any = None,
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
    """Compare methods on a folder, a table or a DataFrame, never testing on a patient that was trained on.

    Among the `methods` may be a scikit-learn pipeline from images to classes, and `classifier` may be a
    scikit-learn classifier of features.
    With `model`, that saved model is tested on the data instead, and its maps on the data's masks.
    `features` are tables of the user's own features, to join the comparison. `by` names a column to break the
    results down by. With `out`, the report is saved there. Images are measured on the Dask `scheduler`, or on
    the active client if there is one. `options` are those of the command: `classifier`, `repeats`, `seeds`,
    `outside`, `sensitivity`, `false_alarms`, `prevalence`, `leave_one_patient_out`, `independent_images`, `ignore`,
    `skip_bad`, `anonymous`, `seed`, `jobs` and `progress`.
    """
    given: list[Any] = (
        [methods] if isinstance(methods, str | Method | type) or is_estimator(methods) else list(methods or [])
    )
    pipelines, named = (
        [each for each in given if is_estimator(each)],
        [each for each in given if not is_estimator(each)],
    )
    settings, recipes = Settings.of(options, maps=False), parse_recipes(named) if named else []
    dataset = read_dataset(data, layout, outside=settings.outside)
    tables = [Path(path) for path in ([features] if isinstance(features, str | Path) else features)]
    if model is None:
        check_splittable(dataset, settings)
    elif given or tables or settings.classifier is not None or settings.leave_one_patient_out:
        raise VilliError("a saved model is tested as it is; leave out the methods, features, classifier and folds")
    elif settings.sensitivity or settings.false_alarms:
        raise VilliError("a saved model is tested at its saved threshold; ask for another when you train it")
    if len({path.name for path in tables}) < len(tables):
        raise VilliError("two tables of features have the same name; rename one, since results go by it")
    inputs = inputs_of(dataset.rows, data, layout.patients, settings.ignore, model, *tables)
    place = nullcontext() if out is None else output_folder(out, "evaluate", inputs, overwrite)
    with place as output, on_cluster(scheduler):
        report: EvaluationReport
        if model is not None:
            loaded = opened(model, layout)
            report = validation_report(validate(loaded, dataset, settings, by), loaded, settings, by)
        else:
            cohort = gather(dataset, settings)
            recipes = recipes if given else parse_recipes(cohort.default_method)
            if pipelines or not all(cohort.is_mapped(recipe, settings) for recipe in recipes):
                cohort = with_tissue(cohort, settings)
            elif settings.classifier is not None:
                raise VilliError(BY_HEAD)
            supplied: dict[Method, Any] = {
                Supplied(path.name): read_features(path, cohort.rows, layout) for path in tables
            }
            cohort = cohort.anonymised() if settings.anonymous else cohort
            study = run_study(
                cohort,
                recipes,
                settings,
                supplied=supplied,
                pipelines=pipelines,
                by=by,
                journal=output.journal if output else None,
            )
            report = study_report(study, recipes, settings, by)
        if output:
            write_report(report, output.draft)
    return Evaluation(report, "evaluate", inputs)
