"""The report of a saved model on new data: the same study as an evaluation, at the saved threshold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from villi.model.model import Model
from villi.report.evaluation import EvaluationReport
from villi.report.map_figures import MapFigures
from villi.report.models import NOT_ASSESSED, UNUSUAL, model_facts
from villi.study.comparison import row_noun
from villi.study.settings import Settings
from villi.study.validation import Validation
from villi.words import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidationReport(EvaluationReport):
    kind = "Saved model's"
    two_classes = "counting any other class as diseased"
    threshold = "at the saved threshold (50% on the reported probability)"

    model: Model
    shared: int = 0  # images that the model was trained on
    unfamiliar: int = 0  # images that are scored here, though `predict` would not assess them
    unusual: int = 0  # frames or videos that are judged with a flag

    def facts(self) -> dict[str, Any]:
        return super().facts() | {
            "model": model_facts(self.model),
            "shared": self.shared,
            "unfamiliar": self.unfamiliar,
            "unusual": self.unusual,
        }

    def _conclusion(self) -> Iterator[str]:
        if self.shared:
            yield f"{self._overlap()}, so this is not a test on new patients, and the figures below flatter it."
        yield from super()._conclusion()

    def _overlap(self) -> str:
        return (
            f"The model was trained on {self.shared:,} of these {counted(len(self.cohort.rows), row_noun(self.cohort))}"
        )

    def _notes(self) -> Iterator[str]:
        yield "a model names no patients, so villi cannot tell if it was trained on other images of the same ones"
        if self.unfamiliar:
            yield (
                f"{self.unfamiliar:,} of the images are unlike those in training. They are scored here, "
                f"but `predict` shows them as {NOT_ASSESSED}"
            )
        if self.unusual:
            yield f"{self.unusual:,} of the {row_noun(self.cohort)}s are {UNUSUAL}"
        yield from super()._notes()

    def _design(self) -> str:
        overlap = f" {self._overlap()}, so the validation was not external." if self.shared else ""
        return f"A saved model ({self.model.name}) was applied as it was, with no refitting or recalibration.{overlap}"


def validation_report(found: Validation, model: Model, settings: Settings, by: str | None) -> ValidationReport:
    judgements = found.judgements.values()
    return ValidationReport(
        found.cohort,
        found.splits,
        [model.recipe],
        settings,
        found.comparisons,
        by,
        MapFigures([found.maps], found.cohort.dataset.synthetic) if found.maps else None,
        key_frames=partial(found.key_frames, model, settings),
        model=model,
        shared=found.shared,
        unfamiliar=sum(each.is_guess for each in judgements),
        unusual=sum(each.unusual and each.assessed for each in judgements),
    )
