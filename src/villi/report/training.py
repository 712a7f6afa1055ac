"""What `train` says about the model that it made, and what other reports say about a saved one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from villi.model.model import Model
from villi.report import comparison_tables as tables
from villi.report.evaluation import EvaluationReport
from villi.report.models import model_facts, prevalence_sentence, weakness
from villi.report.summary import Summary, percent, study_facts

KEPT = (
    "balanced_accuracy",
    "accuracy",
    "auc",
    "sensitivity",
    "specificity",
    "kappa",
    "interval",
    "recall",
    "per_patient",
)


def performance(report: EvaluationReport) -> dict[str, Any]:
    """The held-out figures that travel with a model. They name no file and no patient."""
    general = study_facts(report.cohort, report.splits, report.recipes, report.settings)
    found = {"images": {key: general[key] for key in ("splits", "images", "patients", "independent_images")}}
    for comparison in report.comparisons[:1]:
        own = tables.comparison_facts(comparison)["methods"][comparison.methods[0].name]
        found["images"] |= {key: own[key] for key in KEPT if key in own}
    if report.maps:
        found["maps"] = {key: value for key, value in report.maps.facts().items() if key not in ("methods", "froc")}
    return found


@dataclass(frozen=True, eq=False)
class TrainingReport:
    model: Model
    path: Path | None
    study: EvaluationReport

    def facts(self) -> dict[str, Any]:
        words = {"conclusion": self.summary.conclusion, "notes": self.summary.notes}
        return self.study.facts() | {"out": self.path and str(self.path), "model": model_facts(self.model)} | words

    @cached_property
    def summary(self) -> Summary:
        own = self.study.summary
        return Summary(own.subtitle, [*own.conclusion, *self._conclusion()], [*own.notes, *self._notes()], own.tables)

    def _conclusion(self) -> Iterator[str]:
        model = self.model
        yield from weakness(model)
        if not (self.study.comparisons or self.study.maps):
            yield "The model is untested: label each class in several patients to learn how well it does."
        elif model.mapper is not None and model.healthy is not None:
            basis = "patches" if model.predictor else "frames"
            yield (
                f"A biopsy target needs a probability of {percent(model.threshold)} on the map, "
                f"a threshold set on the {basis} of held-out patients."
                + " The sensitivity and false alarms above are those that it gives."
                * (model.predictor is None)
            )
        yield prevalence_sentence(model)
        if self.path is not None:
            yield f"The model is in {self.path}"

    def _notes(self) -> Iterator[str]:
        model = self.model
        if model.mapper is None:
            yield "The patches are too large, or of too few patients, to scan with; train on their frames."
        elif model.healthy is None:
            yield "No class is named healthy, so `scan` will draw maps but pick no targets; see --healthy."
        if model.mapper is not None and model.field_size is None:
            yield "The images have no field of view, so `scan` takes frames at their own size; see --field-size."
