"""`scale_test`: what a change of scale costs each method."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from villi.api.results import StudyResult, write_report
from villi.data.dataset import DEFAULT_LAYOUT, Layout
from villi.data.outputs import inputs_of, output_folder
from villi.data.reader import read_dataset
from villi.descriptors.registry import Choice, parse_recipes
from villi.report.scale_test import ScaleReport
from villi.study.cohort import gather, with_tissue
from villi.study.scale import plan_scales, run_scales
from villi.study.settings import Settings
from villi.study.splits import check_splittable


def scale_test(
    data: str | Path,
    methods: Choice | Iterable[Choice] | None = None,
    *,
    train_scale: str | float | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    layout: Layout = DEFAULT_LAYOUT,
    **options: Any,
) -> StudyResult[ScaleReport]:
    """Train at each scale and test at every other; without a scale column, at resampled zooms.

    With `train_scale`, also run the paper's matched and mismatched experiments. `options` are as for `evaluate`,
    without `repeats`.
    """
    settings, recipes = Settings.of(options, repeats=1, maps=False), parse_recipes(methods)
    dataset = read_dataset(data, layout)
    if train_scale is not None or dataset.rows[0].scale is None:
        check_splittable(dataset, settings)
    inputs = inputs_of(dataset.rows, data, layout.patients, settings.ignore)
    with nullcontext() if out is None else output_folder(out, "scale-test", inputs, overwrite) as output:
        cohort = with_tissue(gather(dataset, settings), settings)
        cohort = cohort.anonymised() if settings.anonymous else cohort
        plan = plan_scales(cohort, train_scale, settings)
        scores = run_scales(cohort, plan, recipes, settings, output.journal if output else None)
        report = ScaleReport(cohort, plan, recipes, settings, scores)
        if output:
            write_report(report, output.draft)
    return StudyResult(report, "scale-test", inputs)
