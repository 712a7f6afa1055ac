"""The report of a scan: where to look first, then each frame and each video's timeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from villi.data.outputs import write_csv
from villi.model.model import Model
from villi.report.document import Document, Section, Thumbnail, versions
from villi.report.models import EQUAL_PREVALENCE, NOT_ASSESSED, model_facts, model_provenance, weakness
from villi.report.player import clock, player
from villi.report.summary import Summary, percent
from villi.report.tables import Cell, Column, Table
from villi.scanning.maps import Target
from villi.scanning.timeline import Timeline
from villi.words import counted

MOST_ROWS = 200  # of a table on the page; results.json holds them all
MOST_ROWS_SHOWN = 12  # on a terminal
MOST_TIMELINES = 60
WHY_NOT_ASSESSED = "Tissue is left out where it is unusable, smaller than a window, or unlike the training images."
MUCH_ENLARGED = 1.5
LITTLE_ASSESSED = 0.2  # of the picture, on average


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame that was drawn."""

    index: int
    seconds: float
    score: float
    coverage: float
    targets: Sequence[Target]
    preview: bytes  # a JPEG; empty where the report has no room for it
    files: Mapping[str, str]

    @property
    def verdict(self) -> str:
        if self.targets:
            return "; ".join(
                f"{rank}: {each.label}, {each.probability:.0%} at x={each.x}, y={each.y}"
                for rank, each in enumerate(self.targets, 1)
            )
        if not self.coverage:
            return NOT_ASSESSED.capitalize()
        return f"No target in the {self.coverage:.0%} of the picture that was assessed"


