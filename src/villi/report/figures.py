"""The look that all plots share. They use no pyplot, so they need no screen and leave a notebook alone."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from villi.arrays import Matrix, Vector
from villi.report.document import SYNTHETIC, Plot

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito: colour-blind safe
FAINT = "#c3c9d1"
LETTERS_ACROSS = 30  # as many as fit side by side under the smallest matrix
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with dollar signs stays text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "villi",  # the same results give the same file
}


class ShownFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has drawn one."""

    def _repr_png_(self) -> bytes:
        with _style():
            self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """A figure to draw on and to save within the block."""
    with _style():
        yield ShownFigure((width, height))


@contextmanager
def _style() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's own fonts draw the text of an SVG
        yield


def draw_lines(axes: Axes, curves: Mapping[str, tuple[Vector, Vector]], marker: str = "") -> None:
    """The leading curves in colour, and the others behind them in grey."""
    for place, (name, curve) in enumerate(curves.items()):
        if place < len(COLOURS):
            axes.plot(*curve, color=COLOURS[place], label=f" {name}", marker=marker, markersize=3, zorder=99 - place)
        else:
            axes.plot(*curve, color=FAINT, linewidth=0.7, label=" others" if place == len(COLOURS) else None)


def as_plot(figure: Figure, name: str, description: str, synthetic: bool) -> Plot:
    if synthetic:
        figure.axes[0].set_title(f"{figure.axes[0].get_title()}\n({SYNTHETIC.lower()})")
    content = io.BytesIO()
    figure.savefig(content, format="svg", bbox_inches="tight", metadata={"Date": None})
    return Plot(name, description, content.getvalue())


def draw_matrix(
    axes: Axes, values: Matrix, names: Sequence[str], colours: str | Colormap, top: float, labels: Sequence[str] = ()
) -> None:
    """A grid of values from 0 to `top`, with `labels` in its cells, row by row. Rows take the first `names`."""
    rows, count = values.shape
    axes.pcolormesh(values, cmap=colours, vmin=0, vmax=top, edgecolors="white", linewidth=0.5)
    middles = [place + 0.5 for place in range(count)]
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(middles, names, **(slant if count * max(map(len, names)) > LETTERS_ACROSS else dict[str, Any]()))
    axes.set_yticks(middles[:rows], names[:rows])
    axes.set(aspect=1, ylim=(rows, 0), frame_on=False)
    axes.tick_params(length=0)
    for place, label in enumerate(labels):
        row, column = divmod(place, count)
        ink = "white" if values[row, column] > 0.6 * top else "black"
        axes.text(
            middles[column], middles[row], label, ha="center", va="center", color=ink, size=11 if count < 6 else 8
        )
