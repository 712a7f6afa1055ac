"""The plots that set methods against each other, in a comparison and in a scale test."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from villi.arrays import Matrix
from villi.report.document import Plot
from villi.report.figures import COLOURS, FAINT, as_plot, canvas, draw_lines, draw_matrix
from villi.study.comparison import Score
from villi.study.significance import LEVELS

SHADES = ("#eef0f3", "#9ecae1", "#4292c6", "#08306b")  # for no difference, then each of LEVELS


def significance_plot(values: Matrix, names: Sequence[str], title: str, name: str, synthetic: bool) -> Plot:
    side = 2.2 + 0.13 * len(names)
    with canvas(side, side) as figure:
        axes = figure.add_subplot(title=title)
        draw_matrix(axes, np.sum([values < level for level in LEVELS], axis=0), names, ListedColormap(SHADES), 3)
        meanings = [f"p ≥ {LEVELS[0]}", *(f"p < {level}" for level in LEVELS)]
        axes.legend([Patch(color=shade) for shade in SHADES], meanings, loc="upper left", bbox_to_anchor=(1, 1))
        return as_plot(figure, name, title, synthetic)


def cost_plot(scores: Sequence[Score], name: str, synthetic: bool) -> Plot:
    """Points carry their rank and a legend the names, so that no name hides another."""
    places, found = np.arange(len(scores)), [score.headline["balanced_accuracy"] for score in scores]
    times = np.array([1000 * (score.outcome.seconds or 0) for score in scores])
    with canvas(4.6, 4) as figure:
        axes = figure.add_subplot(title="Accuracy against time", xscale="log", ylabel="Balanced accuracy, %")
        axes.set_xlabel("Milliseconds to measure an image, on one thread")
        axes.vlines(times, [100 * each.low for each in found], [100 * each.high for each in found], FAINT)
        for place, score, estimate in zip(places, scores, found, strict=True):
            point = times[place], 100 * estimate.value
            axes.plot(*point, "o", color=COLOURS[0], markersize=11, label=f"{place + 1}  {score.name}")
            axes.text(*point, str(place + 1), color="white", size=7, ha="center", va="center_baseline")
        axes.set_xlim(times.min() / 2, times.max() * 2)
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        columns = 1 + len(scores) // 18
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=0, handlelength=0, ncols=columns)
        return as_plot(figure, name, "Balanced accuracy against time per image", synthetic)


def zoom_plot(curves: Mapping[str, Mapping[float, float]], resampled: bool, synthetic: bool) -> Plot:
    title = "Accuracy against resampled zoom" if resampled else "Accuracy against zoom"
    with canvas(4.6, 4) as figure:
        axes = figure.add_subplot(title=title, xlabel="Tested scale / training scale", ylabel="Accuracy, %")
        axes.set_xscale("log", base=2)
        draw_lines(axes, {name: (np.array([*at]), 100 * np.array([*at.values()])) for name, at in curves.items()}, "o")
        ratios = sorted({ratio for at in curves.values() for ratio in at})
        ticks = ratios[:: 1 + len(ratios) // 10]
        axes.set_xticks(ticks, [f"{ratio:g}" for ratio in ticks])
        axes.minorticks_off()
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return as_plot(figure, "zoom", title, synthetic)
