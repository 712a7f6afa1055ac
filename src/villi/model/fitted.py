"""A fitted model: what it holds, and how its verdicts on places, frames and patients follow from each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.data.names import find_class
from villi.descriptors.extractor import Extractor
from villi.descriptors.registry import Recipe, recipe_name
from villi.errors import VilliError
from villi.model.calibration import probability
from villi.model.evidence import Evidence, Mapper
from villi.model.patients import patient_probabilities
from villi.model.pooling import Pooling, pooled
from villi.model.predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fitted:
    """A model of patches has a predictor, and maps frames window by window. A model of frames has only a mapper."""

    classes_: Array  # as scikit-learn names them; the columns of `predict_proba`
    predictor: Predictor | None = None
    mapper: Mapper | None = None
    patient: Pooling | None = None  # from frames to a video or a patient, where that was learned
    healthy: int | None = None
    graded: bool = False  # the classes are ordered
    frames: bool = False  # it learned from whole frames
    regions: bool = False  # it learned to classify masked regions of them
    field_size: float | None = None  # the working resolution of a predictor: pixels across the field of view
    synthetic: bool = False
    performance: Mapping[str, Any] = field(default_factory=dict)  # on held-out patients
    sketch: Array | None = None  # tells images that it was trained on, and holds nothing of any one

    def __repr__(self) -> str:
        return f"<villi model: {self.name}, for {', '.join(self.labels)}{' (synthetic)' * self.synthetic}>"

    @property
    def extractors(self) -> tuple[Extractor, ...]:
        return (self.predictor or self.scanner).extractors

    @property
    def recipe(self) -> Recipe:
        return tuple(extractor.method for extractor in self.extractors)

    @property
    def name(self) -> str:
        return recipe_name(self.recipe)

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.classes_.tolist()]

    @property
    def scanner(self) -> Mapper:
        if self.mapper is None:
            raise VilliError(
                "this model was not validated on windows, so it cannot scan; "
                "make one with `villi train`, from the frames or patches of several patients"
            )
        return self.mapper

    @property
    def threshold(self) -> float:
        """The probability of disease that a lesion must reach on a map. NaN for a model that picks no targets."""
        if self.mapper is None or self.healthy is None:
            return math.nan
        return probability(self.mapper.pooling(self.healthy).threshold)

    @property
    def prevalence(self) -> Vector:
        """How common the probabilities of patches take each class to be."""
        return self.predictor.prevalence if self.predictor else np.full(len(self.classes_), 1 / len(self.classes_))

    def class_number(self, label: str) -> int:
        """The column of the class that a label names, in any of its spellings."""
        if (found := find_class(label, self.labels)) is None:
            raise VilliError(f"the model has no class {label!r}; its classes are {', '.join(self.labels)}")
        return self.labels.index(found)

    def frame_scores(self, evidence: Evidence) -> Vector:
        return evidence.whole(self.healthy, self.scanner.pooling(self.healthy).share)

    def frame_probabilities(self, scores: Array) -> Array:
        """From … × classes `frame_scores`."""
        return self.scanner.pooling(self.healthy).probabilities(scores, self.healthy)

    def region_probabilities(self, scores: Vector) -> Vector:
        """From the mean scores over a region."""
        return self.scanner.pooling(None).probabilities(scores, None)

    def patient_probabilities(self, parts: Matrix) -> Vector:
        """From the `parts` of the judgements on a video or a patient's images. NaN without any."""
        if not len(parts):
            return np.full(len(self.classes_), np.nan)
        if self.patient is None:
            return patient_probabilities(parts, np.zeros(len(parts), np.intp), self.healthy)[0]
        return self.patient.probabilities(pooled(parts, self.healthy, self.patient.share), self.healthy)
