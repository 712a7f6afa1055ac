"""A table of results, which can be shown as text or written as CSV or LaTeX."""

import io
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Literal

from villi.data.outputs import write_csv
from villi.study.intervals import Estimate

type Cell = str | float | Estimate | None

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"–": "--", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "κ": r"$\kappa$"}
)


@dataclass(frozen=True)
class Column:
    title: str
    style: str = "text"  # "text", "percent", or a format such as ".3f"

    def show(self, cell: Cell) -> str:
        """A cell without its interval."""
        value = number(cell)
        if isinstance(cell, str) or value is None:
            return cell if isinstance(cell, str) else ""
        shown = f"{100 * value:.1f}" if self.style == "percent" else format(value, self.style)
        return shown.replace("-", "−", shown.startswith("-"))

    def interval(self, cell: Cell) -> str:
        defined = isinstance(cell, Estimate) and math.isfinite(cell.low)
        return f"({self.show(cell.low)}–{self.show(cell.high)})" if isinstance(cell, Estimate) and defined else ""

    def show_whole(self, cell: Cell) -> str:
        return f"{self.show(cell)} {self.interval(cell)}".strip()


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    shaded: int = 0  # how many columns after the first are a matrix, to be shaded by value
    folded: bool = False  # a page shows it on a click

    def without_empty_columns(self) -> Table:
        kept = [any(map(column.show, cells)) for column, *cells in zip(self.columns, *self.rows, strict=True)]
        return replace(
            self, columns=list(compress(self.columns, kept)), rows=[list(compress(row, kept)) for row in self.rows]
        )

    def shade(self, row: Sequence[Cell], place: int) -> float:
        """From 0 to 1: a rate itself, or a count's share of its row."""
        values = [number(cell) or 0 for cell in row[1 : 1 + self.shaded]]
        if not 1 <= place <= self.shaded or not any(values):
            return 0
        return values[place - 1] / (1 if self.columns[place].style == "percent" else sum(values))

    def text(self, interval_for: Sequence[str] | None = None, *, width: int = 10_000) -> str:
        """As wide as it needs, up to `width`. In a narrow terminal, intervals are kept only for the named columns."""
        from rich import box, console, table, text

        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, column in enumerate(self.columns):
            side: Literal["left", "right"] = "left" if column.style == "text" else "right"
            grid.add_column(text.Text(column.title), justify=side, overflow="fold", no_wrap=not place)
        for row in self.rows:
            shown = [
                column.show_whole(cell) if interval_for is None or column.title in interval_for else column.show(cell)
                for column, cell in zip(self.columns, row, strict=True)
            ]
            grid.add_row(*map(text.Text, shown))
        page = io.StringIO()
        console.Console(file=page, width=width, color_system=None, force_jupyter=False).print(grid)
        lines = [line.rstrip() for line in page.getvalue().splitlines()]
        if interval_for is None and max(map(len, lines)) > shutil.get_terminal_size((130, 0)).columns:
            return self.text([column.title for column in self.columns[:3]], width=width)
        return "\n".join([self.title, *lines])

    def write(self, folder: Path) -> None:
        """CSV with rates as unrounded fractions, and LaTeX as the page shows it."""
        header: list[str] = []
        cells: list[list[object]] = []
        for column, values in zip(self.columns, zip(*self.rows, strict=True), strict=True):
            header.append(column.title)
            cells.append([value if isinstance(value, str) else number(value) for value in values])
            for bound in ("low", "high") if any(isinstance(value, Estimate) for value in values) else ():
                header.append(f"{column.title}, {bound}")
                cells.append([number(getattr(value, bound, None)) for value in values])
        write_csv(folder / f"{self.name}.csv", header, zip(*cells, strict=True))
        (folder / f"{self.name}.tex").write_text(self.latex(), encoding="utf-8")

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(LATEX) for cell in cells) + r" \\"

        alignment = "".join("l" if column.style == "text" else "r" for column in self.columns)
        body = [line(list(map(Column.show_whole, self.columns, row, strict=False))) for row in self.rows]
        return "\n".join(
            [
                r"\begin{table}  % needs \usepackage{booktabs}",
                rf"\caption{{{f'{self.title}. {self.note}'.strip().translate(LATEX)}}}",
                rf"\centering\small\begin{{tabular}}{{{alignment}}}\toprule",
                line([column.title for column in self.columns]) + r" \midrule",
                *body,
                r"\bottomrule\end{tabular}",
                r"\end{table}" + "\n",
            ]
        )


def number(cell: Cell) -> float | None:
    """The value to sort by and to export, if the cell has one."""
    value = cell.value if isinstance(cell, Estimate) else cell
    return None if value is None or isinstance(value, str) or math.isnan(value) else value
