"""A model of patches, which maps a frame window by window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.data.dataset import Row
from villi.data.names import as_number
from villi.data.pixels import SMALLEST_SIDE
from villi.data.survey import Facts
from villi.descriptors.registry import Recipe
from villi.errors import VilliError
from villi.model.model import Model
from villi.model.predictor import Measured, Predictor
from villi.model.resolution import FIELD_SIZES
from villi.model.windows import Blending, WindowMapper
from villi.study.running import Study
from villi.study.settings import Settings
from villi.study.trials import Trial
from villi.tissue.planes import LARGEST_PATCH


@dataclass(frozen=True)
class Sizes:
    window: int | None  # the side of the patches; None if they are too large to scan with
    field_size: float | None = None  # the diameter of their frames' field of view

    @classmethod
    def of(cls, facts: Sequence[Facts], field_size: float | None = None) -> Sizes:
        side = round(float(np.median([np.sqrt(each.height * each.width) for each in facts])))
        return cls(max(side, SMALLEST_SIDE) if side <= LARGEST_PATCH else None, field_size)


def check_field_size(field_size: float | None) -> None:
    if field_size is not None and not FIELD_SIZES[0] <= field_size <= FIELD_SIZES[1]:
        raise VilliError(f"a field size is from {FIELD_SIZES[0]} to {FIELD_SIZES[1]} px, not {field_size:g}")


def _noted_field_size(rows: Sequence[Row]) -> float | None:
    """`villi patches` notes each patch's in its table."""
    sizes = list(filter(None, (as_number(row.others.get("field_size", "")) for row in rows)))
    return float(np.clip(np.median(sizes), *FIELD_SIZES)) if sizes else None


def patch_model(
    classes: Array, healthy: int | None, predictor: Predictor, sizes: Sizes, blending: Blending | None
) -> Model:
    scans = sizes.window is not None and blending is not None
    mapper = WindowMapper(predictor, sizes.window, sizes.field_size, blending) if scans else None  # type: ignore[arg-type]
    return Model(classes_=classes, healthy=healthy, predictor=predictor, mapper=mapper, field_size=sizes.field_size)


def blending_of(measured: Measured, predictor: Predictor, rows: Indices, probabilities: Matrix) -> Blending | None:
    """From the held-out probabilities of some of the measured rows."""
    if not len(rows):
        return None
    return Blending.fit(probabilities, measured.labels[rows], measured.groups[rows], predictor.prevalence)


def model_of_patches(study: Study, recipe: Recipe, settings: Settings, field_size: float | None) -> Model:
    """Its threshold comes from the study's folds. A given split's test rows set nothing, so there inner folds do."""
    cohort, trial = study.cohort, Trial(study.splits.learned, study.cohort.labels, settings.seed)
    (measured,) = study.features.run(
        lambda recipe, trial, _: study.features.training(recipe, trial), [(recipe, trial, None)]
    )
    if len(study.splits.partitions[0]) > 1:
        rows, probabilities = np.arange(len(measured.labels)), study.comparisons[0].methods[0].outcome.probabilities[0]
    else:
        rows, probabilities = measured.inner_predictions(settings.jobs)
    given = field_size and float(field_size)
    sizes = Sizes.of(cohort.facts, given or cohort.kind.boxed_field_size or _noted_field_size(cohort.rows))
    around = {row.label for row in cohort.rows if row.others.get("outside", "").casefold() == "yes"}
    classes, predictor = cohort.dataset.classes, measured.predictor()
    healthy = classes.index(around.pop() or "") if cohort.healthy is None and len(around) == 1 else cohort.healthy
    return patch_model(
        np.array(classes), healthy, predictor, sizes, blending_of(measured, predictor, rows, probabilities)
    )
