"""`train`: fit a model, measure it on held-out patients, and save it."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from villi.api.results import Result
from villi.data.dataset import DEFAULT_LAYOUT, Layout
from villi.data.outputs import inputs_of, output_file
from villi.data.reader import read_dataset
from villi.descriptors.registry import DEFAULT, Choice, parse_recipe
from villi.model.file import write_model
from villi.model.model import Model
from villi.report.evaluation import EvaluationReport
from villi.report.training import TrainingReport, performance
from villi.scanning.origins import read_origins
from villi.study.cohort import gather
from villi.study.heldout import tasks_of
from villi.study.settings import Settings
from villi.study.splits import check_splittable
from villi.training.plan import check_sizes, plan_scanning
from villi.training.stages import calibrate_maps, learn_images, learn_windows


class Trained(Result[TrainingReport]):
    """A model and its held-out results. It shows itself in a terminal or a notebook."""

    @property
    def model(self) -> Model:
        return self.report.model


def train(
    data: str | Path,
    method: Choice | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    window: int | None = None,
    field_size: float | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    **options: Any,
) -> Trained:
    """Fit one model on a folder or a table, and save it to `out`. Rows whose split is test are only tested.

    From whole frames a second classifier learns windows of `window` pixels, to scan with. For patches that were
    cut elsewhere, `field_size` says how many pixels across their frames' field of view was. `options` are as
    for `evaluate`, without `repeats`.
    """
    settings, recipe = Settings.of(options, repeats=1), parse_recipe(method or DEFAULT)
    dataset = read_dataset(data, layout)
    check_splittable(dataset, settings)
    check_sizes(window, field_size)
    field_size = field_size and float(field_size)
    path = None if out is None else Path(out)
    inputs = inputs_of(dataset.rows, data, layout.patients, settings.ignore)
    with nullcontext() if path is None else output_file(path, "train", inputs, overwrite) as output:
        cohort = gather(dataset, settings)
        cohort = cohort.anonymised() if settings.anonymous else cohort
        origins = read_origins(cohort.rows, cohort.dataset.classes)
        if origins is not None and cohort.dataset.healthy is None:
            cohort = replace(cohort, dataset=replace(cohort.dataset, healthy=origins.outside))
        plan = plan_scanning(cohort, origins, window, field_size)
        images = learn_images(cohort, recipe, settings, output.journal if output else None)
        windows = learn_windows(cohort, images, plan, settings)
        scanning = windows or (images if plan.patches else None)
        reports = {
            name: EvaluationReport(each.cohort, each.splits, [recipe], settings, [each.comparison])
            for name, each in {"images": images, "windows": windows}.items()
            if each
        }
        model = Model(
            classes_=np.array(cohort.dataset.classes),
            predictor=images.predictor,
            frames=cohort.field_size is not None,
            field_size=plan.field_size,
            window=plan.window if scanning else None,
            window_predictor=windows.predictor if windows else None,
            calibration=calibrate_maps(scanning, plan, settings) if scanning else None,
            healthy=tasks_of(cohort)[0].healthy,
            synthetic=dataset.synthetic,
            performance={name: performance(report) for name, report in reports.items()},
        )
        if output:
            write_model(model, output.draft)
    return Trained(TrainingReport(model, path, reports["images"], reports.get("windows")))
