"""A report: one HTML file that works offline, with its tables and plots beside it."""

import base64
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from villi import __version__
from villi.report.tables import Table, number

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "opencv-python-headless")
SYNTHETIC = "Synthetic data"


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    description: str
    svg: bytes


@dataclass(frozen=True)
class Thumbnail:
    jpeg: bytes
    lines: Sequence[str]
    heat: bytes = b""  # a WebP to lay over it


@dataclass(frozen=True)
class Player:
    """A timeline on which a click shows the nearest frame."""

    paths: Mapping[str, str]  # SVG, in a box of 1000×100, by what they show
    ticks: Sequence[str]
    stops: Sequence[tuple[int, float, Thumbnail]]  # a frame's number, its place on the timeline, and its picture
    first: int  # the stop to show at first


@dataclass(frozen=True)
class Download:
    """A CSV file that the page carries within it."""

    name: str
    description: str
    content: bytes


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    thumbnails: Sequence[Thumbnail] = ()
    pictures: Sequence[Thumbnail] = ()  # shown larger
    player: Player | None = None
    paragraphs: Sequence[str] = ()  # after the text
    legend: str = ""  # under the plots
    downloads: Sequence[Download] = ()


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    conclusion: Sequence[str]
    notes: Sequence[str]
    sections: Sequence[Section]
    provenance: Mapping[str, str]
    synthetic: bool

    def html(self) -> str:
        return render("report.html", document=self)

    def write(self, folder: Path) -> None:
        (folder / "report.html").write_text(self.html(), encoding="utf-8")
        for kind in "tables", "plots":
            (folder / kind).mkdir()
        for table in self.tables():
            labelled = replace(table, title=f"{SYNTHETIC}: {table.title}") if self.synthetic else table
            replace(labelled, name=f"synthetic-{table.name}" if self.synthetic else table.name).write(folder / "tables")
        for plot in (plot for section in self.sections for plot in section.plots):
            (folder / "plots" / f"{plot.name}.svg").write_bytes(plot.svg)

    @property
    def has_heat(self) -> bool:
        return any(section.player or any(each.heat for each in section.pictures) for section in self.sections)

    def tables(self) -> Iterator[Table]:
        return (table for section in self.sections for table in section.tables)


def render(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped, so users' text stays text."""
    return _templates().get_template(template).render(**values)


def versions() -> dict[str, str]:
    return {"villi": __version__, "python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("villi.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "base64": lambda data: base64.b64encode(data).decode()}
    return environment
