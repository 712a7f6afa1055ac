"""The plots of a diagnostic study: ROC curves, the confusion matrix, calibration, and the flow of the data."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from villi.arrays import Array, Vector
from villi.report.comparison_tables import FIGURES, confusion_counts
from villi.report.document import Plot
from villi.report.figures import COLOURS, FAINT, as_plot, canvas, draw_lines, draw_matrix
from villi.report.flow import Stage
from villi.study.calibration import Calibration
from villi.study.comparison import Comparison, Score

MOST_LABELLED = 12  # a larger matrix has no room for figures in its cells
RATES = np.linspace(0, 1, 1001)
NEARLY_EVEN = 0.05  # a prevalence so close to a half moves the ideal curve too little to see
EVEN_ODDS = "ideal for a model that assumes\nequally common classes"
SIDE = 3.2  # inches: three plots fit across a page
BELOW: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (-0.12, -0.18), "alignment": "left", "fontsize": 8}
BOX = {"boxstyle": "square,pad=0.6", "facecolor": "white", "linewidth": 0.8}


def roc_plot(comparison: Comparison, leader: Score, name: str, synthetic: bool) -> Plot:
    task, auc = comparison.task, FIGURES["auc"]
    present = np.unique(comparison.headline.labels)
    positives = present[present != (task.healthy or 0)] if len(task.classes) == 2 else present
    title = f"ROC by {comparison.headline.noun}" + ", mean over classes" * (len(positives) > 1)
    curves = {
        f"{score.name}: {auc.show_whole(score.headline['auc'])}": roc_curve(
            score.headline.labels, score.headline.scores, positives
        )
        for score in dict.fromkeys([leader, *comparison.ranked])
    }
    with canvas(SIDE, SIDE) as figure:
        axes = _rates(figure.add_subplot(title=title, xlabel="1 − specificity", ylabel="Sensitivity"))
        draw_lines(axes, curves)
        if task.screens:
            y, x = leader.headline["sensitivity"], leader.headline["specificity"]
            bars = [[y.value - y.low], [y.high - y.value]], [[x.high - x.value], [x.value - x.low]]
            axes.errorbar(1 - x.value, y.value, *bars, "o", color="black", markersize=4, linewidth=0.8, zorder=100)
        axes.legend(title="AUC (95% interval)", title_fontsize=8, **BELOW)
        return as_plot(figure, name, title, synthetic)


def roc_curve(labels: Array, scores: Array, positives: Array) -> tuple[Vector, Vector]:
    """False and true positive rates, as the mean over runs and over the classes that are positive in turn."""
    from sklearn.metrics import roc_curve as points

    curves = [np.interp(RATES, *points(labels == each, run[:, each])[:2]) for each in positives for run in scores]
    return np.r_[0, RATES], np.r_[0, np.mean(curves, axis=0)]


def confusion_plot(comparison: Comparison, leader: Score, name: str, synthetic: bool) -> Plot:
    names, counts = confusion_counts(comparison, leader.headline)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    labels = [f"{count:.0f}" for count in counts.flat] if len(counts) <= MOST_LABELLED else []
    side, title = max(SIDE, 0.3 * len(names)), f"Confusion matrix, in {comparison.headline.noun}s"
    with canvas(side, side) as figure:
        axes = figure.add_subplot(title=title, xlabel=f"Predicted by {leader.name}", ylabel="True")
        draw_matrix(axes, shares, names, "Blues", 1, labels)
        return as_plot(figure, name, title, synthetic)


def calibration_plot(found: Calibration, noun: str, disease: str | None, name: str, synthetic: bool) -> Plot:
    """Of the probability of `disease`; without one, of the class that was named."""
    title = f"Calibration by {noun}"
    with canvas(SIDE, SIDE) as figure:
        axes = _rates(figure.add_subplot(title=title))
        axes.set_xlabel(f"Probability of {disease or 'the class named'}")
        axes.set_ylabel(f"Share that is {disease or 'right'}")
        if disease and abs((share := found.events.mean()) - 0.5) > NEARLY_EVEN:
            expected = RATES * share / (RATES * share + (1 - RATES) * (1 - share))
            axes.plot(RATES, expected, "--", color="grey", linewidth=0.8, label=EVEN_ODDS)
        for event, height in (False, -0.04), (True, 1.04):
            marks = np.unique(found.probabilities[found.events == event].round(3))
            axes.plot(marks, np.full(len(marks), height), "|", color="#566070", markersize=5, markeredgewidth=0.5)
        value, low, high = np.array([(each.value, each.low, each.high) for each in found.observed]).T
        axes.vlines(found.predicted, low, high, COLOURS[0], linewidth=0.8)
        axes.plot(found.predicted, value, "o", color=COLOURS[0], markersize=5, label="observed (95% interval)")
        axes.set_ylim(-0.08, 1.08)
        axes.legend(**BELOW)
        return as_plot(figure, name, title, synthetic)


def flow_plot(stages: Sequence[Stage], synthetic: bool) -> Plot:
    with canvas(6.4, 1.25 * len(stages)) as figure:
        axes = figure.add_subplot(xlim=(0, 1), ylim=(len(stages) - 0.7, -0.3))
        axes.set_axis_off()
        axes.plot([0.2, 0.2], [0, len(stages) - 1], color="black", linewidth=0.8)
        for place, stage in enumerate(stages):
            axes.text(0.2, place, f"{stage.title}\n{stage.size}", ha="center", va="center", bbox=BOX)
            if stage.loss:
                axes.annotate(
                    textwrap.fill(stage.loss, 48),
                    (0.2, place - 0.5),
                    (0.5, place - 0.5),
                    va="center",
                    bbox=BOX | {"edgecolor": FAINT},
                    arrowprops={"arrowstyle": "<-", "linewidth": 0.8, "shrinkB": 0, "relpos": (0, 0.5)},
                )
        return as_plot(figure, "flow", "The flow of the data through the study", synthetic)


def _rates(axes: Axes) -> Axes:
    """Rates on both axes, with the diagonal."""
    axes.plot([0, 1], [0, 1], ":", color="grey", linewidth=0.8)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), box_aspect=1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set(ticks=np.linspace(0, 1, 5), major_formatter=PercentFormatter(1))
    return axes
