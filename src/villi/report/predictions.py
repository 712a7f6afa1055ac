"""A model's predictions as tables, as CSV and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Vector
from villi.data.dataset import Box, Row
from villi.model.judging import Judgement
from villi.model.model import Model
from villi.report.document import Document, Section
from villi.report.key_frames import key_frame_section
from villi.report.models import NOT_ASSESSED, UNUSUAL, model_facts, model_provenance, prevalence_sentence, weakness
from villi.report.summary import Summary
from villi.report.tables import Cell, Column, Table
from villi.study.key_frames import KeyFrame, PicturedFrame, key_frames
from villi.words import counted

NO_TISSUE, UNFAMILIAR = "too little usable tissue", "unlike the training images"
MOST_SHOWN = 40  # rows of a table on a terminal, where a file holds them all


@dataclass(frozen=True, eq=False)
class PredictionReport:
    model: Model
    rows: Sequence[Row]
    judgements: Sequence[Judgement]
    failures: Sequence[str]
    path: Path | None

    @cached_property
    def images(self) -> list[dict[str, Any]]:
        return [
            {"image": row.name, "box": row.box and row.box._asdict(), "patient": row.patient}
            | self._verdict(found.probabilities if found.assessed else None)
            | {
                "why_not_assessed": None
                if found.assessed
                else NO_TISSUE
                if np.isnan(found.probabilities).any()
                else UNFAMILIAR
            }
            | {"unusual": found.unusual and found.assessed}
            for row, found in zip(self.rows, self.judgements, strict=True)
        ]

    @cached_property
    def patients(self) -> dict[str, dict[str, Any]]:
        """Each patient's result, from those of their images and frames that were assessed."""
        results = {}
        for name, own in self._by_patient.items():
            parts = np.vstack([found.parts for _, found in own])
            seconds = [found.usable_seconds for _, found in own if found.usable_seconds is not None]
            shares = [found.coverage for _, found in own if found.assessed and found.coverage is not None]
            results[name] = (
                {"patient": name, "images_assessed": len(parts)}
                | self._verdict(self.model.patient_probabilities(parts) if len(parts) else None)
                | {
                    "usable_seconds": sum(seconds) if seconds else None,
                    "usable_share": np.mean(shares) if shares else None,
                }
                | {"key_frames": [each.facts() for each in self._key_frames[name]]}
            )
        return results

    def key_frames(self) -> list[KeyFrame]:
        """Patient by patient; without patients, the most suspicious of all."""
        if not self._key_frames:
            return key_frames(self.model, list(zip(self.rows, self.judgements, strict=True)), MOST_SHOWN)
        return [frame for own in self._key_frames.values() for frame in own]

    def document(self, pictured: Sequence[PicturedFrame]) -> Document:
        own = self.summary
        sections = [*filter(None, [key_frame_section(pictured)]), Section("Results", tables=self._tables(None)[::-1])]
        notes = [*own.notes, *(f"Failed: {failure}" for failure in self.failures)]
        return Document(
            "Predictions",
            own.subtitle,
            own.conclusion[:-1],
            notes,
            sections,
            model_provenance(self.model),
            self.model.synthetic,
        )

    @cached_property
    def _by_patient(self) -> dict[str, list[tuple[Row, Judgement]]]:
        """Where no patient is given, a video is its own."""
        found = defaultdict(list)
        for row, judgement in zip(self.rows, self.judgements, strict=True):
            if row.patient or row.video:
                found[row.patient or row.name].append((row, judgement))
        return found

    @cached_property
    def _key_frames(self) -> dict[str, list[KeyFrame]]:
        return {name: key_frames(self.model, own) for name, own in self._by_patient.items()}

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
        flagged, lines = any(image["unusual"] for image in self.images), []
        for row, image in zip(self.rows, self.images, strict=True):
            line = [row.name, *(row.box or [None] * 4 * boxed), *self._cells(image), image["why_not_assessed"]]
            if self.patients:
                line += [row.patient, *self._cells(self.patients.get(row.patient or row.name, {}))]
            lines.append([*line, *["yes" * image["unusual"]] * flagged, *mark.values()])
        return [*header, *["far_from_training"] * flagged, *mark], lines

    @cached_property
    def summary(self) -> Summary:
        model, videos = self.model, sum(row.video for row in self.rows)
        counts = [
            counted(count, noun) for count, noun in [(len(self.rows) - videos, "image"), (videos, "video")] if count
        ]
        subtitle = (
            f"{' and '.join(counts)}, by a model of {model.name}{', trained on synthetic data' * model.synthetic}."
        )
        tables = self._tables(MOST_SHOWN if self.path else None)
        return Summary(subtitle, list(self._conclusion()), list(self._notes()), tables)

    def _tables(self, shown: int | None) -> list[Table]:
        shares = [Column(label, "percent") for label in self.model.labels]
        seen = [Column("Frames", "d"), Column("Usable, s", ".1f"), Column("Usable tissue, %", "percent")]

        def table(unit: str, results: Sequence[dict[str, Any]]) -> Table:
            extras = ("images_assessed", "usable_seconds", "usable_share")
            rows = [[result[unit], *self._cells(result), *map(result.get, extras)] for result in results[:shown]]
            title = f"By {unit}, with probabilities in %" + f" (the first {shown})" * (len(rows) < len(results))
            columns = [Column(unit.title()), Column("Predicted"), *shares, *seen]
            return Table(f"{unit}s", title, columns, rows).without_empty_columns()

        return [table("image", self.images), *([table("patient", [*self.patients.values()])] if self.patients else [])]

    def _conclusion(self) -> Iterator[str]:
        yield from weakness(self.model)
        yield prevalence_sentence(self.model)
        if self.path is not None:
            yield f"The predictions are in {self.path}"

    def _notes(self) -> Iterator[str]:
        for reason in UNFAMILIAR, NO_TISSUE:
            if count := sum(image["why_not_assessed"] == reason for image in self.images):
                yield f"{count:,} {NOT_ASSESSED}: {reason}."
        if count := sum(image["unusual"] for image in self.images):
            yield f"{count:,} {'is' if count == 1 else 'are'} {UNUSUAL}."

    def _verdict(self, probabilities: Vector | None) -> dict[str, Any]:
        if probabilities is None:
            return {"predicted": NOT_ASSESSED, "probabilities": None}
        labels = self.model.labels
        shares = dict(zip(labels, probabilities.tolist(), strict=True))
        return {"predicted": labels[probabilities.argmax()], "probabilities": shares}

    def _cells(self, result: dict[str, Any]) -> list[Cell]:
        shares = result.get("probabilities") or dict.fromkeys(self.model.labels)
        return [result.get("predicted"), *(share and round(share, 6) for share in shares.values())]
