"""Who and what a study began with, and what it left out at each stage."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from villi.data.dataset import Row
from villi.report.tables import Cell, Column, Table
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, row_noun
from villi.words import counted


@dataclass(frozen=True)
class Stage:
    title: str
    noun: str
    images: int
    patients: int | None
    loss: str = ""  # what the stage before it held and it does not, and why

    @property
    def size(self) -> str:
        return _size(self.noun, self.images, self.patients)


def flow(cohort: Cohort, comparison: Comparison | None) -> list[Stage]:
    """The first stage, and one after each loss, which takes the title of the last step that lost nothing more."""
    first, *steps = _steps(cohort, comparison)
    stages = [first]
    for step in steps:
        before = stages[-1]
        images, patients = before.images - step.images, (before.patients or 0) - (step.patients or 0)
        if images or patients:
            stages.append(replace(step, loss=f"{_size(step.noun, images or None, patients or None)} {step.loss}"))
        elif before is not first:
            stages[-1] = replace(before, title=step.title)
    return stages


def _steps(cohort: Cohort, comparison: Comparison | None) -> Iterator[Stage]:
    """Every stage. Its `loss` is only the reason, with no count."""
    noun, usable = row_noun(cohort), _patients(cohort.rows)
    images, patients = len(cohort.rows) + len(cohort.skipped), usable and usable + cohort.lost
    yield Stage("Given", noun, images, patients and patients + len(cohort.dataset.absent))
    yield Stage(f"With {noun}s", noun, images, patients, f"in the sheet had no {noun}s")
    yield Stage("Usable", noun, len(cohort.rows), usable, "could not be read, or showed too little usable tissue")
    if comparison is None:
        return
    tested, leader = [cohort.rows[row] for row in comparison.tested], comparison.methods[0]
    yield Stage("Tested", noun, len(tested), patients := _patients(tested), "served for training only")
    if comparison.patients and leader.patients:
        if (labelled := len(comparison.patients)) != patients:
            reason = "gave only patches from around a lesion, and so had no label by patient"
            yield Stage("With a label by patient", noun, len(tested), labelled, reason)
        patients = labelled - leader.patients.indeterminate
    judged = len(tested) - leader.images.indeterminate
    yield Stage("With a verdict", noun, judged, patients, "could not be assessed, and counted as wrong")


def flow_table(stages: Sequence[Stage]) -> Table:
    columns = [
        Column("Stage"),
        Column(f"{stages[0].noun.title()}s", "d"),
        Column("Patients", "d"),
        Column("Left out on the way"),
    ]
    rows: list[list[Cell]] = [[stage.title, stage.images, stage.patients, stage.loss] for stage in stages]
    return Table("flow", "The flow, as a table", columns, rows, folded=True).without_empty_columns()


def class_table(cohort: Cohort, comparison: Comparison | None) -> Table:
    """With a given split, each class has a row for either side."""
    tested = set(range(len(cohort.rows)) if comparison is None else comparison.tested.tolist())
    sizes: defaultdict[tuple[str | None, str], Counter[str | None]] = defaultdict(Counter)
    for place, row in enumerate(cohort.rows):
        sizes[row.label, "" if len(tested) == len(cohort.rows) else "test" if place in tested else "training"][
            row.patient
        ] += 1
    rows: list[list[Cell]] = []
    for side, label in product(("", "training", "test"), cohort.dataset.classes):
        if each := sorted(sizes[label, side].values()):
            patients: list[Cell] = (
                [len(each), f"{np.median(each):g} ({each[0]}–{each[-1]})"] if cohort.has_patients else ["", ""]
            )
            rows.append([label, side, sum(each), *patients])
    nouns = f"{row_noun(cohort).title()}s"
    columns = [Column("Class"), Column("Set"), Column(nouns, "d"), Column("Patients", "d")]
    columns.append(Column(f"{nouns} a patient, median (range)", "g"))
    return Table("data", "The usable data", columns, rows).without_empty_columns()


def _patients(rows: Sequence[Row]) -> int | None:
    return len({row.patient for row in rows} - {None}) or None


def _size(noun: str, images: int | None, patients: int | None) -> str:
    counts = (patients, "patient"), (images, noun)
    return " and ".join(counted(count, name) for count, name in counts if count is not None)
