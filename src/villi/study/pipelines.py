"""A caller's own scikit-learn pipeline, from images to classes, on the study's folds."""

from typing import Any

import numpy as np

from villi.arrays import Matrix
from villi.errors import VilliError, located
from villi.jobs import run
from villi.study.cohort import Cohort
from villi.study.estimators import OwnClassifier
from villi.study.heldout import Outcome
from villi.study.metrics import Task
from villi.study.settings import Settings
from villi.study.splits import Fold, Splits


def hold_out_pipeline(
    name: str, pipeline: Any, cohort: Cohort, splits: Splits, task: Task, settings: Settings
) -> Outcome:
    """It gets lists of arrays: patches, or a frame's usable tissue with the rest transparent."""
    if any(row.video or row.annotation for row in cohort.rows):
        raise VilliError(f"{name} takes one label an image; for videos or marked lesions, cut `villi patches` first")

    def read(source: Any) -> Any:
        with located(source):
            return source.read()

    images = list(run(read, cohort.sources, jobs=settings.jobs))

    def tested(fold: Fold) -> Matrix:
        train = [images[row] for row in fold.train]
        labels, groups = task.labels[fold.train], cohort.tuning_groups[fold.train]
        fitted = OwnClassifier.fit(pipeline, train, labels, groups, len(task.classes))
        return fitted.probabilities([images[row] for row in fold.test])

    return Outcome.of_folds(
        name, [[(fold, found := tested(fold), found, np.nan) for fold in folds] for folds in splits.partitions]
    )


def pipeline_name(pipeline: Any) -> str:
    steps = [step for _, step in getattr(pipeline, "steps", [(None, pipeline)])]
    return " | ".join(str(getattr(step, "method", type(step).__name__)) for step in steps) + " (yours)"
