"""Test a saved model on new data, such as another clinic's, at its saved threshold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from villi.arrays import Indices
from villi.data import overlap
from villi.data.dataset import Dataset, Row
from villi.data.names import is_marsh
from villi.data.outside import with_outside
from villi.descriptors.measure import or_raise
from villi.errors import VilliError, located
from villi.grids.view import PLANE
from villi.jobs import run
from villi.model.judging import Judgement, evidence_of, judge, patient_judgements
from villi.model.model import Model
from villi.scanning.maps import HeatMap
from villi.study.cohort import Cohort, gather
from villi.study.comparison import Comparison, compare, subsets_by
from villi.study.heldout import Outcome
from villi.study.key_frames import IN_A_STUDY, PicturedFrame, key_frame_maps, key_frames
from villi.study.lesions import MapScore, Tally
from villi.study.metrics import Task
from villi.study.recordings import by_picture, is_trusted, small_truth
from villi.study.settings import Settings


@dataclass(frozen=True, eq=False)
class Validation:
    cohort: Cohort
    splits: str
    comparisons: Sequence[Comparison]
    maps: MapScore | None
    judgements: dict[int, Judgement]  # by row
    shared: int  # images that the model was trained on

    def key_frames(self, model: Model, settings: Settings) -> list[PicturedFrame]:
        """Each patient's most suspicious frame. Patches have no maps."""
        of_patient: defaultdict[int, list[tuple[Row, Judgement]]] = defaultdict(list)
        for row, judgement in self.judgements.items():
            if judgement.coverage is not None:
                of_patient[self.cohort.groups[row]].append((self.cohort.rows[row], judgement))
        frames = [frame for own in of_patient.values() for frame in key_frames(model, own, 1)]
        return key_frame_maps(model, frames[:IN_A_STUDY], self.cohort.ignore, settings.jobs)


def validate(model: Model, dataset: Dataset, settings: Settings, by: str | None) -> Validation:
    """Where the data has a split, only its test rows are scored."""
    tested = tuple(row for row in dataset.rows if row.split == "test")
    dataset = _in_classes_of(model, replace(dataset, rows=tested or dataset.rows), settings.outside)
    cohort = gather(dataset, settings, learning=False)
    cohort = cohort.anonymised() if settings.anonymous else cohort
    labels = np.array([model.class_number(row.label or "") for row in cohort.rows])
    pictures = [
        own for own in by_picture(cohort.rows, labels, model.healthy) if is_trusted([cohort.rows[each] for each in own])
    ]
    rows = np.sort([row for own in pictures for row in (own[:1] if cohort.rows[own[0]].annotation else own)]).astype(
        np.intp
    )
    found = judge(
        model,
        [cohort.rows[row] for row in rows],
        ignore=cohort.ignore,
        jobs=settings.jobs,
        title=settings.title("Predicting"),
    )
    judgements = dict(zip(rows.tolist(), map(or_raise, found), strict=True))
    if not any(np.isfinite(each.probabilities).all() for each in judgements.values()):
        raise VilliError(f"{cohort.dataset.path}: no image shows enough usable tissue to judge")

    classes, subsets = tuple(model.labels), subsets_by(cohort, by, settings.anonymous)
    task = Task(f"{len(classes)} classes", classes, labels, model.healthy, model.graded or all(map(is_marsh, classes)))
    outcome = _outcome(model, cohort, judgements)
    comparisons = [compare(cohort, task, rows, [outcome], settings, subsets)]
    if (screening := task.against_the_rest()) and model.healthy is not None:
        comparisons.append(compare(cohort, screening, rows, [outcome.healthy_or_not(model.healthy)], settings, subsets))
    return Validation(
        cohort,
        "a saved model, tested on " + ("the test rows" if tested else "all of them"),
        comparisons,
        _maps(model, cohort, pictures, labels, settings),
        judgements,
        0 if model.sketch is None else overlap.shared(model.sketch, cohort.facts),
    )


def _in_classes_of(model: Model, dataset: Dataset, outside: str | None) -> Dataset:
    """A model that finds lesions is never told where they are. Around them is its own healthy class."""
    with located(dataset.path):
        spelled = {
            label: model.labels[model.class_number(label)] for label in [*dataset.classes, *filter(None, [outside])]
        }
    healthy = None if model.healthy is None else model.labels[model.healthy]
    rows = tuple(replace(row, label=spelled[row.label or ""]) for row in dataset.rows)
    dataset = replace(
        dataset, rows=rows, classes=tuple(model.labels), healthy=healthy, synthetic=dataset.synthetic or model.synthetic
    )
    dataset = replace(dataset, outside=dataset.outside and spelled.get(dataset.outside))
    finds_lesions = model.predictor is None and not model.regions
    if healthy is None or model.mapper is None or model.regions:
        return replace(
            dataset, rows=tuple(replace(row, annotation=finds_lesions and bool(row.mask or row.box)) for row in rows)
        )
    lesions = finds_lesions and any(row.mask or row.box for row in rows if row.label != healthy)
    return with_outside(dataset, spelled[outside] if outside else healthy if lesions else None)


def _outcome(model: Model, cohort: Cohort, judgements: dict[int, Judgement]) -> Outcome:
    """A frame that is not assessed is indeterminate. An unfamiliar patch is scored by its guess, as in training."""
    own = list(judgements.values())
    probabilities, scores = (np.array([[getattr(each, name) for each in own]]) for name in ("probabilities", "scores"))
    assessed = np.array([[each.assessed or each.is_guess for each in own]])
    patients = None
    if model.patient is not None and cohort.has_patients:
        names = [cohort.rows[row].patient or "" for row in judgements]
        pooled = patient_judgements(model, names, own)
        patients = np.nan_to_num([[pooled[name] for name in names]], nan=1 / len(model.classes_))
    folds, unknown = np.full(assessed.shape, "test"), np.full(assessed.shape, np.nan)
    return Outcome(
        model.name,
        probabilities,
        scores,
        folds,
        unknown,
        patients=patients,
        assessed=assessed & np.isfinite(scores).all(axis=2),
    )


def _maps(
    model: Model, cohort: Cohort, pictures: Sequence[list[int]], labels: Indices, settings: Settings
) -> MapScore | None:
    """Over the frames whose truth is known: the healthy ones, and those whose lesions are marked."""
    rows, healthy = cohort.rows, model.healthy
    if model.mapper is None or healthy is None or not any(row.annotation or row.mask for row in rows):
        return None
    known = [
        own
        for own in pictures
        if not rows[own[0]].video and all(rows[row].mask or rows[row].box or labels[row] == healthy for row in own)
    ]

    def tally(own: list[int]) -> Tally:
        with located(rows[own[0]]):
            found = HeatMap(evidence_of(model, rows[own[0]].picture(), cohort.ignore), model)
        truth = small_truth(
            [rows[row] for row in own], model.labels, model.labels[healthy], found.evidence.placement.shape
        )
        return Tally.of(found, np.full((PLANE, PLANE), healthy) if truth is None else truth)

    tallies = list(run(tally, known, jobs=settings.jobs, title=settings.title("Comparing maps with masks")))
    if not any(each.lesions for each in tallies):
        return None
    threshold = model.mapper.pooling(healthy).threshold
    return MapScore(model.name, tallies, [threshold] * len(tallies), cohort.groups[[own[0] for own in known]])
