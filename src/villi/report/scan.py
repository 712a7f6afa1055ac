"""The report of a scan: the pictures first, then each video's timeline, and the tables last."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from villi.model.model import Model
from villi.report.document import Document, Section, versions
from villi.report.models import UNUSUAL, held_out_accuracy, model_facts, model_provenance, weakness
from villi.report.player import clock, player
from villi.report.scan_files import write_lesions
from villi.report.scanned import MappedFrame, Scanned
from villi.report.summary import Summary, percent, with_interval
from villi.report.tables import Cell, Column, Table
from villi.scanning.maps import Lesion
from villi.study.intervals import Estimate
from villi.words import counted

MOST_ROWS = 200  # of a table on the page; results.json holds them all
MOST_ROWS_SHOWN = 12  # on a terminal
MOST_PICTURES = 48
MOST_TIMELINES = 60
WHY_NOT_ASSESSED = "Tissue is left out where it is too dark or bright, too small, or unlike the training images."
LITTLE_ASSESSED = 0.2  # of the scene, on average
MAP_FIGURES = {
    "dice": ("its outlines had a Dice of {}", ".2f"),
    "lesion_sensitivity": ("it found {} of the lesions", "percent"),
    "healthy_frames_with_a_target": ("it put a target in {} of the healthy frames", "percent"),
}


@dataclass(frozen=True, eq=False)
class ScanReport:
    model: Model
    inputs: Sequence[Scanned]
    failures: Sequence[str]

    def facts(self) -> dict[str, Any]:
        return {
            "inputs": [each.facts() for each in self.inputs],
            "failures": list(self.failures),
            "notes": self.summary.notes,
            "model": model_facts(self.model),
            "synthetic": self.model.synthetic,
            "versions": versions(),
        }

    @cached_property
    def summary(self) -> Summary:
        videos = sum(each.timeline is not None for each in self.inputs)
        counts = {"still": len(self.inputs) - videos, "video": videos}
        scanned = " and ".join(counted(count, kind) for kind, count in counts.items() if count)
        subtitle = f"{scanned}, by a model of {self.model.name}{', trained on synthetic data' * self.model.synthetic}."
        return Summary(subtitle, list(self._conclusion()), list(self._notes()), self._tables(MOST_ROWS_SHOWN))

    def write(self, folder: Path) -> None:
        summary, failed = self.summary, [f"Failed: {failure}" for failure in self.failures[:MOST_ROWS]]
        sections = [*self._pictures(), *self._videos(), Section("Tables", self._rule(), self._tables(MOST_ROWS))]
        Document(
            "Scan",
            summary.subtitle,
            summary.conclusion,
            [*summary.notes, *failed],
            sections,
            model_provenance(self.model),
            self.model.synthetic,
        ).write(folder)
        write_lesions(folder, self.inputs, self.model)

    @cached_property
    def _ranked(self) -> list[Scanned]:
        return sorted(self.inputs, key=lambda each: -np.nan_to_num(each.score, nan=-1))

    @cached_property
    def _lesions(self) -> list[tuple[Scanned, MappedFrame, Lesion]]:
        found = [(each, *pair) for each in self.inputs for pair in each.lesions]
        return sorted(found, key=lambda triple: -triple[2].peak)

    def _conclusion(self) -> Iterator[str]:
        yield from weakness(self.model)
        assessed = sum(each.coverage for each in self.inputs) / len(self.inputs)
        if not assessed:
            yield f"Nothing could be assessed. {WHY_NOT_ASSESSED}"
        elif self.model.healthy is None:
            yield "The maps show the likeliest class. There are no targets, as no class is named with --healthy."
        elif self._lesions:
            first, frame, lesion = self._lesions[0]
            inputs, target = counted(len({each for each, *_ in self._lesions}), "input"), lesion.target
            yield (
                f"{counted(len(self._lesions), 'target')} in {inputs}. The first is in {_title(first, frame)}, "
                f"at x={target.x}, y={target.y}: {target.label}, {percent(target.probability)}."
            )
        else:
            yield f"No target reaches the threshold, in the {percent(assessed)} of the tissue that was assessed."
            yield "That does not show that the tissue is healthy."
        yield _how_well(self.model)

    def _rule(self) -> str:
        if self.model.healthy is None:
            return ""
        return (
            f"A target needs a probability of {percent(self.model.threshold)} that the tissue is not "
            f"{self.model.labels[self.model.healthy]}. A video's targets are those of its segments' key frames."
        )

    def _notes(self) -> Iterator[str]:
        if count := sum(each.coverage < LITTLE_ASSESSED for each in self.inputs):
            yield (
                f"In {counted(count, 'input')}, under {LITTLE_ASSESSED:.0%} of the tissue was assessed. "
                f"{WHY_NOT_ASSESSED} It may well be diseased."
            )
        if count := sum(each.unusual for each in self.inputs):
            frames = counted(sum(each.frames for each in self.inputs), "frame")
            yield f"Of {frames}, {count:,} {'is' if count == 1 else 'are'} {UNUSUAL}."
        if self.model.predictor and self.model.field_size is None:
            yield "The model knows no field of view, so frames were taken at their own size."

    def _tables(self, most: int) -> list[Table]:
        def table(name: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> Table:
            title = f"{name.title()}, most suspicious first" + f" ({most} of {len(rows):,})" * (len(rows) > most)
            return Table(name, title, [Column("Input"), *columns], rows[:most])

        def counts(*titles: str) -> list[Column]:
            return [Column(title, "d") for title in titles]

        def percents(*titles: str) -> list[Column]:
            return [Column(f"{title}, %", ".1f") for title in titles]

        inputs: list[list[Cell]] = [
            [each.name, each.frames, len(each.lesions), each.unusual, 100 * each.coverage, 100 * each.score]
            for each in self._ranked
        ]
        targets: list[list[Cell]] = [
            [
                each.name,
                found.label,
                frame.index,
                found.target.x,
                found.target.y,
                round(found.area),
                100 * found.target.probability,
            ]
            for each, frame, found in self._lesions
        ]
        parts = [(each, part) for each in self.inputs for part in (each.timeline.segments if each.timeline else ())]
        segments: list[list[Cell]] = [
            [each.name, clock(part.start), clock(part.end), part.first, part.last, part.key_frame, 100 * part.score]
            for each, part in sorted(parts, key=lambda pair: -pair[1].score)
        ]
        frames = counts("First frame", "Last frame", "Key frame")
        tables = [
            table(
                "inputs", [*counts("Frames", "Targets", "Far from training"), *percents("Assessed", "Score")], inputs
            ),
            table("segments", [Column("From"), Column("To"), *frames, *percents("Score")], segments),
            table(
                "targets", [Column("Class"), *counts("Frame", "x", "y", "Area, px"), *percents("Not healthy")], targets
            ),
        ]
        return [each for each in tables if each.rows]

    def _pictures(self) -> Iterator[Section]:
        frames = [(each, frame) for each in self.inputs for frame in each.key_frames]
        pictured = [pair for pair in frames if pair[1].preview]
        pictured.sort(key=lambda pair: -np.nan_to_num(pair[1].score, nan=-1))
        if shown := [frame.thumbnail(_title(each, frame)) for each, frame in pictured[:MOST_PICTURES]]:
            text = f"The {len(shown)} most suspicious of {len(frames):,} frames. " * (len(shown) < len(frames))
            text += "Lesions are outlined, and biopsy targets ringed and numbered. Black covers whatever may be text."
            yield Section("Where to look", text, pictures=shown)

    def _videos(self) -> Iterator[Section]:
        for each in [each for each in self._ranked if each.timeline][:MOST_TIMELINES]:
            pictures = {
                frame.index: frame.thumbnail(f"Frame {frame.index}, at {clock(frame.seconds)}")
                for frame in each.mapped
                if frame.preview
            }
            text = "Click the timeline, or use the arrow keys, to see a frame."
            if len(pictures) < each.frames:
                text += f" Of the {each.frames:,} frames, the page holds the most suspicious of each stretch."
            if pictures and each.timeline:
                yield Section(each.name, text, player=player(each.timeline, pictures))


def _title(scanned: Scanned, frame: MappedFrame) -> str:
    return scanned.name + ("" if scanned.timeline is None else f", frame {frame.index} ({clock(frame.seconds)})")


def _how_well(model: Model) -> str:
    maps = model.performance.get("maps") or {}
    said: list[str] = []
    for name, (words, style) in MAP_FIGURES.items():
        figures = np.array([maps.get(name), *maps.get("interval", {}).get(name, [None, None])], float)
        if np.isfinite(figures).all():
            said.append(words.format(with_interval(Estimate(*figures), style, level=not said)))
    if not said and (accuracy := held_out_accuracy(model)):
        said.append(f"its balanced accuracy by image was {percent(accuracy[0])}; its outlines were not tested")
    if not said:
        return "The model records no test on held-out data."
    return f"On data that the model had not seen, {'; '.join(said)}."
