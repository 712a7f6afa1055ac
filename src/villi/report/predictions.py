"""A model's predictions as tables, as CSV and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.data.dataset import Box, Row
from villi.model.model import Model
from villi.model.patients import patient_probabilities
from villi.report.models import NOT_ASSESSED, model_facts, prevalence_sentence, weakness
from villi.report.summary import Summary
from villi.report.tables import Cell, Column, Table
from villi.words import counted

NO_TISSUE, UNFAMILIAR = "too little usable tissue", "unlike the training images"
MOST_SHOWN = 40  # rows of a table on a terminal, where a file holds them all


@dataclass(frozen=True, eq=False)
class PredictionReport:
    model: Model
    rows: Sequence[Row]
    probabilities: Matrix  # NaN for an image without usable tissue
    assessed: Array
    failures: Sequence[str]
    path: Path | None

    @cached_property
    def images(self) -> list[dict[str, Any]]:
        return [
            {"image": row.name, "box": row.box and row.box._asdict(), "patient": row.patient}
            | self._verdict(found if assessed else None)
            | {"why_not_assessed": None if assessed else NO_TISSUE if np.isnan(found).any() else UNFAMILIAR}
            for row, found, assessed in zip(self.rows, self.probabilities, self.assessed, strict=True)
        ]

    @cached_property
    def patients(self) -> dict[str, dict[str, Any]]:
        """Each patient's result, from those of their images that were assessed."""
        names = np.array([row.patient or "" for row in self.rows])
        counted = self.assessed & (names != "")
        known, numbers, counts = np.unique(names[counted], return_inverse=True, return_counts=True)
        pooled: Iterable[Vector] = (
            patient_probabilities(self.probabilities[counted], numbers, self.model.healthy) if len(known) else []
        )
        found = dict(zip(known.tolist(), zip(counts.tolist(), pooled, strict=True), strict=True))
        results = {name: found.get(name, (0, None)) for name in names.tolist() if name}
        return {
            name: {"patient": name, "images_assessed": count} | self._verdict(probabilities)
            for name, (count, probabilities) in results.items()
        }

    def facts(self) -> dict[str, Any]:
        return {
            "predictions": self.images,
            "patients": list(self.patients.values()),
            "failures": list(self.failures),
            "model": model_facts(self.model),
            "synthetic": self.model.synthetic,
        }

    def sheet(self) -> tuple[list[str], list[list[object]]]:
        """A header, and a row for each image with its patient's result beside its own."""
        shares = [f"p({label})" for label in self.model.labels]
        boxed, mark = any(row.box for row in self.rows), {"synthetic": "yes"} if self.model.synthetic else {}
        header = ["image", *Box._fields * boxed, "predicted", *shares, "why_not_assessed"]
        header += ["patient", *(f"patient_{name}" for name in ("predicted", *shares))] * bool(self.patients)
        lines = []
        for row, image in zip(self.rows, self.images, strict=True):
            line = [row.name, *(row.box or [None] * 4 * boxed), *self._cells(image), image["why_not_assessed"]]
            if self.patients:
                line += [row.patient, *self._cells(self.patients.get(row.patient or "", {}))]
            lines.append([*line, *mark.values()])
        return [*header, *mark], lines

    @cached_property
    def summary(self) -> Summary:
        model, shown = self.model, MOST_SHOWN if self.path else None
        shares = [Column(label, "percent") for label in model.labels]

        def table(unit: str, results: Sequence[dict[str, Any]]) -> Table:
            rows = [[result[unit], *self._cells(result)] for result in results[:shown]]
            title = f"By {unit}, with probabilities in %" + f" (the first {shown})" * (len(rows) < len(results))
            return Table(f"{unit}s", title, [Column(unit.title()), Column("Predicted"), *shares], rows)

        tables = [table("image", self.images)]
        tables += [table("patient", [*self.patients.values()])] if self.patients else []
        origin = ", trained on synthetic data" * model.synthetic
        subtitle = f"{counted(len(self.rows), 'image')}, by a model of {model.name}{origin}."
        return Summary(subtitle, list(self._conclusion()), list(self._notes()), tables)

    def _conclusion(self) -> Iterator[str]:
        yield from weakness(self.model, "images")
        yield prevalence_sentence(self.model)
        if self.model.field_size is not None:
            yield "A whole frame is judged by most of its tissue, so a small lesion needs `villi scan`."
        if self.path is not None:
            yield f"The predictions are in {self.path}"

    def _notes(self) -> Iterator[str]:
        for reason in UNFAMILIAR, NO_TISSUE:
            if count := sum(image["why_not_assessed"] == reason for image in self.images):
                yield f"{count:,} {NOT_ASSESSED}: {reason}."

    def _verdict(self, probabilities: Vector | None) -> dict[str, Any]:
        if probabilities is None:
            return {"predicted": NOT_ASSESSED, "probabilities": None}
        labels = self.model.labels
        shares = dict(zip(labels, probabilities.tolist(), strict=True))
        return {"predicted": labels[probabilities.argmax()], "probabilities": shares}

    def _cells(self, result: dict[str, Any]) -> list[Cell]:
        shares = result.get("probabilities") or dict.fromkeys(self.model.labels)
        return [result.get("predicted"), *(share and round(share, 6) for share in shares.values())]
