"""`evaluate --model`: how well a saved model does on new data, such as another clinic's."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from villi.data.dataset import Dataset, Row
from villi.data.masks import read_region
from villi.data.names import is_marsh
from villi.descriptors.measure import or_raise
from villi.errors import VilliError, located
from villi.model.model import Model
from villi.model.predictor import Verdict
from villi.report.validation import ValidationReport
from villi.scanning.accuracy import MapAccuracy, map_accuracy
from villi.scanning.maps import Scanner
from villi.scanning.marked import marked_frames
from villi.study.cohort import Cohort, gather
from villi.study.comparison import Comparison, compare, single_run, subsets_by
from villi.study.metrics import Task
from villi.study.settings import Settings


def validate(model: Model, dataset: Dataset, settings: Settings, by: str | None) -> ValidationReport:
    """Where the data has a split, only its test rows are scored."""
    with located(dataset.path):
        numbers = {label: model.class_number(label) for label in dataset.classes}
    tested = [row for row in dataset.rows if row.split == "test"]
    rows = [
        _without_empty_mask(row) if numbers[row.label or ""] == model.healthy else row for row in tested or dataset.rows
    ]
    cohort = gather(
        replace(dataset, rows=tuple(rows), synthetic=dataset.synthetic or model.synthetic), settings, learning=False
    )
    cohort = cohort.anonymised() if settings.anonymous else cohort
    subsets = subsets_by(cohort, by, settings.anonymous)
    labels = np.array([numbers[row.label or ""] for row in cohort.rows])
    verdicts = list(
        map(
            or_raise,
            model.judge(cohort.rows, ignore=cohort.ignore, jobs=settings.jobs, title=settings.title("Predicting")),
        )
    )
    probabilities = np.concatenate([verdict.probabilities for verdict in verdicts])
    scores = np.concatenate([verdict.scores for verdict in verdicts])
    familiar = np.concatenate([verdict.familiar for verdict in verdicts])
    judged = np.flatnonzero(np.isfinite(probabilities).all(axis=1))
    if not len(judged):
        raise VilliError(f"{cohort.dataset.path}: no image shows enough usable tissue to judge")

    def compared(task: Task, verdict: Verdict) -> Comparison:
        return compare(cohort, task, judged, [single_run(model.name, {"test": (judged, verdict)})], settings, subsets)

    classes, verdict = tuple(model.labels), Verdict(probabilities[judged], scores[judged], familiar[judged])
    task = Task(f"{len(classes)} classes", classes, labels, model.healthy, all(map(is_marsh, classes)))
    comparisons = [compared(task, verdict)]
    if (screening := task.against_the_rest()) and model.healthy is not None:
        comparisons.append(compared(screening, _healthy_or_not(verdict, model.healthy)))
    return ValidationReport(
        cohort,
        "a saved model, tested on " + ("the test rows" if tested else "all of them"),
        [model.predictor.ensemble.recipe],
        settings,
        comparisons,
        by,
        model=model,
        unfamiliar=int(np.count_nonzero(~familiar[judged])),
        maps=_maps(model, cohort, labels.tolist(), settings),
    )


def _healthy_or_not(verdict: Verdict, healthy: int) -> Verdict:
    """An image counts as healthy just where `predict` names that class. It ranks by all the others together."""
    rival = np.delete(verdict.probabilities, healthy, axis=1).max(axis=1)
    pair = np.column_stack([verdict.probabilities[:, healthy], rival])
    scores = np.column_stack([verdict.scores[:, healthy], np.delete(verdict.scores, healthy, axis=1).sum(axis=1)])
    return Verdict(pair / pair.sum(axis=1, keepdims=True), scores, verdict.familiar)


def _maps(model: Model, cohort: Cohort, labels: list[int], settings: Settings) -> MapAccuracy | None:
    """Over the frames whose truth is known in every pixel: the healthy ones, and those whose lesions have masks."""
    if model.calibration is None or model.healthy is None:
        return None
    frames = [
        replace(frame, ignore=cohort.ignore)
        for frame in marked_frames(cohort.rows, labels)
        if all(row.mask or label == model.healthy for row, label in zip(frame.rows, frame.labels, strict=True))
    ]
    if all(set(frame.labels) == {model.healthy} for frame in frames):
        return None
    return map_accuracy(Scanner(model), frames, jobs=settings.jobs, title=settings.title("Scanning"))


def _without_empty_mask(row: Row) -> Row:
    """A healthy frame's mask of lesions marks nothing."""
    with suppress(VilliError):  # a mask that cannot be read is reported with the other faults
        if row.mask is not None and not read_region(row.mask).any():
            return replace(row, mask=None)
    return row
