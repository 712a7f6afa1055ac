"""What `train` says about the model that it made, and what other reports say about a saved one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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
    (own,) = tables.comparison_facts(report.comparisons[0])["methods"].values()
    general = study_facts(report.cohort, report.splits, report.recipes, report.settings)
    general["digest"] = report.cohort.digest
    return {key: general[key] for key in ("splits", "images", "patients", "independent_images", "digest")} | {
        key: own[key] for key in KEPT if key in own
    }


@dataclass(frozen=True, eq=False)
class TrainingReport:
    model: Model
    path: Path | None
    images: EvaluationReport
    windows: EvaluationReport | None  # where the images are not windows themselves

    def facts(self) -> dict[str, Any]:
        words = {"conclusion": self.summary.conclusion, "notes": self.summary.notes}
        return self.images.facts() | {"out": self.path and str(self.path), "model": model_facts(self.model)} | words

    @cached_property
    def summary(self) -> Summary:
        own = self.images.summary
        shown = list(own.tables)
        if self.windows is not None:
            table = tables.ranking_table(self.windows.comparisons[0], "window-", self.windows.unit, self.windows.kind)
            shown.append(replace(table, title=f"Held-out results by window of {self.model.window} px"))
        return Summary(own.subtitle, [*own.conclusion, *self._conclusion()], [*own.notes, *self._notes()], shown)

    def _conclusion(self) -> Iterator[str]:
        model = self.model
        if self.windows is not None:
            found = percent(model.performance["windows"]["balanced_accuracy"])
            yield f"It scans with a second classifier, of {model.window} px windows, which reaches {found}."
        yield from weakness(model, "images" if self.windows is None else "windows")
        if model.calibration is not None and model.healthy is not None:
            basis = "scanned frames" if model.calibration.scanned else "patches"
            yield (
                f"A biopsy target needs a probability of {percent(model.threshold)}, "
                f"a threshold set on the {basis} of held-out patients."
            )
        yield prevalence_sentence(model)
        if self.path is not None:
            yield f"The model is in {self.path}"

    def _notes(self) -> Iterator[str]:
        model = self.model
        if model.calibration is None:
            yield "Too few patients gave windows of each class, so the model cannot scan; try a smaller --window."
        elif model.healthy is None:
            yield "No class is named healthy, so `scan` will draw maps but pick no targets; see --healthy."
        if model.calibration is not None and model.field_size is None:
            yield "The images have no field of view, so `scan` takes frames at their own size; see --field-size."
