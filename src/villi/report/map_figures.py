"""How well maps agree with masks, in words, a table and a FROC curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from villi.report.document import Plot, Section
from villi.report.summary import with_interval
from villi.report.tables import Cell, Column, Table
from villi.study.intervals import Estimate
from villi.study.lesions import MapScore
from villi.words import counted

COLUMNS = {
    "dice": Column("Dice", ".3f"),
    "iou": Column("IoU", ".3f"),
    "lesion_sensitivity": Column("Lesions found, %", "percent"),
    "false_targets_per_frame": Column("False targets a frame", ".2f"),
    "healthy_frames_with_a_target": Column("Healthy frames with a target, %", "percent"),
}


@dataclass(frozen=True, eq=False)
class MapFigures:
    scores: Sequence[MapScore]
    synthetic: bool

    @cached_property
    def _ranked(self) -> list[tuple[MapScore, dict[str, Estimate]]]:
        return sorted(((score, score.figures()) for score in self.scores), key=lambda pair: -pair[1]["dice"].value)

    def sentences(self) -> list[str]:
        score, found = self._ranked[0]
        ill, well = int(score.diseased.sum()), int((~score.diseased).sum())
        alarms = with_interval(found["healthy_frames_with_a_target"])
        quiet = f", and a target in {alarms} of {counted(well, 'healthy frame')}"
        return [
            f"On {counted(ill, 'frame')} with a lesion, the outlines of {score.name} have a mean Dice of "
            f"{with_interval(found['dice'], '.3f', level=True)}.",
            f"It puts a target in {with_interval(found['lesion_sensitivity'])} of the lesions, with "
            f"{with_interval(found['false_targets_per_frame'], '.2f')} false targets a frame{quiet * bool(well)}.",
        ]

    def facts(self) -> dict[str, Any]:
        """The best method's figures, and each method's by name."""
        methods = {
            score.name: {name: each.value for name, each in found.items()}
            | {
                "pixel_auc": score.pixel_auc(),
                "interval": {name: [each.low, each.high] for name, each in found.items()},
            }
            for score, found in self._ranked
        }
        best = self._ranked[0][0]
        curve = [
            {"false_targets_per_frame": false, "lesion_sensitivity": found.value} for false, found in self._curves[0]
        ]
        counts = {"frames": len(best.tallies), "frames_with_lesions": int(best.diseased.sum())}
        return counts | methods[best.name] | {"froc": curve, "methods": methods}

    def table(self) -> Table:
        rows: list[list[Cell]] = [[score.name, *(found[name] for name in COLUMNS)] for score, found in self._ranked]
        return Table(
            "maps", "Maps against the masks", [Column("Method"), *COLUMNS.values()], rows
        ).without_empty_columns()

    def section(self) -> Section:
        legend = "The curve follows the threshold down, with its 95% interval. The dot is the threshold in use."
        return Section("Lesions", tables=[self.table()], plots=[self._froc()], legend=legend)

    def methods(self) -> str:
        return (
            "Dice and IoU are means over the frames with a lesion. A lesion counted as found if a target lay in it, "
            "and a target in healthy tissue as false. Their intervals allow for frames that share a patient."
        )

    @cached_property
    def _curves(self) -> list[list[tuple[float, Estimate]]]:
        return [score.froc() for score, _ in self._ranked]

    def _froc(self) -> Plot:
        from matplotlib.ticker import PercentFormatter  # Matplotlib is slow to import, and only a page needs it

        from villi.report.figures import COLOURS, as_plot, canvas, draw_lines

        points = [
            np.array([(false, each.value, each.low, each.high) for false, each in curve]).T for curve in self._curves
        ]
        with canvas(4.2, 3.2) as figure:
            axes = figure.add_subplot(
                title="FROC", xlabel="False targets a frame", ylabel="Lesions found", ylim=(0, 1.02)
            )
            draw_lines(
                axes, {score.name: (own[0], own[1]) for (score, _), own in zip(self._ranked, points, strict=True)}
            )
            axes.fill_between(points[0][0], *points[0][2:], color=COLOURS[0], alpha=0.15, linewidth=0)
            found = self._ranked[0][1]
            axes.plot(
                found["false_targets_per_frame"].value,
                found["lesion_sensitivity"].value,
                "ko",
                markersize=4,
                zorder=100,
            )
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.legend(loc="lower right")
            return as_plot(figure, "froc", "Lesions found against false targets", self.synthetic)
