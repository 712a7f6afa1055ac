"""The short form of a result, for a terminal or a notebook, and what all studies say about their data."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from villi.descriptors.registry import Recipe, as_classified
from villi.report.document import SYNTHETIC, render, versions
from villi.report.tables import Column, Table
from villi.study.cohort import Cohort
from villi.study.comparison import row_noun
from villi.study.intervals import Estimate
from villi.study.settings import Settings
from villi.words import counted


@dataclass(frozen=True)
class Summary:
    subtitle: str
    conclusion: Sequence[str]
    notes: Sequence[str]
    tables: Sequence[Table]

    def text(self) -> str:
        width = min(110, shutil.get_terminal_size((110, 0)).columns)
        closing = "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in self._closing())
        return "\n\n".join([self.subtitle, *(table.text() for table in self.tables), closing])

    def html(self) -> str:
        return render("notebook.html", lines=[self.subtitle, *self._closing()], tables=self.tables)

    def _closing(self) -> list[str]:
        return [*self.conclusion, *(f"Note: {note}" for note in self.notes)]


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def with_interval(found: Estimate, style: str = "percent", *, level: bool = False) -> str:
    """A figure for a sentence. The first of a text names the `level` of its interval."""
    value, low, high = (
        Column("", style).show(each) + "%" * (style == "percent") for each in (found.value, found.low, found.high)
    )
    return f"{value} ({'95% interval ' * level}{low} to {high})"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def describe(cohort: Cohort, splits: str) -> str:
    data = cohort.dataset
    patients = f" of {counted(len(set(cohort.column('patient'))), 'patient')}" if cohort.has_patients else ""
    classes = f"{len(data.classes)} classes" if len(data.classes) > 1 else "one class"
    origin = f"{SYNTHETIC}. " if data.synthetic else ""
    return f"{origin}{counted(len(data.rows), row_noun(cohort))}{patients} in {classes}; {splits}."


def study_facts(cohort: Cohort, splits: str, recipes: Sequence[Recipe], settings: Settings) -> dict[str, Any]:
    """What is needed to run the study again."""
    used = (each if cohort.is_mapped(each, settings) else as_classified(each, settings.classifier) for each in recipes)
    methods = dict.fromkeys(method for recipe in used for method in recipe)
    return {
        "data": str(cohort.dataset.path),
        "synthetic": cohort.dataset.synthetic,
        "images": len(cohort.rows),
        "patients": len(set(cohort.column("patient"))) if cohort.has_patients else None,
        "field_size": cohort.field_size,
        "splits": splits,
        "independent_images": settings.independent_images and not cohort.has_patients,
        "seed": int(settings.seed),
        "parameters": {
            str(method): asdict(method) | {"classifier": settings.classifier_of(method)} for method in methods
        },
        "versions": versions(),
    }


def provenance(facts: dict[str, Any]) -> dict[str, str]:
    def listed(values: dict[str, Any], joint: str) -> str:
        return ", ".join(f"{key}{joint}{value}" for key, value in values.items())

    general = {"Data": facts["data"], "Splits": facts["splits"], "Seed": str(facts["seed"])}
    methods = {name: listed(values, " = ") for name, values in facts["parameters"].items()}
    return general | methods | {"Versions": listed(facts["versions"], " ")}
