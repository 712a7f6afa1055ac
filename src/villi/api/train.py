"""`train`: fit a model, measure it on held-out patients, and save it."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from villi.api.results import Result
from villi.cluster import on_cluster
from villi.data import overlap
from villi.data.dataset import DEFAULT_LAYOUT, Data, Layout
from villi.data.outputs import inputs_of, output_file
from villi.data.reader import read_dataset
from villi.descriptors.registry import Choice, parse_recipe
from villi.errors import VilliError
from villi.model.file import write_model
from villi.model.model import Model
from villi.report.frames import study_report
from villi.report.training import TrainingReport, performance
from villi.study.cohort import gather
from villi.study.running import run_study
from villi.study.settings import Settings
from villi.study.splits import check_splittable
from villi.training.patch_model import check_field_size, model_of_patches


class Trained(Result[TrainingReport]):
    """A model and its held-out results. It shows itself in a terminal or a notebook."""

    @property
    def model(self) -> Model:
        return self.report.model


def train(
    data: Data,
    method: Choice | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    field_size: float | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    scheduler: str | None = None,
    **options: Any,
) -> Trained:
    """Fit one model on patches, frames or videos, and save it to `out`. Rows whose split is test are only tested.

    For patches that were cut elsewhere, `field_size` says how many pixels across their frames' field of view was.
    `options` are as for `evaluate`, without `repeats`.
    """
    settings, chosen = Settings.of(options, repeats=1, seeds=1, maps=True), method and parse_recipe(method)
    dataset = read_dataset(data, layout, outside=settings.outside)
    check_splittable(dataset, settings)
    check_field_size(field_size)
    path = None if out is None else Path(out)
    inputs = inputs_of(dataset.rows, data, layout.patients, settings.ignore)
    with (
        nullcontext() if path is None else output_file(path, "train", inputs, overwrite) as output,
        on_cluster(scheduler),
    ):
        cohort = gather(dataset, settings)
        cohort = cohort.anonymised() if settings.anonymous else cohort
        recipe = chosen or parse_recipe(cohort.default_method)
        if cohort.kind.frames and (field_size or settings.classifier):
            raise VilliError(
                "--field-size and --classifier are for patches; these are frames, which are learned as maps"
            )
        study = run_study(cohort, [recipe], settings, journal=output.journal if output else None)
        model = study.mapped[0].model() if study.mapped else model_of_patches(study, recipe, settings, field_size)
        report = study_report(study, [recipe], settings)
        model = replace(
            model,
            graded=cohort.dataset.graded,
            synthetic=dataset.synthetic,
            performance=performance(report),
            sketch=overlap.sketch([cohort.facts[row] for row in study.splits.learned]),
        )
        if output:
            write_model(model, output.draft)
    return Trained(TrainingReport(model, path, report))
