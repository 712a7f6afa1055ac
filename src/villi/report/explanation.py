"""Draw what a method sees in an image."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from villi.descriptors.method import Panel
from villi.report.figures import canvas

COLOUR_MAPS = {"grey": "gray", "magnitude": "viridis", "signed": "RdBu_r", "labels": "tab20"}
MOST_COLUMNS = 6
PAGE_INCHES, WIDEST_PANEL = 14, 4.5
SUFFIXES = (".png", ".svg", ".pdf")


def draw_explanation(title: str, image: Panel, panels: Sequence[Panel], path: Path | None) -> Figure:
    """The image, then the panels. Many panels start on a row of their own, so that their grid lines up."""
    first = 1 if len(panels) < 2 * MOST_COLUMNS else MOST_COLUMNS
    rows = math.ceil((first + len(panels)) / MOST_COLUMNS)
    columns = MOST_COLUMNS if first > 1 else math.ceil((first + len(panels)) / rows)
    inches = min(WIDEST_PANEL, PAGE_INCHES / columns)
    aspect = float(np.clip(image.picture.shape[0] / image.picture.shape[1], 0.25, 2))
    height = rows * (inches * aspect + 0.3) + 0.5
    with canvas(columns * inches, height) as figure:
        figure.suptitle(title, y=1 - 0.1 / height, wrap=True)
        figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.7 / height, wspace=0.05, hspace=0.3 / (inches * aspect))
        for place, panel in [(0, image), *enumerate(panels, first)]:
            _draw(figure.add_subplot(rows, columns, place + 1), panel)
        if path is not None:
            figure.savefig(path, dpi=110)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    picture = panel.picture.astype(np.float32)
    low, high = np.percentile(picture, [0.5, 99.5] if panel.style == "magnitude" else [0, 100])
    if panel.style == "signed":
        high = np.percentile(np.abs(picture), 99.5)
        low = -high
    if panel.style == "labels":
        picture, low, high = np.where(picture > 0, picture % 20, np.nan), 0, 20
    axes.imshow(picture, cmap=COLOUR_MAPS[panel.style], vmin=low, vmax=high if high > low else low + 1)
    axes.set_title(panel.title, size=8, pad=3)
    axes.set_axis_off()
    if panel.ellipses is not None and len(panel.ellipses):
        x, y, first, second, angle = panel.ellipses.T
        outlines = EllipseCollection(
            2 * first,
            2 * second,
            np.degrees(angle),
            units="xy",
            offsets=np.column_stack([x, y]),
            offset_transform=axes.transData,
            facecolors="none",
            edgecolors="#f0e442",
            linewidths=0.6,
        )
        axes.add_collection(outlines, autolim=False)