@dataclass(frozen=True, eq=False)
class Scanned:
    """One input: a still, which is one shot, or a video."""

    name: str
    frames: int
    seconds: float  # that the scan took, from decoding to drawing
    factor: float
    shots: Sequence[Shot]
    timeline: Timeline | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    whole: bool = True  # false for a video that is cut off or damaged

    @property
    def key_frames(self) -> list[Shot]:
        """Best first."""
        if self.timeline is None:
            return list(self.shots)
        drawn = {shot.index: shot for shot in self.shots if shot.files}
        return [drawn[each.key_frame] for each in self.timeline.segments if each.key_frame in drawn]

    @property
    def targets(self) -> list[tuple[Shot, Target]]:
        """Best first."""
        found = [(shot, target) for shot in self.key_frames for target in shot.targets]
        return sorted(found, key=lambda pair: -pair[1].probability)

    @property
    def score(self) -> float:
        return self.shots[0].score if self.timeline is None else float(np.fmax.reduce(self.timeline.smoothed))

    @property
    def coverage(self) -> float:
        return self.shots[0].coverage if self.timeline is None else float(self.timeline.coverage.mean())

    def facts(self) -> dict[str, Any]:
        general = {
            "path": self.name,
            "frames": self.frames,
            "frames_per_second": self.frames / self.seconds,
            "targets": [
                {"frame": shot.index, "seconds": shot.seconds, **asdict(target)} for shot, target in self.targets
            ],
            "score": self.score,
            "assessed": self.coverage,
        }
        if self.timeline is None:
            return general | dict(self.shots[0].files)
        files = {shot.index: shot.files for shot in self.shots}
        return general | {
            "complete": self.whole,
            "frames_not_assessed": int(np.count_nonzero(self.timeline.coverage == 0)),
            "segments": [asdict(each) | dict(files.get(each.key_frame, {})) for each in self.timeline.segments],
            **self.files,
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
        sections = [Section("Where to look", tables=self._tables(MOST_ROWS)), *self._videos(), *self._stills()]
        Document(
            "Scan",
            summary.subtitle,
            summary.conclusion,
            [*summary.notes, *failed],
            sections,
            model_provenance(self.model),
            self.model.synthetic,
        ).write(folder)

    @cached_property
    def _ranked(self) -> list[Scanned]:
        return sorted(self.inputs, key=lambda each: -np.nan_to_num(each.score, nan=-1))

    @cached_property
    def _targets(self) -> list[tuple[Scanned, Shot, Target]]:
        found = [(each, *pair) for each in self.inputs for pair in each.targets]
        return sorted(found, key=lambda triple: -triple[2].probability)

    def _conclusion(self) -> Iterator[str]:
        yield from weakness(self.model, "windows")
        assessed = sum(each.coverage for each in self.inputs) / len(self.inputs)
        if not assessed:
            yield f"Nothing could be assessed. {WHY_NOT_ASSESSED}"
        elif self.model.healthy is None:
            yield "The maps show the likeliest class. There are no targets, as no class is named with --healthy."
        elif self._targets:
            first, shot, target = self._targets[0]
            when = "" if first.timeline is None else f", frame {shot.index} ({clock(shot.seconds)})"
            inputs = counted(len({each for each, *_ in self._targets}), "input")
            yield (
                f"{counted(len(self._targets), 'target')} in {inputs}. The first is in {first.name}{when}, "
                f"at x={target.x}, y={target.y}: {target.label}, {percent(target.probability)}."
            )
        else:
            yield f"No target reaches the threshold, in the {percent(assessed)} of the picture that was assessed."
            yield "That does not show that the tissue is healthy."
        if self.model.healthy is not None:
            yield (
                f"A target needs a probability of {percent(self.model.threshold)} that the tissue is not "
                f"{self.model.labels[self.model.healthy]}, a threshold set on held-out patients. " + EQUAL_PREVALENCE
            )

    def _notes(self) -> Iterator[str]:
        if count := sum(each.coverage < LITTLE_ASSESSED for each in self.inputs):
            yield (
                f"In {counted(count, 'input')}, under {LITTLE_ASSESSED:.0%} of the picture was assessed. "
                f"{WHY_NOT_ASSESSED} It may well be diseased."
            )
        if count := sum(each.factor > MUCH_ENLARGED for each in self.inputs):
            yield f"{counted(count, 'input')} had to be enlarged over {MUCH_ENLARGED:g}×, and may lack fine texture."
        if self.model.field_size is None:
            yield "The model knows no field of view, so frames were taken at their own size."

    def _tables(self, most: int) -> list[Table]:
        def table(name: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> Table:
            title = f"{name.title()}, most suspicious first" + f" ({most} of {len(rows):,})" * (len(rows) > most)
            return Table(name, title, [Column("Input"), *columns], rows[:most])

        inputs: list[list[Cell]] = [
            [each.name, each.frames, each.coverage, each.score, len(each.targets), each.frames / each.seconds]
            for each in self._ranked
        ]
        targets: list[list[Cell]] = [
            [each.name, shot.index, target.x, target.y, target.label, target.probability]
            for each, shot, target in self._targets
        ]
        segments: list[list[Cell]] = [
            [each.name, clock(part.start), clock(part.end), part.first, part.last, part.key_frame, part.score]
            for each in self.inputs
            for part in (each.timeline.segments if each.timeline else ())
        ]
        segments.sort(key=lambda row: -row[-1])  # type: ignore[operator]
        score, whole = Column("Score, %", "percent"), [Column(title, "d") for title in ("Frame", "x", "y")]
        frames = [Column(f"{which} frame", "d") for which in ("First", "Last", "Key")]
        tables = [
            table(
                "inputs",
                [
                    Column("Frames", "d"),
                    Column("Assessed, %", "percent"),
                    score,
                    Column("Targets", "d"),
                    Column("Frames/s", ".1f"),
                ],
                inputs,
            ),
            table("segments", [Column("From"), Column("To"), *frames, score], segments),
            table("targets", [*whole, Column("Likeliest class"), Column("Not healthy, %", "percent")], targets),
        ]
        return [each for each in tables if each.rows]

    def _videos(self) -> Iterator[Section]:
        for each in [each for each in self._ranked if each.timeline and each.shots][:MOST_TIMELINES]:
            assert each.timeline is not None
            shown = [shot for shot in each.shots if shot.preview]
            text = "Click the timeline, or use the arrow keys, to see a frame and its map."
            if len(shown) < each.frames:
                text += f" Of the {each.frames:,} frames, the page holds the highest-scoring of each stretch."
            pictures = {
                shot.index: Thumbnail(shot.preview, [f"Frame {shot.index}, at {clock(shot.seconds)}", shot.verdict])
                for shot in shown
            }
            yield Section(each.name, text, player=player(each.timeline, pictures) if pictures else None)

    def _stills(self) -> Iterator[Section]:
        stills = [each for each in self._ranked if each.timeline is None]
        shown = [
            Thumbnail(shot.preview, [each.name, shot.verdict]) for each in stills for shot in each.shots if shot.preview
        ]
        if shown:
            text = f"The {len(shown)} most suspicious; the folder holds them all. " * (len(shown) < len(stills))
            text += "Black boxes cover whatever may be text."
            yield Section("Frames", text, pictures=shown)


def write_timeline(path: Path, timeline: Timeline, synthetic: bool) -> None:
    """One row a frame. The scores of a frame that was not assessed are empty."""
    columns, mark = ((timeline.seconds, timeline.scores, timeline.smoothed, timeline.coverage), ["yes"] * synthetic)
    rows = (
        [index, *(None if np.isnan(value) else round(float(value), 5) for value in values), *mark]
        for index, values in enumerate(zip(*columns, strict=True))
    )
    write_csv(path, ["frame", "seconds", "score", "smoothed", "assessed", *["synthetic"] * synthetic], rows)
