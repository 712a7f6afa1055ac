"""The report of a saved model on new data: that of an evaluation, and how its maps agree with masks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from villi.model.model import Model
from villi.report.document import Section
from villi.report.evaluation import EvaluationReport
from villi.report.models import NOT_ASSESSED, model_facts
from villi.report.summary import Summary, percent
from villi.report.tables import Column, Table
from villi.scanning.accuracy import MapAccuracy
from villi.study.comparison import Comparison

MAP_FIGURES = {
    "pixel_auc": "Pixel AUC, of the assessed pixels",
    "pixel_auc_whole_field": "Pixel AUC, if pixels that are not assessed rank lowest",
    "assessed": "Share of the field of view that is assessed",
    "lesion_assessed": "Share of the lesions' area that is assessed",
    "lesions_with_a_target": "Share of the frames with a lesion that get a target",
    "hit_rate": "Share of those whose first target is in the lesion",
    "peak_hit_rate": "Share of the frames with a lesion whose highest point is in it",
    "false_targets_per_frame": "Targets outside the lesions, per frame",
    "false_targets_per_healthy_frame": "Targets per healthy frame",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidationReport(EvaluationReport):
    kind = "Saved model's"
    two_classes = "counting any other class as diseased"

    model: Model
    unfamiliar: int  # images that are scored here, though `predict` would not assess them
    maps: MapAccuracy | None

    def facts(self) -> dict[str, Any]:
        facts, maps = super().facts(), self.maps and self.maps.figures()
        if maps:
            facts["methods"][self.model.name] |= {key: maps[key] for key in ("pixel_auc", "hit_rate")}
        return facts | {"model": model_facts(self.model), "unfamiliar": self.unfamiliar, "maps": maps}

    @cached_property
    def summary(self) -> Summary:
        own = super().summary
        return replace(own, notes=[*self._notes(), *own.notes], tables=[*own.tables, *self._map_tables()])

    def _conclusion(self) -> Iterator[str]:
        match self.model.performance:
            case {"images": {"digest": self.cohort.digest, "balanced_accuracy": float(honest)}}:
                yield (
                    "These are the very images that the model was trained on, so the figures here say nothing about "
                    f"new patients. On held-out patients its balanced accuracy was {percent(honest)}."
                )
        if self.maps is not None:
            found = self.maps.figures()
            yield (
                f"The maps reach a pixel AUC of {found['pixel_auc']:.3f}. Of {self.maps.lesion_frames:,} frames with a "
                f"lesion, {self.maps.targeted:,} get a target, and in {self.maps.hits:,} the first is in the lesion."
            )
        if len(set(self.comparisons[0].labels)) > 1:
            yield from super()._conclusion()
        else:
            right = percent(self.comparisons[0].methods[0].images["accuracy"].value)
            yield f"The images are all of one class, and {self.model.name} names it for {right} of them."

    def _notes(self) -> Iterator[str]:
        yield "A model names no patients, so villi cannot check that it has not seen these."
        if self.unfamiliar:
            yield (
                f"{self.unfamiliar:,} of the images are unlike those in training. They are scored here, "
                f"but `predict` shows them as {NOT_ASSESSED}."
            )
        if count := len(self.cohort.rows) - len(self.comparisons[0].tested):
            yield f"{count:,} of the images show too little usable tissue, and are left out."

    def _map_tables(self) -> list[Table]:
        if self.maps is None:
            return []
        found = self.maps.figures()
        rows = [(words, found[key]) for key, words in MAP_FIGURES.items()]
        title = f"Maps and targets against the masks of {self.maps.frames:,} frames"
        return [Table("maps", title, [Column("Figure"), Column("Value", ".3f")], rows)]

    def _sections(self, comparison: Comparison, prefix: str) -> Iterator[Section]:
        if self.maps is not None and not prefix:
            yield Section("Maps and targets", tables=self._map_tables())
        yield from super()._sections(comparison, prefix)
